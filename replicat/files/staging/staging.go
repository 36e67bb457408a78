// Package staging reads and writes the files in which rows wait until they are published. It knows nothing of what
// a row looks like.
//
//	file   | "TGSTAGE" 1 | header block | block | block | …
//	block  | CRC32C 4 | size 4 | encoding 1 | payload |
//	header | id 16 | size of the format's name 1 | the name | layout |
//
// A file does not say where it ends: its owner's checkpoint holds a length that is known to be synced, and what lies
// beyond is void. So every fault within that length is damage. docs/staging-format.md has each byte.
package staging

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"

	"trailgate/dirdat/change"
)

const (
	magic   = "TGSTAGE"
	version = 1

	// BlockSize is the size of rows at which a block is worth writing.
	BlockSize = 256 << 10
	// MaxBlockSize is the most bytes of rows that one block can hold.
	MaxBlockSize = 1<<31 - 1

	blockHeadSize = 9
	encodingPlain = 0
	encodingS2    = 1
)

// An ID is the identity of a staged file: a random UUID.
type ID [16]byte

// NewID returns an ID that no other file has.
func NewID() (id ID) {
	_, _ = rand.Read(id[:]) // documented never to fail
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id
}

func (id ID) String() string { return change.Value{Kind: change.UUID, Data: id[:]}.String() }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	raw, err := hex.AppendDecode(nil, bytes.ReplaceAll(text, []byte("-"), nil))
	if err != nil || len(raw) != len(id) || ID(raw).String() != string(text) {
		return fmt.Errorf("%q is not a UUID", text)
	}
	*id = ID(raw)
	return nil
}

// A Header says how to convert a file, whatever the settings are by then.
type Header struct {
	ID ID
	// Format is the name of the format, and Layout its own description of the rows.
	Format string
	Layout []byte
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers all of a block after the checksum itself. It starts from the block's offset, so that a block in
// the wrong place is noticed too.
func checksum(block []byte, offset int64) uint32 {
	return crc32.Update(uint32(offset), castagnoli, block[4:])
}

// finishBlock fills in the head of a block whose payload is in place.
func finishBlock(block []byte, encoding byte, offset int64) {
	binary.LittleEndian.PutUint32(block[4:], uint32(len(block)-blockHeadSize))
	block[8] = encoding
	binary.LittleEndian.PutUint32(block, checksum(block, offset))
}
