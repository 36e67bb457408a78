package pgoutput

import (
	"encoding/binary"
	"fmt"
	"io"
)

const (
	frameHeader = 1 + 4
	frameBuffer = 64 << 10
	// maxFrame is above what the server can allocate for a message.
	maxFrame = 1<<30 + 1<<10
)

// frames cuts the messages of PostgreSQL's wire protocol out of a connection. A
// read that times out loses nothing, and the next call goes on with the message.
type frames struct {
	from       io.Reader
	buffer     []byte
	start, end int
}

// next returns a message's type and body, which is valid until the next call.
func (f *frames) next() (kind byte, body []byte, err error) {
	for {
		unread, size := f.buffer[f.start:f.end], frameHeader
		if len(unread) >= frameHeader {
			length := binary.BigEndian.Uint32(unread[1:])
			if length < 4 || length > maxFrame {
				return 0, nil, fmt.Errorf("%w: a message of type %q claims %d bytes", ErrProtocol, unread[0], length)
			}
			if size = 1 + int(length); len(unread) >= size {
				f.start += size
				return unread[0], unread[frameHeader:size:size], nil
			}
		}
		f.makeRoom(size)
		n, err := f.from.Read(f.buffer[f.end:])
		if f.end += n; n == 0 && err != nil {
			return 0, nil, err
		}
	}
}

// makeRoom moves what is unread to the front of a buffer that can hold size bytes.
func (f *frames) makeRoom(size int) {
	unread := f.buffer[f.start:f.end]
	// One huge row must not pin a huge buffer.
	if oversized := len(f.buffer) > 4<<20 && size < len(f.buffer)/4; oversized || size > len(f.buffer) {
		f.buffer = make([]byte, size+frameBuffer)
	} else if f.start == 0 {
		return
	}
	f.start, f.end = 0, copy(f.buffer, unread)
}
