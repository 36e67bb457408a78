// Package vfs is the file system that every promise of durability rests on.
//
// Product code takes an [FS] and is given [OS]. Tests give it the one in vfstest,
// which can cut the power, fill the disk and fail any single call.
//
// Nothing is durable until it is synced: a file's bytes by File.Sync, and its
// name, after a creation, rename or removal, by FS.SyncDir.
package vfs

import (
	"io"
	"io/fs"
)

// An FS is a file system. Any goroutine may call it.
type FS interface {
	// OpenFile takes the flags of os.OpenFile, but for O_APPEND.
	OpenFile(name string, flag int, perm fs.FileMode) (File, error)
	// Size returns the length of a file.
	Size(name string) (int64, error)
	// ReadDir returns the names in a directory, sorted.
	ReadDir(dir string) ([]string, error)
	// Mkdir makes one directory.
	Mkdir(dir string) error
	// Rename replaces any file called to.
	Rename(from, to string) error
	// Link gives a file a second name, and fails with fs.ErrExist if that is taken.
	Link(from, to string) error
	// Remove removes a file or an empty directory.
	Remove(name string) error
	SyncDir(dir string) error
	// SyncFiles makes the bytes of the named files durable, open or not, in the way
	// that is cheapest for their number. They lie on one file system.
	SyncFiles(names []string) error
	// Free returns the bytes that can still be written under dir.
	Free(dir string) (int64, error)

	// Lock takes the exclusive lock of a file, which it creates if need be, or fails
	// at once with a *LockedError. The lock ends with Close or with the process.
	Lock(name string) (io.Closer, error)
	// Holder asks who holds the lock of a file, without taking it.
	Holder(name string) (pid int, held bool, err error)

	// Watch reports changes to the files in dir. It may miss some, as on a network
	// file system, so the caller also polls.
	Watch(dir string) (Watcher, error)
}

// A File is an open file. It has no offset of its own, so Sync and ReadAt may run
// beside WriteAt.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Sync works on a file that is open for reading only, too.
	Sync() error
}

// A Watcher reports that something has changed since its channel was last read.
type Watcher interface {
	Changed() <-chan struct{}
	io.Closer
}
