package dirdat

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"trailgate/dirdat/change"
	"trailgate/internal/testkit"
)

const goldenDir = "testdata/version1"

func everyKind() (*change.Table, change.Row) {
	row := testkit.Must(change.Row{}.AppendInt(-1).AppendAbsent().AppendNull().AppendBool(true).AppendUint(1<<63).
		AppendDecimalText([]byte("-12345678901234567890123456789012345678901.50"))).
		AppendFloat32(0.1).AppendFloat64(1e300).AppendText("San José").AppendData(change.Bytes, []byte{0, 255}).
		AppendDate(-719163).AppendTime(838*3600e9).AppendTimeTZ(1, -3601).AppendTimestamp(-1, 999_999_999).AppendTimestampTZ(1767225600, 0, 19800).
		AppendInterval(change.Span{Months: -14, Days: 3, Seconds: 3661, Nanos: 5e8}).AppendData(change.UUID, []byte("0123456789abcdef")).
		AppendData(change.JSON, []byte(`{"a": 1.0}`)).
		AppendArray([]change.Dimension{{Lower: 0, Length: 2}}, change.Row{}.AppendText("a b").AppendNull()).
		AppendData(change.Special, []byte("2031-00-15"))
	table := &change.Table{Name: change.TableName{Catalog: "pdb", Schema: "sales", Name: "kinds"}, Key: []int{0}}
	for rest := row; len(rest) > 0; {
		var v change.Value
		v, rest, _ = rest.Cut()
		table.Columns = append(table.Columns, change.Column{Name: v.Kind.String(), Type: change.Type{Kind: max(v.Kind, change.Bool), Scale: -2}})
	}
	return table, row
}

// writeGolden has every operation and kind, compression, a transaction over two
// files and an abandoned one.
func writeGolden(trail Trail) {
	table, row := everyKind()
	at := time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	open := func() (*Writer, *Encoder) {
		w := testkit.Must(trail.OpenWriter(WriterOptions{Generation: generation, FileSize: 1500, Now: func() time.Time { return at }}))
		return w, smallBlocks(w)
	}
	w, e := open()
	e.Begin(&change.Transaction{CommitTime: at, CSN: []byte("0/16B3748"), XID: []byte("731"), Origin: []byte("east"), DuringLoad: true})
	for _, r := range []change.Record{
		{Op: change.Reset},
		{Op: change.Insert, Flags: change.Loaded, After: row, Tokens: change.Row{}.AppendText("host").AppendText("db1")},
		{Op: change.Update, After: row},
		{Op: change.KeyUpdate, Flags: change.OldKeyTaken, Before: row, After: row},
		{Op: change.Delete, Before: row},
		{Op: change.Truncate, Flags: change.PassedAsDDL},
		{Op: change.DDL, Statement: change.Statement{Verb: "ALTER", ObjectType: "TABLE", Text: "ALTER TABLE kinds"}},
		{Op: change.Heartbeat},
	} {
		r.Table = table
		testkit.Check(e.Append(&r))
	}
	e.Commit(token(1), TableState{Name: tables[0].Name, Phase: PartlyLoaded, Held: true, Identity: "16384", UpTo: change.Row{}.AppendInt(5), Memo: []byte("memo"), Definition: tables[0]})
	for range 20 {
		testkit.Check(e.Append(&change.Record{Op: change.Insert, Table: table, After: row}))
	}
	testkit.Check(w.Close())

	w, e = open()
	e.Begin(&change.Transaction{CommitTime: at.Add(time.Second), CSN: []byte("0/16B3800"), XID: []byte("732")})
	testkit.Check(e.Append(&change.Record{Op: change.Insert, Table: tables[0], After: change.Row{}.AppendInt(6).AppendText(strings.Repeat("A", 520))}))
	e.Commit(token(2))
	testkit.Check(errors.Join(e.Flush(), w.Close()))
}

func dump(trail Trail) string {
	var text strings.Builder
	image := func(r *change.Record, row change.Row) []change.Value {
		if len(row) == 0 {
			return nil
		}
		values := make([]change.Value, len(r.Table.Columns))
		testkit.Check(row.Split(values))
		return values
	}
	reader := trail.Open(Bookmark{})
	for r, err := reader.Next(); !errors.Is(err, ErrCaughtUp); r, err = reader.Next() {
		testkit.Check(err)
		fmt.Fprintf(&text, "%v pos %v: %v %v, flags %d, index %d, last %v\n", reader.Position(), r.Pos, r.Op, r.Table.Name, r.Flags, r.Index, r.Last)
		fmt.Fprintf(&text, "  %v %s %s %q %v\n", r.Tx.CommitTime, r.Tx.CSN, r.Tx.XID, r.Tx.Origin, r.Tx.DuringLoad)
		fmt.Fprintf(&text, "  before %v\n  after %v\n  tokens %q statement %q\n", image(r, r.Before), image(r, r.After), []byte(r.Tokens), r.Statement)
	}
	testkit.Check(reader.Close())
	return text.String()
}

func TestVersion1StillOpensWhole(t *testing.T) {
	t.Parallel()
	if testkit.Updating() {
		testkit.Check(os.RemoveAll(goldenDir))
		writeGolden(Trail{Path: goldenDir + "/aa"})
		testkit.Check(os.Remove(goldenDir + "/.aa.lock"))
	}
	dir := t.TempDir()
	testkit.Check(os.CopyFS(dir, os.DirFS(goldenDir)))
	stored := Trail{Path: filepath.Join(dir, "aa")}
	testkit.Golden(t, goldenDir+".txt", dump(stored))

	w := testkit.Must(stored.Resume(generation, Bookmark{}, 0))
	testkit.Equal(t, token(2), w.Found().Token)
	testkit.Equal(t, []TableState{{Name: tables[0].Name, Phase: PartlyLoaded, Held: true, Identity: "16384", UpTo: change.Row{}.AppendInt(5), Memo: []byte("memo"), Definition: tables[0]}}, w.Found().Tables)
	testkit.Check(w.Close())
}
