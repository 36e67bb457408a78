// Package trailreader holds docs/trail-format.md to the truth, with a reader that is written from it.
package trailreader

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/internal/testkit"
	"trailgate/test/readers"
)

func TestAReaderWrittenFromTheManualAgrees(t *testing.T) {
	readers.Require(t)
	stored, fresh := dirdat.Trail{Path: "../../dirdat/testdata/version1/aa"}, dirdat.Trail{Path: filepath.Join(t.TempDir(), "aa")}
	// What today's writer makes of the same records, many times over and in small files.
	w := testkit.Must(fresh.OpenWriter(dirdat.WriterOptions{FileSize: 3000}))
	e := dirdat.NewEncoder(w)
	e.BlockSize = 1000
	for range 10 {
		each(stored, func(r *change.Record) {
			unstamped := *r
			unstamped.Pos = change.Pos{}
			e.Begin(r.Tx)
			if testkit.Check(e.Append(&unstamped)); r.Last {
				e.Commit(r.Tx.CSN)
			}
		})
	}
	testkit.Check(errors.Join(e.Flush(), w.Close()))

	for _, trail := range []dirdat.Trail{stored, fresh} {
		var want strings.Builder
		each(trail, func(r *change.Record) { want.WriteString(spell(r)) })
		got, err := exec.CommandContext(t.Context(), os.Getenv(readers.Variable), "read.py", trail.Path).CombinedOutput()
		if err != nil || want.Len() == 0 {
			t.Fatalf("%v\n%s", err, got)
		}
		testkit.Equal(t, want.String(), string(got))
	}
}

func each(trail dirdat.Trail, take func(*change.Record)) {
	reader := trail.Open(dirdat.Bookmark{})
	for r, err := reader.Next(); !errors.Is(err, dirdat.ErrCaughtUp); r, err = reader.Next() {
		take(testkit.Must(r, err))
	}
	testkit.Check(reader.Close())
}

var bit = map[bool]int{true: 1}

func spell(r *change.Record) string {
	tx, table := r.Tx, r.Table
	return fmt.Sprintf("%v %d %d.%09d %s %s %s %d %d %d %v[%d columns, key %s] %s %s %s %s|%s|%s\n",
		r.Pos, bit[tx.DuringLoad], tx.CommitTime.Unix(), tx.CommitTime.Nanosecond(), tx.CSN, tx.XID, tx.Origin,
		r.Index, int(r.Op)+128*bit[r.Last], r.Flags, table.Name, len(table.Columns), table.Columns[table.Key[0]].Name,
		spellRow(r.Before), spellRow(r.After), spellRow(r.Tokens), r.Statement.Verb, r.Statement.ObjectType, r.Statement.Text)
}

func spellRow(row change.Row) string {
	var values []string
	for v, rest, err := row.Cut(); err == nil; v, rest, err = rest.Cut() {
		values = append(values, fmt.Sprintf("%d:%s", v.Kind, spellValue(v)))
	}
	return "(" + strings.Join(values, " ") + ")"
}

func spellValue(v change.Value) string {
	switch v.Kind {
	case change.Bool:
		return fmt.Sprint(bit[v.Bool()])
	case change.Int, change.Date, change.Time:
		return fmt.Sprint(v.Int())
	case change.Uint:
		return fmt.Sprint(v.Uint())
	case change.Decimal:
		return fmt.Sprintf("%ve%d", v.Decimal().Big(), -v.Decimal().Scale)
	case change.Float32:
		return fmt.Sprintf("%.6e", v.Float32())
	case change.Float64:
		return fmt.Sprintf("%.6e", v.Float64())
	case change.TimeTZ:
		nanos, offset := v.TimeTZ()
		return fmt.Sprintf("%d,%d", nanos, offset)
	case change.Timestamp:
		seconds, nanos := v.Timestamp()
		return fmt.Sprintf("%d,%d", seconds, nanos)
	case change.TimestampTZ:
		seconds, nanos := v.Timestamp()
		return fmt.Sprintf("%d,%d,%d", seconds, nanos, v.Offset())
	case change.Interval:
		span := v.Interval()
		return fmt.Sprintf("%d,%d,%d,%d", span.Months, span.Days, span.Seconds, span.Nanos)
	case change.Array:
		dimensions, elements := v.Array(nil)
		var bounds string
		for _, d := range dimensions {
			bounds += fmt.Sprintf("[%d+%d]", d.Lower, d.Length)
		}
		return bounds + spellRow(elements)
	default:
		return fmt.Sprintf("%x", v.Data)
	}
}
