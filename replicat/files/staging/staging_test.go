package staging

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"trailgate/internal/vfs"
	"trailgate/internal/vfs/vfstest"
)

const (
	path = "/file.rows"
	// golden is as the first release wrote it, and is never written again.
	golden = "testdata/v1.rows"
)

var (
	header = Header{ID: ID{1, 2, 3}, Format: "parquet", Layout: []byte(`{"fields":[]}`)}
	// goldenBlocks has a plain block and a compressed one.
	goldenBlocks = [][]byte{[]byte("first rows"), bytes.Repeat([]byte("more rows "), 500)}
)

func write(t testing.TB, blocks ...[]byte) []byte {
	w, f := Writer{FS: vfstest.New()}, File{Path: path, Header: header}
	for _, rows := range blocks {
		f.SetBuffer(append(f.Buffer(), rows...))
		if err := w.Flush(&f); err != nil {
			t.Fatal(err)
		}
	}
	data, err := vfs.ReadFile(w.FS, path)
	if err != nil || int64(len(data)) != f.Length {
		t.Fatalf("the file has %d bytes, and its Length is %d: %v", len(data), f.Length, err)
	}
	return data
}

func read(data []byte, length int) (found Header, rows []byte, _ error) {
	disk := vfstest.New()
	if err := vfs.Replace(disk, path, data, 0o600); err != nil {
		return Header{}, nil, err
	}
	r, err := Open(disk, path, header.ID, int64(length))
	if err != nil {
		return Header{}, nil, err
	}
	for {
		more, err := r.Next()
		if errors.Is(err, io.EOF) {
			return r.Header, rows, r.Close()
		} else if err != nil {
			return Header{}, nil, errors.Join(err, r.Close())
		}
		rows = append(rows, more...)
	}
}

func expectRows(t *testing.T, data []byte, length int, blocks [][]byte) {
	t.Helper()
	found, rows, err := read(data, length)
	if err != nil || found.Format != header.Format || !bytes.Equal(found.Layout, header.Layout) || !bytes.Equal(rows, bytes.Join(blocks, nil)) {
		t.Fatalf("read the header %+v and %d bytes of rows: %v", found, len(rows), err)
	}
}

func isDamage(err error) bool {
	_, damaged := errors.AsType[*DamageError](err)
	return damaged
}

func TestVersion1IsStillReadAndWritten(t *testing.T) {
	data, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	expectRows(t, data, len(data), goldenBlocks)
	// A compressor may change its output, so only the plain part is compared.
	if plain := write(t, goldenBlocks[0]); !bytes.HasPrefix(data, plain) {
		t.Errorf("a file now starts\n%x, and not as %s does", plain, golden)
	}
}

func TestBlocksOfAnySizeComeBackInOrder(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var blocks [][]byte
	for _, size := range []int{1, smallestCompressed, BlockSize - 1, BlockSize, keptBuffer, keptBuffer + 1, 7} {
		blocks = append(blocks, bytes.Repeat([]byte{byte(size)}, size))
	}
	for _, repetitive := range blocks {
		noise := make([]byte, len(repetitive))
		_, _ = random.Read(noise)
		blocks = append(blocks, noise)
	}
	data := write(t, blocks...)
	expectRows(t, append(data, "void beyond the length"...), len(data), blocks)
}

func TestEveryChangedOrMissingByteIsNoticed(t *testing.T) {
	data := write(t, goldenBlocks...)
	for i := range data {
		changed := bytes.Clone(data)
		changed[i] ^= 0x10
		if _, _, err := read(changed, len(data)); !isDamage(err) {
			t.Errorf("with byte %d changed: %v", i, err)
		}
		if _, _, err := read(data[:i], len(data)); !isDamage(err) {
			t.Errorf("with only %d bytes: %v", i, err)
		}
	}
}

// FuzzReader also gives the input a valid checksum, so that it reaches what lies behind that check.
func FuzzReader(f *testing.F) {
	start := appendStart(nil, header)
	whole := write(f, goldenBlocks[1])
	f.Add(whole, byte(encodingPlain))
	f.Add(whole[len(start)+blockHeadSize:], byte(encodingS2))
	f.Fuzz(func(t *testing.T, input []byte, encoding byte) {
		behind := func(start []byte) []byte {
			data := append(append(bytes.Clone(start), make([]byte, blockHeadSize)...), input...)
			finishBlock(data[len(start):], encoding, int64(len(start)))
			return data
		}
		for _, data := range [][]byte{input, behind(start[:len(magic)+1]), behind(start)} {
			if _, _, err := read(data, len(data)); err != nil && !isDamage(err) {
				t.Fatal(err)
			}
		}
	})
}
