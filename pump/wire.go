package pump

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"

	"trailgate/dirdat"
)

const (
	greeting        = "TRAILGATE"
	protocolVersion = 1

	frameHeaderSize = 10
	flagZstd        = 1

	// maxMessageSize bounds a frame of JSON, and maxBlockSize any other.
	maxMessageSize = 64 << 10
	maxBlockSize   = dirdat.MaxPayloadSize + 16<<20
	// keptBuffer is the largest buffer that is reused, so that one huge row does not pin its memory.
	keptBuffer = 4 << 20
	// Below smallestCompressed, zstd's own header eats what it saves.
	smallestCompressed = 200
)

type frameKind byte

const (
	helloFrame      frameKind = 'H'
	statusFrame     frameKind = 'S'
	definitionFrame frameKind = 'D' // definitions are numbered from 0 in each connection
	blockFrame      frameKind = 'B'
	syncFrame       frameKind = 'Y' // asks for all so far to be synced now
	rolloverFrame   frameKind = 'R' // asks for the next file, between transactions
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errForeignPeer = errors.New("it is not a Trailgate process")
	errGarbled     = errors.New("a frame was garbled on the way")
)

// A versionError reports a peer that speaks another version of the protocol.
type versionError struct{ theirs byte }

func (e *versionError) Error() string {
	return fmt.Sprintf("it speaks version %d of the pump protocol, and this release version %d", e.theirs, protocolVersion)
}

// A frameWriter buffers frames until Flush. One goroutine calls it.
type frameWriter struct {
	*bufio.Writer
	// compressor is nil without COMPRESS.
	compressor *zstd.Encoder
	compressed []byte
}

// newFrameWriter starts with the greeting.
func newFrameWriter(w io.Writer) *frameWriter {
	fw := &frameWriter{Writer: bufio.NewWriterSize(w, 64<<10)}
	_, _ = fw.Write(append([]byte(greeting), protocolVersion)) // an error comes again from Flush
	return fw
}

func (w *frameWriter) compress() (err error) {
	w.compressor, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
	return err
}

func (w *frameWriter) frame(kind frameKind, body []byte) error {
	sum, flags := crc32.Checksum(body, castagnoli), byte(0)
	if w.compressor != nil && len(body) >= smallestCompressed {
		packed := w.compressor.EncodeAll(body, w.compressed[:0])
		if cap(packed) <= keptBuffer {
			w.compressed = packed
		}
		if len(packed) < len(body) {
			body, flags = packed, flagZstd
		}
	}
	header := binary.BigEndian.AppendUint32(append(w.AvailableBuffer(), byte(kind), flags), uint32(len(body)))
	_, _ = w.Write(binary.BigEndian.AppendUint32(header, sum)) // an error comes again from the next call
	_, err := w.Write(body)
	return err
}

// sendMessage writes one frame of JSON, and flushes.
func sendMessage[T hello | status](w *frameWriter, kind frameKind, message T) error {
	body, err := json.Marshal(message)
	if err == nil {
		err = w.frame(kind, body)
	}
	if err != nil {
		return err
	}
	return w.Flush()
}

// A frameReader reads frames. One goroutine calls it.
type frameReader struct {
	in           *bufio.Reader
	header       [frameHeaderSize]byte
	body         bytes.Buffer
	decompressor *zstd.Decoder
	plain        []byte
}

func newFrameReader(r io.Reader) *frameReader {
	return &frameReader{in: bufio.NewReaderSize(r, 64<<10)}
}

func (r *frameReader) greeting() error {
	for i := range len(greeting) {
		if c, err := r.in.ReadByte(); err != nil {
			return err
		} else if c != greeting[i] {
			return errForeignPeer
		}
	}
	version, err := r.in.ReadByte()
	if err == nil && version != protocolVersion {
		return &versionError{theirs: version}
	}
	return err
}

// frame returns the next frame, whose body is valid until the next call.
func (r *frameReader) frame(limit int64) (frameKind, []byte, error) {
	if _, err := io.ReadFull(r.in, r.header[:]); err != nil {
		return 0, nil, err
	}
	flags, size := r.header[1], int64(binary.BigEndian.Uint32(r.header[2:]))
	if size > limit || flags&^flagZstd != 0 {
		return 0, nil, errGarbled
	}
	if r.body.Reset(); r.body.Cap()+cap(r.plain) > keptBuffer {
		r.body, r.plain = bytes.Buffer{}, nil
	}
	// The buffer grows with what arrives, not with what the header claims.
	if _, err := io.CopyN(&r.body, r.in, size); err != nil {
		return 0, nil, err
	}
	body := r.body.Bytes()
	if flags == flagZstd {
		if err := r.decompress(limit); err != nil {
			return 0, nil, err
		}
		body = r.plain
	}
	if crc32.Checksum(body, castagnoli) != binary.BigEndian.Uint32(r.header[6:]) {
		return 0, nil, errGarbled
	}
	return frameKind(r.header[0]), body, nil
}

func (r *frameReader) decompress(limit int64) (err error) {
	if limit < maxBlockSize {
		return errGarbled // messages are never compressed
	}
	if r.decompressor == nil {
		if r.decompressor, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlockSize)); err != nil {
			return err
		}
	}
	if r.plain, err = r.decompressor.DecodeAll(r.body.Bytes(), r.plain[:0]); err != nil {
		return errGarbled
	}
	return nil
}

// receiveMessage reads one frame of JSON.
func receiveMessage[T hello | status](r *frameReader, want frameKind) (message T, _ error) {
	kind, body, err := r.frame(maxMessageSize)
	if err == nil && (kind != want || json.Unmarshal(body, &message) != nil) {
		err = errGarbled
	}
	return message, err
}
