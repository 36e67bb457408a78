package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncInBulk syncs the whole file system with one journal commit. Kernels before
// 5.8 do not report write errors that way, so each file, now clean, is asked too.
func syncInBulk(names []string) error {
	err := withFile(names[0], func(f *os.File) error { return os.NewSyscallError("syncfs", unix.Syncfs(int(f.Fd()))) })
	if err != nil {
		return err
	}
	return forEachFile(names, func(f *os.File) error {
		return os.NewSyscallError("sync_file_range", unix.SyncFileRange(int(f.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WAIT_AFTER))
	})
}
