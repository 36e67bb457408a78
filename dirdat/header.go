package dirdat

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"
)

// Magic starts every trail file.
const Magic = "TRAILGAT"

const (
	formatVersion = 1

	headerFixedSize = 84
	flagContinues   = 1
)

// A header opens a trail file, and lets the file stand alone.
type header struct {
	trail, generation ID
	seqno             Seqno
	stamp             uint64
	// salt goes into each block's checksum, so that bytes inside a row, or left on
	// the disk by another file, cannot pass for a block.
	salt           uint64
	previousLength RBA
	// continues says that the previous file's open transaction goes on here.
	// Otherwise whatever follows the trail's last commit is abandoned.
	continues bool
	created   time.Time
	token     []byte
	tables    []TableState
}

func (h *header) encode() []byte {
	var flags uint16
	if h.continues {
		flags = flagContinues
	}
	b := binary.BigEndian.AppendUint16([]byte(Magic), formatVersion)
	b = binary.BigEndian.AppendUint16(b, flags)
	b = binary.BigEndian.AppendUint32(b, 0)
	b = append(append(b, h.trail[:]...), h.generation[:]...)
	b = binary.BigEndian.AppendUint32(b, uint32(h.seqno))
	for _, field := range []uint64{h.stamp, h.salt, uint64(h.previousLength), uint64(h.created.UnixMicro())} {
		b = binary.BigEndian.AppendUint64(b, field)
	}
	b = appendStates(appendBytes(b, h.token), h.tables)
	binary.BigEndian.PutUint32(b[12:], uint32(len(b)+crc32.Size))
	return binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

var (
	errForeign       = errors.New("it is not a Trailgate trail")
	errNewerFormat   = errors.New("it was written by a later release")
	errHeaderDamaged = errors.New("its header is damaged")
)

// headerSize returns the size of the whole header from its fixed part.
func headerSize(fixed []byte) (int, error) {
	if len(fixed) < headerFixedSize || string(fixed[:8]) != Magic {
		return 0, errForeign
	}
	if version := binary.BigEndian.Uint16(fixed[8:]); version != formatVersion {
		return 0, fmt.Errorf("%w, in format %d", errNewerFormat, version)
	}
	size := int(binary.BigEndian.Uint32(fixed[12:]))
	if size < headerFixedSize+crc32.Size {
		return 0, errHeaderDamaged
	}
	return size, nil
}

// parseHeader takes as many bytes as headerSize gave, and borrows from them.
func parseHeader(b []byte) (header, error) {
	b, sum := b[:len(b)-crc32.Size], b[len(b)-crc32.Size:]
	if crc32.Checksum(b, castagnoli) != binary.BigEndian.Uint32(sum) {
		return header{}, errHeaderDamaged
	}
	flags := binary.BigEndian.Uint16(b[10:])
	if flags&^flagContinues != 0 {
		return header{}, errNewerFormat
	}
	d := decoder{rest: b[headerFixedSize:]}
	h := header{
		continues:      flags&flagContinues != 0,
		trail:          ID(b[16:32]),
		generation:     ID(b[32:48]),
		seqno:          Seqno(binary.BigEndian.Uint32(b[48:])),
		stamp:          binary.BigEndian.Uint64(b[52:]),
		salt:           binary.BigEndian.Uint64(b[60:]),
		previousLength: RBA(binary.BigEndian.Uint64(b[68:])),
		created:        time.UnixMicro(int64(binary.BigEndian.Uint64(b[76:]))),
		token:          d.bytes(),
		tables:         d.states(),
	}
	if d.finish() != nil || h.previousLength < 0 {
		return header{}, errHeaderDamaged
	}
	return h, nil
}
