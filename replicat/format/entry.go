package format

import (
	"fmt"
	"slices"

	"trailgate/dirdat/change"
	"trailgate/internal/message"
	"trailgate/replicat/target"
)

// An Entry is one row of output.
type Entry struct {
	Record *change.Record
	// Op is Insert, Update, Delete or Truncate.
	Op  change.Op
	Pos change.Pos
	// Values is the image that stands for the row, with one element for each column: the one before a delete, or the
	// one after an insert or update. All are Absent for a truncate.
	Values []change.Value
}

// KeyUpdates is pkUpdateHandling: what a format with one image a row does when a key changes.
type KeyUpdates struct {
	key, handling string
}

const (
	keyUpdatesAbend        = "abend"
	keyUpdatesUpdate       = "update"
	keyUpdatesDeleteInsert = "delete-insert"
)

// ConfigureKeyUpdates takes pkUpdateHandling.
func ConfigureKeyUpdates(setup Setup) KeyUpdates {
	key := setup.Key("pkUpdateHandling")
	return KeyUpdates{key, setup.Properties.Choice(key, keyUpdatesAbend, keyUpdatesAbend, keyUpdatesUpdate, keyUpdatesDeleteInsert)}
}

// A Splitter implements Encoder.Entries for formats that have one image a row.
type Splitter struct {
	table         *change.Table
	keyUpdates    KeyUpdates
	before, after []change.Value
	entries       [2]Entry
}

// NewSplitter returns the splitter of one definition.
func NewSplitter(table *change.Table, keyUpdates KeyUpdates) *Splitter {
	count := len(table.Columns)
	return &Splitter{table: table, keyUpdates: keyUpdates, before: make([]change.Value, count), after: make([]change.Value, count)}
}

// Entries implements Encoder.Entries.
func (s *Splitter) Entries(record *change.Record) ([]Entry, error) {
	entry := &s.entries[0]
	entry.Record, entry.Op, entry.Pos, entry.Values = record, record.Op, record.Pos, s.after
	var err error
	switch record.Op {
	case change.Insert:
		err = record.After.Split(s.after)
	case change.Delete:
		err = record.Before.Split(s.after)
	case change.Update, change.KeyUpdate:
		entry.Op = change.Update
		err = s.splitUpdate(record)
	case change.Truncate, change.Reset:
		entry.Op = change.Truncate
		clear(s.after)
	default:
		return nil, nil
	}
	switch {
	case err != nil:
		return nil, message.Finalf(message.TrailUnusable, "table %v, pos %v: the record does not fit its table's definition: %w",
			s.table.Name, record.Pos, err)
	case record.Op == change.KeyUpdate && s.keyUpdates.handling != keyUpdatesUpdate:
		return s.splitKeyUpdate(record)
	}
	return s.entries[:1], nil
}

func isAbsent(v change.Value) bool { return v.Kind == change.Absent }

// splitUpdate fills what the after image lacks from the before image, since a column that was not logged is unchanged.
func (s *Splitter) splitUpdate(record *change.Record) error {
	if err := record.After.Split(s.after); err != nil {
		return err
	}
	if record.Op == change.Update && !slices.ContainsFunc(s.after, isAbsent) {
		return nil
	}
	if err := record.Before.Split(s.before); err != nil {
		return err
	}
	for i, v := range s.after {
		if isAbsent(v) {
			s.after[i] = s.before[i]
		}
	}
	return nil
}

func (s *Splitter) splitKeyUpdate(record *change.Record) ([]Entry, error) {
	refuse := func(why string) error {
		return message.Rowf(message.KeyUpdateRefused, 0, "%s: %s", target.DescribeRow(s.table, s.before, record.Pos), why)
	}
	if s.keyUpdates.handling == keyUpdatesAbend {
		return nil, refuse(fmt.Sprintf("the update changes the key, which one row cannot show; set %s=%s to write a delete and an insert, "+
			"or =%s to write one update and leave the old key's row standing", s.keyUpdates.key, keyUpdatesDeleteInsert, keyUpdatesUpdate))
	}
	if i := slices.IndexFunc(s.after, isAbsent); i >= 0 {
		return nil, refuse(fmt.Sprintf("the update changes the key, and the source did not log column %q, which the insert of %s needs; "+
			"run ADD TRANDATA with ALLCOLS for this table, get past this change with %s=%s, then RELOAD the table and set it back",
			s.table.Columns[i].Name, keyUpdatesDeleteInsert, s.keyUpdates.key, keyUpdatesUpdate))
	}
	s.entries = [2]Entry{
		{Record: record, Op: change.Delete, Pos: record.Pos, Values: s.before},
		{Record: record, Op: change.Insert, Pos: record.Pos.SecondHalf(), Values: s.after},
	}
	if record.Flags&change.OldKeyTaken != 0 {
		return s.entries[1:], nil
	}
	return s.entries[:], nil
}
