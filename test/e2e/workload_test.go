package e2e

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"trailgate/internal/testkit"
)

// An entry is one row that the lake should get.
type entry struct {
	op   string
	id   int
	note string
}

// A writer is the only one to change its table, and keeps a journal of what it commits.
type writer struct {
	table   string
	random  *rand.Rand
	rows    map[int]string
	ids     []int // those in rows
	nextID  int
	journal []entry
}

// newNote does not compress away, so that trails roll.
func (w *writer) newNote() string {
	return fmt.Sprintf("%x-%x-%x-%x", w.random.Uint64(), w.random.Uint64(), w.random.Uint64(), w.random.Uint64())
}

func (w *writer) insert(count int) (statement string) {
	values := make([]string, count)
	for i := range values {
		w.nextID++
		w.rows[w.nextID], w.ids = w.newNote(), append(w.ids, w.nextID)
		w.journal = append(w.journal, entry{"I", w.nextID, w.rows[w.nextID]})
		values[i] = fmt.Sprintf("(%d, '%s')", w.nextID, w.rows[w.nextID])
	}
	return fmt.Sprintf("INSERT INTO %s VALUES %s", w.table, strings.Join(values, ", "))
}

// change returns a statement, and notes its effect.
func (w *writer) change() string {
	i := w.random.IntN(len(w.ids))
	id, note := w.ids[i], w.rows[w.ids[i]]
	switch kind := w.random.IntN(200); {
	case kind == 0:
		return w.insert(4000) // which spans trail blocks
	case kind < 70:
		return w.insert(1)
	case kind < 150:
		w.rows[id] = w.newNote()
		w.journal = append(w.journal, entry{"U", id, w.rows[id]})
		return fmt.Sprintf("UPDATE %s SET note = '%s' WHERE id = %d", w.table, w.rows[id], id)
	case kind < 170:
		w.nextID++
		delete(w.rows, id)
		w.rows[w.nextID], w.ids[i] = note, w.nextID
		w.journal = append(w.journal, entry{"D", id, note}, entry{"I", w.nextID, note})
		return fmt.Sprintf("UPDATE %s SET id = %d WHERE id = %d", w.table, w.nextID, id)
	default:
		delete(w.rows, id)
		w.ids = slices.Delete(w.ids, i, i+1)
		w.journal = append(w.journal, entry{"D", id, note})
		return fmt.Sprintf("DELETE FROM %s WHERE id = %d", w.table, id)
	}
}

// transact commits a few changes, or now and then rolls some back.
func (w *writer) transact(db *sql.DB) error {
	ctx := context.Background()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if w.random.IntN(10) == 0 {
		_, err := tx.ExecContext(ctx, fmt.Sprintf("UPDATE %s SET note = 'rolled back' WHERE id < 50", w.table))
		return err
	}
	for range 1 + w.random.IntN(5) {
		if _, err := tx.ExecContext(ctx, w.change()); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// check holds the lake to the journal. After the last reset it must have the table as
// it once was, and then every later change, once and in order.
func (w *writer) check(t *testing.T, dir string) (resets, streamed int) {
	var lake []entry
	for _, row := range lakeRows(t, dir, "op_type", "id", "note") {
		if row[0] == "T" {
			lake, resets = lake[:0], resets+1
			continue
		}
		e := entry{op: row[0], note: row[2]}
		testkit.Must(fmt.Sscan(row[1], &e.id))
		lake = append(lake, e)
	}
	journal := w.journal
	for ; len(lake) > 0 && len(journal) > 0 && lake[len(lake)-1] == journal[len(journal)-1]; streamed++ {
		lake, journal = lake[:len(lake)-1], journal[:len(journal)-1]
	}
	once := map[int]entry{}
	for _, e := range journal {
		if once[e.id] = (entry{"I", e.id, e.note}); e.op == "D" {
			delete(once, e.id)
		}
	}
	byID := func(a, b entry) int { return a.id - b.id }
	if !slices.Equal(slices.SortedFunc(maps.Values(once), byID), slices.SortedFunc(slices.Values(lake), byID)) {
		t.Errorf("table %s: the last %d changes agree. Before them the lake has %d rows, ending in %v; the table had %d, after %v",
			w.table, streamed, len(lake), lake[max(len(lake)-3, 0):], len(once), journal[max(len(journal)-3, 0):])
	}
	return resets, streamed
}
