package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncInBulk hands each file to the drive, then empties the drive's cache once:
// File.Sync is F_FULLFSYNC here, which is the slow part.
func syncInBulk(names []string) error {
	err := forEachFile(names, func(f *os.File) error { return os.NewSyscallError("fsync", unix.Fsync(int(f.Fd()))) })
	if err != nil {
		return err
	}
	return withFile(names[0], (*os.File).Sync)
}
