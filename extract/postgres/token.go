package postgres

import (
	"encoding/binary"
	"strconv"

	"github.com/jackc/pglogrepl"

	"trailgate/extract/source"
	"trailgate/internal/message"
)

const (
	tokenVersion = 1
	tokenSize    = 1 + 8 + 4 + 8
)

// A position is a place in the log of one cluster.
type position struct {
	system   uint64
	timeline uint32
	lsn      pglogrepl.LSN
}

func (p position) at(lsn pglogrepl.LSN) position {
	p.lsn = lsn
	return p
}

func (p position) appendToken(dst source.Token) source.Token {
	dst = binary.BigEndian.AppendUint64(append(dst, tokenVersion), p.system)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, p.timeline), uint64(p.lsn))
}

func parseToken(token source.Token) (position, error) {
	if len(token) != tokenSize || token[0] != tokenVersion {
		return position{}, message.Finalf(message.PostgresGap,
			"the trail's position is not one that this release wrote for PostgreSQL; check SOURCEDB and the release, or add the extract again with INITIALLOAD")
	}
	return position{system: binary.BigEndian.Uint64(token[1:]), timeline: binary.BigEndian.Uint32(token[9:]), lsn: lsnOf(token)}, nil
}

// lsnOf returns 0 for no token.
func lsnOf(token source.Token) pglogrepl.LSN {
	if len(token) != tokenSize {
		return 0
	}
	return pglogrepl.LSN(binary.BigEndian.Uint64(token[tokenSize-8:]))
}

// appendLSN is LSN.String without its allocation.
func appendLSN(dst []byte, lsn pglogrepl.LSN) []byte {
	start := len(dst)
	dst = append(strconv.AppendUint(dst, uint64(lsn>>32), 16), '/')
	dst = strconv.AppendUint(dst, uint64(uint32(lsn)), 16)
	for i := start; i < len(dst); i++ {
		if dst[i] >= 'a' {
			dst[i] -= 'a' - 'A'
		}
	}
	return dst
}
