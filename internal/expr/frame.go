// Package expr compiles the expressions of TABLE and MAP for one definition of a table, and evaluates them.
//
// A result is a change.Value that is present, Null, Absent (missing) or Invalid. The Data of the last two says why,
// and never holds a column's value. A result borrows from its Frame and its record, until the frame is loaded again.
//
// A Program and a Frame serve one goroutine at a time.
package expr

import (
	"time"

	"trailgate/dirdat/change"
)

// Invalid is the kind of a result that could not be worked out. No row may hold it.
const Invalid change.Kind = 0xff

// A Frame is what expressions see of one record.
type Frame struct {
	Record *change.Record
	// Before and After have a value for each column. In an update, each has what the other proves: an after image
	// lacks only columns that did not change, and a plain update did not change the key.
	Before, After []change.Value
	// Failure is set for the exceptions routes.
	Failure *Failure

	// image is what a column reads, and rangeImage what @RANGE does.
	image, rangeImage []change.Value
	onBefore          bool
	// arena holds results. Growing it leaves the earlier ones where they are.
	arena change.Row
	now   time.Time
}

// NewFrame returns a frame for the records of table.
func NewFrame(table *change.Table) *Frame {
	return &Frame{Before: make([]change.Value, len(table.Columns)), After: make([]change.Value, len(table.Columns))}
}

// largestKeptArena stops one huge row from pinning its memory.
const largestKeptArena = 1 << 20

// Load turns to a record, and to its after image unless it is a delete. It fails if an image does not fit the table.
func (f *Frame) Load(record *change.Record) error {
	if cap(f.arena) > largestKeptArena {
		f.arena = nil
	}
	f.Record, f.arena, f.now = record, f.arena[:0], time.Time{}
	if err := record.Before.Split(f.Before); err != nil {
		return err
	}
	if err := record.After.Split(f.After); err != nil {
		return err
	}
	if len(record.Before) > 0 && len(record.After) > 0 {
		for i := range f.After {
			if f.After[i].Kind == change.Absent {
				f.After[i] = f.Before[i]
			}
		}
	}
	if record.Op == change.Update {
		for _, i := range record.Table.Key {
			if f.Before[i].Kind == change.Absent {
				f.Before[i] = f.After[i]
			}
		}
	}
	f.Face(record.Op == change.Delete)
	return nil
}

// Face makes columns read the before image, or the after image.
func (f *Frame) Face(before bool) {
	if f.onBefore, f.image = before, f.After; before {
		f.image = f.Before
	}
	f.rangeImage = f.image
}

// RangeOnBefore makes @RANGE alone read the before image, until the next call of Face.
func (f *Frame) RangeOnBefore() { f.rangeImage = f.Before }

// clock is read once for a record, so that both its images agree.
func (f *Frame) clock() time.Time {
	if f.now.IsZero() {
		f.now = time.Now()
	}
	return f.now
}

var (
	null    = change.Value{Kind: change.Null}
	truths  = [2]change.Value{{Kind: change.Int, Data: []byte{0}}, {Kind: change.Int, Data: []byte{1}}}
	noValue change.Value
)

func truth(holds bool) change.Value {
	if holds {
		return truths[1]
	}
	return truths[0]
}

func missing(why string) change.Value { return change.Value{Kind: change.Absent, Data: []byte(why)} }
func invalid(why string) change.Value { return change.Value{Kind: Invalid, Data: []byte(why)} }
func textValue(text []byte) change.Value {
	return change.Value{Kind: change.Text, Data: text}
}

// Present reports whether v is a value, and not one of the three states that spread.
func Present(v change.Value) bool { return v.Kind > change.Null && v.Kind != Invalid }

// worse returns the one whose state wins: missing, then invalid, then NULL.
func worse(a, b change.Value) change.Value {
	if Present(a) || a.Kind != change.Absent && !Present(b) && b.Kind != change.Null {
		return b
	}
	return a
}

// built keeps a longer arena, and returns the bytes that it has gained as a value.
func (f *Frame) built(kind change.Kind, longer []byte) change.Value {
	start := len(f.arena)
	f.arena = longer
	return change.Value{Kind: kind, Data: longer[start:len(longer):len(longer)]}
}

// encoded keeps a longer arena, and returns the encoded value that it has gained.
func (f *Frame) encoded(longer change.Row) change.Value {
	v, _, err := longer[len(f.arena):].Cut()
	if f.arena = longer; err != nil {
		return outOfRange
	}
	return v
}

func (f *Frame) integer(n int64) change.Value { return f.encoded(f.arena.AppendInt(n)) }
