package vfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A LockedError reports a lock that somebody else holds.
type LockedError struct{ Name string }

func (e *LockedError) Error() string { return fmt.Sprintf("%s is locked by another process", e.Name) }

// Locks are POSIX record locks, the only kind that names its holder. Such a lock
// belongs to the process, and ends when any descriptor of its file is closed. So
// the process remembers which files it has locked, and never opens those again.
var ownLocks = struct {
	sync.Mutex
	files map[*osLock]fs.FileInfo
}{files: map[*osLock]fs.FileInfo{}}

type osLock struct{ file *os.File }

func (l *osLock) Close() error {
	ownLocks.Lock()
	defer ownLocks.Unlock()
	delete(ownLocks.files, l)
	return l.file.Close()
}

func lockedByUs(name string) bool {
	info, err := os.Stat(name)
	if err != nil {
		return false
	}
	for _, own := range ownLocks.files {
		if os.SameFile(info, own) {
			return true
		}
	}
	return false
}

// Lock implements FS.
func (OS) Lock(name string) (io.Closer, error) {
	ownLocks.Lock()
	defer ownLocks.Unlock()
	if lockedByUs(name) {
		return nil, &LockedError{Name: name}
	}
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o640)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil {
		err = unix.FcntlFlock(f.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	if err != nil {
		_ = f.Close()
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			return nil, &LockedError{Name: name}
		}
		return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
	}
	lock := &osLock{file: f}
	ownLocks.files[lock] = info
	return lock, nil
}

// Holder implements FS. The pid is not above 0 for a holder in another container.
func (OS) Holder(name string) (pid int, held bool, err error) {
	ownLocks.Lock()
	defer ownLocks.Unlock()
	if lockedByUs(name) {
		return os.Getpid(), true, nil
	}
	query := unix.Flock_t{Type: unix.F_WRLCK}
	err = withFile(name, func(f *os.File) error { return unix.FcntlFlock(f.Fd(), unix.F_GETLK, &query) })
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	}
	if err != nil || query.Type == unix.F_UNLCK {
		return 0, false, err
	}
	return int(query.Pid), true, nil
}
