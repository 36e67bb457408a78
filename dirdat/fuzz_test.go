package dirdat

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"

	"trailgate/dirdat/change"
	"trailgate/internal/testkit"
)

type blockFunc func(*Block) error

func (f blockFunc) WriteBlock(b *Block) error { return f(b) }

// A payload that has a right checksum may still be anything, since a pump's peer sent it.
func FuzzPayload(f *testing.F) {
	h := newHistory(1, 12)
	e := smallBlocks(blockFunc(func(b *Block) error {
		f.Add(bytes.Clone(b.Payload), b.Compressed)
		return nil
	}))
	for i := range h {
		testkit.Check(h.encode(e, i))
	}
	f.Fuzz(func(t *testing.T, payload []byte, compressed bool) {
		if size, _ := binary.Uvarint(payload); compressed && size > 1<<20 {
			return // allowed, and only slow
		}
		trail, _ := newTrail()
		w := testkit.Must(trail.Resume(generation, Bookmark{}, 0))
		block := Block{Commit: true, Payload: payload, Compressed: compressed, Tables: []BlockTable{{Table: tables[0]}, {Table: tables[1], Number: 1}}}
		testkit.Check(errors.Join(w.WriteBlock(&block), w.Close()))
		var err error
		for r := trail.Open(Bookmark{}); err == nil; {
			_, err = r.Next()
		}
		if _, damage := errors.AsType[*Error](err); !damage && !errors.Is(err, ErrCaughtUp) {
			t.Fatal(err)
		}
	})
}

func FuzzSummary(f *testing.F) {
	reference := func(*change.Table) uint64 { return 1 }
	resolve := func(uint64) (*change.Table, error) { return tables[0], nil }
	seed := Block{Token: token(1), States: []TableState{{Definition: tables[0]}}, Tables: []BlockTable{{Counts: [change.OpCount]uint32{1: 5}}}}
	f.Add(seed.AppendSummary(nil, reference))
	f.Fuzz(func(t *testing.T, summary []byte) {
		var first, second Block
		if first.ParseSummary(summary, resolve) == nil {
			testkit.Check(second.ParseSummary(first.AppendSummary(nil, reference), resolve))
			testkit.Equal(t, first, second)
		}
	})
}

func FuzzDefinition(f *testing.F) {
	table, _ := everyKind()
	f.Add(AppendDefinition(nil, table))
	f.Fuzz(func(t *testing.T, data []byte) {
		if table, err := ParseDefinition(data); err == nil {
			testkit.Equal(t, table, testkit.Must(ParseDefinition(AppendDefinition(nil, table))))
		}
	})
}

func FuzzHeader(f *testing.F) {
	encoded := (&header{token: token(1), tables: []TableState{{Definition: tables[0]}}}).encode()
	f.Add(encoded[:len(encoded)-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		data = binary.BigEndian.AppendUint32(bytes.Clone(data), crc32.Checksum(data, castagnoli))
		if size, err := headerSize(data); err != nil || size != len(data) {
			return
		}
		if h, err := parseHeader(data); err == nil {
			testkit.Equal(t, h.tables, testkit.Must(parseHeader(h.encode())).tables)
		}
	})
}
