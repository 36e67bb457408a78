package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// CopyTo writes the whole of a file to w, a piece at a time.
func CopyTo(w io.Writer, fsys FS, name string) error {
	f, err := fsys.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	size, err := f.Size()
	if err != nil {
		return err
	}
	const pieceSize = 256 << 10
	_, err = io.CopyBuffer(w, io.NewSectionReader(f, 0, size), make([]byte, min(size+1, pieceSize)))
	return err
}

// RemoveIfThere removes a file, and is content if there is none.
func RemoveIfThere(fsys FS, name string) error {
	if err := fsys.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
