package replicat_test

import (
	"strings"
	"testing"

	"trailgate/dirdat/change"
	"trailgate/internal/control"
	"trailgate/internal/message"
)

// These are about tables and statements that share a target, and records that become two.

func TestAResetNeverVoidsTheRowsOfAnotherSource(t *testing.T) {
	const statements = "GETTRUNCATES\nMAP sales.*, TARGET lake.all;\nMAP sales.orders, TARGET lake.orders;"
	s := newSite(t, statements, lake)
	s.commit(insert(customer, 1, "a"))
	s.catchUp()
	// The group must not forget a source that it leaves out for one run.
	s.configure("MAP sales.orders, TARGET lake.all;", lake)
	s.catchUp()
	s.configure(statements, lake)
	s.commit(change.Record{Op: change.Reset, Table: orders}, change.Record{Op: change.Truncate, Table: orders})
	s.catchUp()
	var tables []string
	for _, row := range s.rows() {
		tables = append(tables, strings.Join(strings.Fields(row)[:2], " "))
	}
	expect(t, "rows", []string{"lake.all I", "lake.orders T", "lake.orders T"}, tables)
	expect(t, "warnings", 2, len(s.reported("is left out, since lake.all holds the rows of sales.customer too")))
	s.expectReport(message.TruncateDropped)
}

func TestANewTargetOfAMappedTableDrawsOneWarning(t *testing.T) {
	s := newSite(t, mapSales, lake)
	s.commit(insert(orders, 1, "a"))
	s.catchUp()
	s.configure(mapSales+"\nMAP sales.orders, TARGET copy.orders;", lake)
	s.catchUp()
	s.expectReport(message.LoadSkipped, "sales.orders now goes to copy.orders")
	s.catchUp()
	s.expectReport(message.LoadSkipped)
}

func TestABeforeImageIsWrittenOnceHoweverOftenItsUpdateIsReplayed(t *testing.T) {
	const history = "REPERROR (DEFAULT, DISCARD)\nGETUPDATEBEFORES\nMAP sales.orders, TARGET sales.orders, INSERTALLRECORDS;"
	s := newSite(t, history, lake)
	s.commit(change.Record{Op: change.Update, Table: orders, Before: row(1, "good"), After: row(2, "\xff")})
	s.catchUp()
	expect(t, "left", 1, s.replay().Left)
	s.configure(history, mended)
	expect(t, "replay", control.Replayed{Applied: 1}, s.replay())
	expect(t, "rows", "I1 I2", s.keys())
}

func TestAReplayFindsItsStatementWhereverThatHasMoved(t *testing.T) {
	const (
		rules  = "ALLOWDUPTARGETMAP\nREPERROR (DEFAULT, DISCARD)\n"
		failed = "MAP sales.orders, TARGET sales.orders, COLMAP (id = 10, name = name);\n"
		edited = "MAP sales.orders, TARGET sales.orders, COLMAP (id = 10, name = 'mended');\n"
		other  = "MAP sales.orders, TARGET sales.orders, COLMAP (id = 20, name = 'fine');\n"
	)
	for name, c := range map[string]struct{ statements, want string }{
		"moved": {other + failed, "I10 I20"}, "edited and moved": {other + edited, "I10 I20"}, "removed": {other, "I20"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, rules+failed+other, lake)
			s.commit(badRow(1))
			s.catchUp()
			s.configure(rules+c.statements, mended)
			s.replay()
			expect(t, "rows", c.want, s.keys())
		})
	}
}
