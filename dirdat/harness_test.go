package dirdat

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"trailgate/dirdat/change"
	"trailgate/internal/testkit"
	"trailgate/internal/vfs/vfstest"
)

var (
	generation = ID{1}
	tables     = []*change.Table{testTable("orders"), testTable("customer")}
)

func testTable(name string) *change.Table {
	return &change.Table{
		Name: change.TableName{Schema: "sales", Name: name}, Identity: "16384", Key: []int{0}, FullImages: true,
		Columns: []change.Column{
			{Name: "id", ID: 1, NotNull: true, Type: change.Type{Kind: change.Int, Size: 64, Native: "bigint"}},
			{Name: "note", ID: 2, Type: change.Type{Kind: change.Text, Native: "text"}},
		},
	}
}

func newTrail() (Trail, *vfstest.FS) {
	disk := vfstest.New()
	return Trail{Path: "/home/dirdat/aa", FS: disk}, disk
}

// A history is what a source holds: each transaction's records. The token after the
// first n transactions is n.
type history [][]change.Record

func newHistory(seed uint64, transactions int) history {
	random := rand.New(rand.NewPCG(seed, 0))
	h, id := make(history, transactions), int64(0)
	for i := range h {
		for range []int{0, 1, 1, 2, 3, 12}[random.IntN(6)] {
			id++
			note := fmt.Sprintf("%0*d", 1+random.IntN(120), id)
			h[i] = append(h[i], change.Record{Op: change.Insert, Table: tables[random.IntN(2)], After: change.Row{}.AppendInt(id).AppendText(note)})
		}
	}
	return h
}

func spell(r *change.Record) string {
	values := make([]change.Value, len(r.Table.Columns))
	testkit.Check(r.After.Split(values))
	return fmt.Sprintf("%s %d %v %v %v %v", r.Tx.XID, r.Index, r.Last, r.Op, r.Table.Name, values)
}

// lines is what a reader should give for the first n transactions.
func (h history) lines(n int) (lines []string) {
	for i, records := range h[:n] {
		for j, r := range records {
			r.Tx, r.Index, r.Last = &change.Transaction{XID: token(i + 1)}, uint64(j), j == len(records)-1
			lines = append(lines, spell(&r))
		}
	}
	return lines
}

func token(n int) []byte { return []byte(strconv.Itoa(n)) }

func count(token []byte) int {
	n, _ := strconv.Atoi(string(token)) // an empty token is the start
	return n
}

func (h history) encode(e *Encoder, i int) error {
	e.Begin(&change.Transaction{XID: token(i + 1)})
	for j := range h[i] {
		if err := e.Append(&h[i][j]); err != nil {
			return err
		}
	}
	e.Commit(token(i + 1))
	return nil
}

func smallBlocks(out BlockWriter) *Encoder {
	e := NewEncoder(out)
	e.BlockSize = 600
	return e
}

// capture is one life of an extract, in small blocks and files. It moves acknowledged
// on with each sync, and calls between, if set, after each transaction.
func (h history) capture(trail Trail, acknowledged *Durable, between func()) (err error) {
	w, err := trail.Resume(generation, acknowledged.End, 2000)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	e := smallBlocks(w)
	for i := count(w.Found().Token); i < len(h); i++ {
		if err := h.encode(e, i); err != nil {
			return err
		}
		if i%3 == 2 || i == len(h)-1 {
			if err := errors.Join(e.Flush(), w.Sync()); err != nil {
				return err
			}
			*acknowledged = testkit.Must(w.Durable())
		}
		if between != nil {
			between()
		}
	}
	return nil
}

func (h history) written() (Trail, *vfstest.FS) {
	trail, disk := newTrail()
	testkit.Check(h.capture(trail, &Durable{}, nil))
	return trail, disk
}

// A tally is all that a consumer has read, over any number of readers.
type tally struct {
	lines []string
	mark  Bookmark
	pos   change.Pos
}

func (c *tally) catchUp(trail Trail) error {
	r := trail.Open(c.mark)
	return errors.Join(c.readFrom(r), r.Close())
}

func (c *tally) readFrom(r *Reader) error {
	for {
		record, err := r.Next()
		if c.mark = r.Bookmark(); errors.Is(err, ErrCaughtUp) {
			return nil
		} else if err != nil {
			return err
		}
		if record.Pos.Compare(c.pos) <= 0 {
			panic(fmt.Sprintf("pos %v follows %v", record.Pos, c.pos))
		}
		c.lines, c.pos = append(c.lines, spell(record)), record.Pos
	}
}

func readAll(t *testing.T, trail Trail) []string {
	t.Helper()
	var c tally
	if err := c.catchUp(trail); err != nil {
		t.Fatal(err)
	}
	return c.lines
}

func (h history) longest() []change.Record {
	return slices.MaxFunc(h, func(a, b []change.Record) int { return len(a) - len(b) })
}
