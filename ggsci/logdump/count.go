package logdump

import (
	"context"
	"maps"
	"slices"

	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/params"
)

// A tally counts committed records.
type tally struct {
	Records    int            `json:"records"`
	Bytes      int            `json:"bytes"`
	Operations map[string]int `json:"operations"`
}

func (t *tally) add(r *change.Record) {
	if t.Operations == nil {
		t.Operations = map[string]int{}
	}
	t.Records++
	t.Bytes += size(r)
	t.Operations[r.Op.String()]++
}

// A census is the reply to COUNT.
type census struct {
	Type string `json:"type"`
	tally
	Transactions int               `json:"transactions"`
	Uncommitted  int               `json:"uncommitted"`
	DamagedBytes dirdat.RBA        `json:"damaged_bytes"`
	Tables       map[string]*tally `json:"tables,omitempty"`

	// previous is the last record counted.
	previous *change.Record
}

func (c *census) add(it item) {
	switch r := it.record; {
	case r == nil && !it.part.Torn:
		c.DamagedBytes += it.part.End - it.part.RBA
	case r == nil:
	case it.fate != dirdat.Committed:
		c.Uncommitted++
	default:
		if c.tally.add(r); c.previous == nil || !sameTransaction(c.previous, r) {
			c.Transactions++
		}
		c.previous = r
		name := r.Table.Name.String()
		if c.Tables[name] == nil {
			c.Tables[name] = &tally{}
		}
		c.Tables[name].add(r)
	}
}

// sameTransaction tells whether b, which follows a though perhaps not at once, is of a's transaction.
func sameTransaction(a, b *change.Record) bool {
	return !a.Last && b.Index > a.Index && string(a.Tx.CSN) == string(b.Tx.CSN) && string(a.Tx.XID) == string(b.Tx.XID) && a.Tx.CommitTime.Equal(b.Tx.CommitTime)
}

// forward visits the rest of the file, whatever the direction, and leaves the position as it is.
func (s *session) forward(ctx context.Context, visit func(item) (more bool, _ error)) error {
	defer func(saved cursor) { *s.cursor = saved }(*s.cursor)
	s.cursor.reverse = false
	return s.each(ctx, visit)
}

func (s *session) readCount(a *params.Args) action {
	detail := a.Accept("DETAIL")
	return func(ctx context.Context) error {
		c := census{Type: "count", Tables: map[string]*tally{}}
		if err := s.forward(ctx, func(it item) (bool, error) { c.add(it); return true, nil }); err != nil {
			return err
		}
		if !detail && s.view.columns == off {
			c.Tables = nil
		}
		if s.failed = s.failed || c.DamagedBytes > 0; s.JSON {
			return s.encode(c)
		}
		s.showCensus(&c)
		return nil
	}
}

func (s *session) showCensus(c *census) {
	from := ""
	if at := s.cursor.position(); at.RBA > s.cursor.Header.Start || at.Index > 0 {
		from = " after the position"
	}
	s.say("LogTrail %s has %d records%s", s.cursor.path, c.Records, from)
	s.showTally(&c.tally)
	s.say("%-24s %12d", "Transactions", c.Transactions)
	if c.Uncommitted > 0 {
		s.say("%-24s %12d", "Not committed, left out", c.Uncommitted)
	}
	if c.DamagedBytes > 0 {
		s.say("%-24s %12d", "DAMAGED bytes", c.DamagedBytes)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tables)) {
		s.say("")
		s.say("%s", name)
		s.showTally(c.Tables[name])
	}
}

func (s *session) showTally(t *tally) {
	s.say("%-24s %12d", "Total Data Bytes", t.Bytes)
	s.say("%-24s %12d", "  Avg Bytes/Record", t.Bytes/max(t.Records, 1))
	for op := change.Insert; op < change.OpCount; op++ {
		if n := t.Operations[op.String()]; n > 0 {
			s.say("%-24s %12d", operationNames[op], n)
		}
	}
}
