package pump

import (
	"errors"

	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/internal/group"
	"trailgate/internal/mapping"
	"trailgate/internal/message"
	"trailgate/internal/stats"
)

// A filter passes on what the TABLE statements select. A block of which they select
// everything goes as it is, neither decompressed nor decoded.
type filter struct {
	in      *group.Input
	out     *dirdat.Encoder
	mapping *mapping.Mapping
	stats   *stats.Set
	lanes   map[*change.Table]*lane
	skips   *group.Skips
	remote  dirdat.BlockWriter

	// sifting says that the open transaction is being read record by record.
	sifting bool
	// committed is the place in the input after the last commit given to out.
	committed dirdat.Bookmark
	token     []byte
}

// A lane is what the records of one definition need, so that nothing is looked up by name.
type lane struct {
	routes   []*mapping.Route
	counters []*stats.Counter
}

func newFilter(w *worker, in *group.Input, remote dirdat.BlockWriter) (f *filter, err error) {
	tables := mapping.New(w.settings.Tables, mapping.FromTrail)
	tables.Warn = func(text string) { w.process.Log.Warnf(message.ParameterNotice, "%s", text) }
	f = &filter{in: in, remote: remote, mapping: tables, stats: w.process.Stats, lanes: map[*change.Table]*lane{}, committed: in.Bookmark()}
	f.out = dirdat.NewEncoder(f)
	f.skips, err = w.process.OpenSkips(f.committed.Position, tables)
	return f, err
}

// WriteBlock takes the blocks of f.out.
func (f *filter) WriteBlock(b *dirdat.Block) error {
	if err := f.skips.Save(); err != nil {
		return err
	}
	return f.remote.WriteBlock(b)
}

// lane takes a table that has a record at that place, or soon after it.
func (f *filter) lane(table *change.Table, at dirdat.Position) (*lane, error) {
	if l := f.lanes[table]; l != nil {
		return l, nil
	}
	routes, err := f.mapping.Routes(table)
	if err != nil {
		return nil, err
	}
	l := &lane{routes: routes}
	for _, route := range routes {
		l.counters = append(l.counters, f.stats.Counter(table.Name, route.Target.Name))
	}
	f.lanes[table] = l
	f.skips.Meet(table, len(routes) > 0, at)
	return l, nil
}

// forward passes on about one block, or returns dirdat.ErrCaughtUp.
func (f *filter) forward() error {
	b, whole, err := f.in.Block()
	if err == nil && whole && !f.sifting {
		if whole, err = f.selectsAll(b); whole {
			return f.copy(b)
		}
	}
	if err == nil {
		err = f.sift()
	}
	// The remote token must pass commits that hold nothing, or their files could not be purged.
	if errors.Is(err, dirdat.ErrCaughtUp) && f.in.Bookmark().Position != f.committed.Position {
		f.out.Commit(f.commit())
	}
	return err
}

func (f *filter) selectsAll(b *dirdat.Block) (bool, error) {
	for i := range b.Tables {
		if l, err := f.lane(b.Tables[i].Table, f.in.Bookmark().Position); err != nil || len(l.routes) != 1 || !l.routes[0].Unchanged() {
			return false, err
		}
	}
	return true, nil
}

func (f *filter) copy(b *dirdat.Block) error {
	for i := range b.Tables {
		counter := f.lanes[b.Tables[i].Table].counters[0]
		for op, count := range b.Tables[i].Counts {
			if count > 0 {
				counter.Add(change.Op(op), uint64(count))
			}
		}
	}
	f.in.SkipBlock()
	if !b.Commit {
		return f.out.Copy(b, nil)
	}
	return f.out.Copy(b, f.commit())
}

// commit notes that a transaction ends where the input is, and returns its token.
func (f *filter) commit() []byte {
	f.stats.Commit()
	f.committed = f.in.Bookmark()
	f.token = appendToken(f.token[:0], f.committed)
	return f.token
}

// sift reads the rest of a block, record by record.
func (f *filter) sift() error {
	for {
		record, err := f.in.Next()
		if err != nil {
			return err
		}
		if !f.sifting {
			f.out.Begin(record.Tx)
		}
		if err := f.pass(record); err != nil {
			return err
		}
		if f.sifting = !record.Last; record.Last {
			f.out.Commit(f.commit())
		}
		if f.in.Bookmark().Index == 0 {
			return nil
		}
	}
}

func (f *filter) pass(record *change.Record) error {
	l, err := f.lane(record.Table, f.in.Position())
	if err != nil {
		return err
	}
	if len(l.routes) == 0 && f.mapping.PassesUnmapped(record) {
		return f.out.Append(record)
	}
	for i, route := range l.routes {
		outcome, err := route.Apply(record)
		if err == nil && len(outcome.Records) > 0 {
			mapped := outcome.Records[0]
			l.counters[i].Count(mapped)
			err = f.out.Append(mapped)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
