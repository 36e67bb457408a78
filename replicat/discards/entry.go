package discards

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"trailgate/dirdat"
	"trailgate/dirdat/change"
)

// An Entry is one record that was set aside, as the trail had it.
type Entry struct {
	Record *change.Record
	// Target is the table that it has yet to reach. Nth counts the earlier statements that send it there too.
	Target change.TableName
	Nth    int
	// Statements has a digest of each of them all, if there are several.
	Statements []uint32
	// HalfApplied says that the record was mapped to two, and the target has the first.
	HalfApplied bool
	At          dirdat.Position
}

// A line is an Entry as it is stored. Text that need not be UTF-8 is kept as bytes.
type line struct {
	// Definition is set where a table first comes in a file. Later lines have that line's offset.
	Definition   []byte `json:"definition,omitempty"`
	DefinitionAt int64  `json:"definition_at,omitempty"`

	Target      [3][]byte       `json:"target,omitzero"`
	Nth         int             `json:"nth,omitempty"`
	Statements  []uint32        `json:"statements,omitempty"`
	HalfApplied bool            `json:"half_applied,omitempty"`
	At          dirdat.Position `json:"at"`
	Pos         [2]uint64       `json:"pos"`
	Op          change.Op       `json:"op"`
	Flags       change.Flags    `json:"flags,omitempty"`
	Index       uint64          `json:"index,omitempty"`
	Last        bool            `json:"last,omitempty"`

	Before    []byte    `json:"before,omitempty"`
	After     []byte    `json:"after,omitempty"`
	Tokens    []byte    `json:"tokens,omitempty"`
	Statement [3][]byte `json:"statement,omitzero"`

	// CommitTime is in seconds and nanoseconds.
	CommitTime [2]int64 `json:"commit_time"`
	CSN        []byte   `json:"csn,omitempty"`
	XID        []byte   `json:"xid,omitempty"`
	Origin     []byte   `json:"origin,omitempty"`
	DuringLoad bool     `json:"during_load,omitempty"`
}

func triple(a, b, c string) (stored [3][]byte) {
	if a+b+c != "" {
		stored = [3][]byte{[]byte(a), []byte(b), []byte(c)}
	}
	return stored
}

func lineOf(e Entry) line {
	r, tx := e.Record, e.Record.Tx
	return line{
		Target: triple(e.Target.Catalog, e.Target.Schema, e.Target.Name), Nth: e.Nth, Statements: e.Statements, HalfApplied: e.HalfApplied,
		At: e.At, Pos: [2]uint64{r.Pos.Stamp, r.Pos.Offset},
		Op: r.Op, Flags: r.Flags, Index: r.Index, Last: r.Last, Before: r.Before, After: r.After, Tokens: r.Tokens,
		Statement:  triple(r.Statement.Verb, r.Statement.ObjectType, r.Statement.Text),
		CommitTime: [2]int64{tx.CommitTime.Unix(), int64(tx.CommitTime.Nanosecond())}, CSN: tx.CSN, XID: tx.XID, Origin: tx.Origin, DuringLoad: tx.DuringLoad,
	}
}

func (l *line) entry(table *change.Table) Entry {
	return Entry{
		Target: change.TableName{Catalog: string(l.Target[0]), Schema: string(l.Target[1]), Name: string(l.Target[2])}, Nth: l.Nth,
		Statements: l.Statements, HalfApplied: l.HalfApplied, At: l.At,
		Record: &change.Record{
			Op: l.Op, Flags: l.Flags, Table: table, Before: l.Before, After: l.After, Tokens: l.Tokens,
			Statement: change.Statement{Verb: string(l.Statement[0]), ObjectType: string(l.Statement[1]), Text: string(l.Statement[2])},
			Pos:       change.Pos{Stamp: l.Pos[0], Offset: l.Pos[1]}, Index: l.Index, Last: l.Last,
			Tx: &change.Transaction{
				CommitTime: time.Unix(l.CommitTime[0], l.CommitTime[1]).UTC(), CSN: l.CSN, XID: l.XID, Origin: l.Origin, DuringLoad: l.DuringLoad,
			},
		},
	}
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("the line is damaged")
)

func appendChecksum(dst, body []byte) []byte {
	return fmt.Appendf(dst, "%08x", crc32.Checksum(body, castagnoli))
}

func (l *line) appendTo(dst []byte) []byte {
	body, _ := json.Marshal(l) // numbers and bytes cannot fail
	return append(append(append(appendChecksum(dst, body), ' '), body...), '\n')
}

func parseLine(text []byte) (*line, error) {
	text, whole := bytes.CutSuffix(text, []byte("\n"))
	sum, body, _ := bytes.Cut(text, []byte(" "))
	l := &line{}
	if !whole || !bytes.Equal(sum, appendChecksum(nil, body)) || json.Unmarshal(body, l) != nil || l.Op < change.Insert || l.Op >= change.OpCount {
		return nil, errDamaged
	}
	return l, nil
}
