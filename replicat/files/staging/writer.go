package staging

import (
	"errors"
	"os"

	"github.com/klauspost/compress/s2"

	"trailgate/internal/vfs"
)

const (
	// Rows are compressed only if they shrink to a third. Otherwise it costs more CPU than the disk saves.
	worthwhileRatio    = 3
	smallestCompressed = 1 << 10
	// plainRun is how many blocks are stored plain, untried, after one that shrank too little.
	plainRun = 31
	// keptBuffer is the most memory that a buffer keeps for reuse, so that one huge row does not pin it.
	keptBuffer = 4 * BlockSize
)

// A File is a staged file that is being written. It holds no descriptor, so there can be any number of them.
type File struct {
	Path   string
	Header Header
	// Length is how much has been written. The file does not exist while it is 0.
	Length int64

	// block has room for its head, and then the rows that are not yet written.
	block     []byte
	plainLeft int
}

// Buffer returns a slice to append whole rows to. They count once it is given to SetBuffer.
func (f *File) Buffer() []byte {
	if len(f.block) == 0 {
		f.block = append(f.block, make([]byte, blockHeadSize)...)
	}
	return f.block
}

// SetBuffer takes back the slice from Buffer.
func (f *File) SetBuffer(buffer []byte) { f.block = buffer }

// Buffered returns the bytes of rows that are not yet written.
func (f *File) Buffered() int { return max(len(f.block)-blockHeadSize, 0) }

// Memory returns the bytes that the buffer takes.
func (f *File) Memory() int { return cap(f.block) }

// Release gives up the buffer, which has been written.
func (f *File) Release() { f.block = nil }

// A Writer writes the buffers of any number of files, from one goroutine. It syncs nothing.
type Writer struct {
	FS         vfs.FS
	compressed []byte
}

// Flush appends the buffered rows of f to it as one block. After an error, f must not be used again.
func (w *Writer) Flush(f *File) error {
	if f.Buffered() == 0 {
		return nil
	}
	flag, start := os.O_WRONLY, []byte(nil)
	if f.Length == 0 {
		flag, start = flag|os.O_CREATE|os.O_EXCL, appendStart(nil, f.Header)
	}
	offset := f.Length + int64(len(start))
	block, encoding := w.encode(f)
	finishBlock(block, encoding, offset)

	out, err := w.FS.OpenFile(f.Path, flag, 0o600)
	if err != nil {
		return err
	}
	if start != nil {
		_, err = out.WriteAt(start, 0)
	}
	if err == nil {
		_, err = out.WriteAt(block, offset)
	}
	if err := errors.Join(err, out.Close()); err != nil {
		return err
	}
	if f.Length, f.block = offset+int64(len(block)), f.block[:0]; cap(f.block) > keptBuffer {
		f.Release()
	}
	return nil
}

func (w *Writer) encode(f *File) (block []byte, encoding byte) {
	rows := f.block[blockHeadSize:]
	if len(rows) < smallestCompressed || len(rows) > keptBuffer {
		return f.block, encodingPlain
	}
	if f.plainLeft > 0 {
		f.plainLeft--
		return f.block, encodingPlain
	}
	if size := blockHeadSize + s2.MaxEncodedLen(len(rows)); len(w.compressed) < size {
		w.compressed = make([]byte, size+size/8)
	}
	size := len(s2.Encode(w.compressed[blockHeadSize:], rows))
	if size*worthwhileRatio > len(rows) {
		f.plainLeft = plainRun
		return f.block, encodingPlain
	}
	return w.compressed[:blockHeadSize+size], encodingS2
}

func appendStart(dst []byte, h Header) []byte {
	dst = append(append(dst, magic...), version)
	offset := len(dst)
	dst = append(append(dst, make([]byte, blockHeadSize)...), h.ID[:]...)
	dst = append(append(append(dst, byte(len(h.Format))), h.Format...), h.Layout...)
	finishBlock(dst[offset:], encodingPlain, int64(offset))
	return dst
}
