package replicat_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/dirdat/change"
	"trailgate/internal/control"
	"trailgate/internal/message"
	"trailgate/internal/testkit"
)

// runOut runs a replicat that must stop by itself.
func (s *site) runOut() {
	s.t.Helper()
	p := s.start()
	testkit.Eventually(s.t, "the replicat stops by itself", func() bool {
		select {
		case <-p.ended:
			return true
		default:
			return false
		}
	})
	testkit.Check(p.err)
	expect(s.t, "known to have stopped by itself", true, testkit.Must(s.home.Groups().Load(groupName)).Run.Done)
}

func onMarker(actions string) string {
	return "TABLE office.audit, FILTER (id = 0), EVENTACTIONS (" + actions + ");\n" + mapSales
}

// markedTransactions has the marker first in the second of three.
func (s *site) markedTransactions() {
	s.commit(insert(orders, 1, "a"), insert(audit, 9, "no marker"))
	s.commit(insert(audit, 0, "marker"), insert(orders, 2, "b"))
	s.commit(insert(orders, 3, "c"))
}

func TestStopEndsAfterItsTransactionAndStartGoesOn(t *testing.T) {
	s := newSite(t, onMarker("LOG INFO, REPORT, STOP"), lake)
	s.markedTransactions()
	s.runOut()
	expect(t, "rows", "I1 I2", s.keys())
	s.expectReport(message.EventMet, "met the insert of office.audit")
	s.catchUp()
	expect(t, "rows", "I1 I2 I3", s.keys())
	s.expectReport(message.EventMet)
}

func TestSuspendWaitsForResume(t *testing.T) {
	s := newSite(t, onMarker("SUSPEND"), lake)
	s.markedTransactions()
	p := s.start()
	testkit.Eventually(t, "it is suspended", func() bool { return testkit.Must(p.ask(control.Status)).Activity.Suspended })
	expect(t, "inserts", 2, testkit.Must(p.ask(control.Stats)).Stats.Tables[0].Counts[0].Inserts)
	testkit.Must(p.ask(control.Resume))
	p.wait()
	_, err := p.ask(control.Resume)
	testkit.ErrorHas(t, err, "RLAKE is not suspended")
	testkit.Check(p.stop())
	expect(t, "rows", "I1 I2 I3", s.keys())
}

func TestIgnoreAndDiscardLeaveRecordsOut(t *testing.T) {
	for statements, want := range map[string]string{
		onMarker("IGNORE TRANSACTION"): "I1 I3",
		onMarker("IGNORE"):             "I1 I2 I3",
		"MAP sales.*, TARGET sales.*, FILTER (id = 2), EVENTACTIONS (DISCARD, CHECKPOINT BOTH);":   "",
		"MAP *.*, TARGET sales.*, FILTER (id = 0), EVENTACTIONS (IGNORE TRANSACTION INCLUDEVENT);": "I0",
	} {
		t.Run(statements, func(t *testing.T) {
			s := newSite(t, statements, lake)
			s.markedTransactions()
			s.catchUp()
			expect(t, "rows", want, s.keys())
			expect(t, "pending discards", int64(strings.Count(statements, "DISCARD")), s.pending())
		})
	}
}

func TestIgnoreTransactionRefusesAMarkerThatComesTooLate(t *testing.T) {
	s := newSite(t, onMarker("IGNORE TRANSACTION"), lake)
	s.commit(insert(orders, 1, "a"), insert(audit, 0, "marker"))
	s.abend("have the application write the marker first")
}

func TestAbortHoldsUntilTheRecordIsSetAside(t *testing.T) {
	s := newSite(t, onMarker("ABORT"), lake)
	s.markedTransactions()
	s.abend("has ABORT")
	s.abend("has ABORT")
	s.setAside(dirchk.SetAsideRecord)
	s.catchUp()
	expect(t, "rows", "I1 I2 I3", s.keys())
}

func TestRowDataReachesAShellCommandOnlyAsData(t *testing.T) {
	const name = `"; touch hacked; echo "$(touch hacked)` + "`touch hacked`' *"
	s := newSite(t, onMarker(`SHELL ('printf "%s|" "$1" "$who" "$TRAILGATE_TABLE" > said; echo $1 >/dev/null; echo spoken', VAR $1 = name, VAR $who = @STRUP (name))`), lake)
	s.commit(insert(audit, 0, name))
	s.catchUp()
	expect(t, "output", name+"|"+strings.ToUpper(name)+"|office.audit|", string(testkit.Must(os.ReadFile(s.home.Path("said")))))
	if _, err := os.Stat(s.home.Path("hacked")); err == nil {
		t.Error("the row was run")
	}
	expect(t, "lines in the report", 2, len(s.reported("spoken")))

	s.configure(onMarker(`SHELL 'exit 3'`), lake)
	s.commit(insert(audit, 0, name))
	s.abend("its SHELL command failed: exit status 3")
}

func TestDDLFiresItsEventOnce(t *testing.T) {
	s := newSite(t, "DDLOPTIONS REPORT\nDDL INCLUDE ALL EVENTACTIONS (LOG INFO, STOP)\n"+mapSales+"\nMAP sales.*, TARGET copy.*;", lake)
	s.commit(change.Record{Op: change.DDL, Table: orders, Statement: change.Statement{Verb: "ALTER", ObjectType: "TABLE", Text: "ALTER TABLE orders"}})
	s.commit(insert(orders, 1, "a"))
	s.runOut()
	s.expectReport(message.EventMet, "ALTER TABLE orders")
	s.expectReport(message.DDLPassed, "ALTER TABLE orders")
	expect(t, "rows", "", s.keys())
	s.catchUp()
	expect(t, "rows", "I1 I1", s.keys())
}

func TestBeginAndEndBoundARunThatGoesOnExactly(t *testing.T) {
	s := newSite(t, "", lake)
	local := func(minutes int) string {
		return s.clock.Add(time.Duration(minutes) * time.Minute).Local().Format(time.DateTime)
	}
	s.configure("BEGIN "+local(1)+"\nEND "+local(3)+"\n"+mapSales, lake)
	s.encode(func(encoder *dirdat.Encoder) { // in one block
		for id := range 5 {
			encoder.Begin(&change.Transaction{CommitTime: s.clock.Add(time.Duration(id) * time.Minute)})
			testkit.Check(encoder.Append(new(insert(orders, id, "row"))))
			encoder.Commit([]byte("token"))
		}
	})
	s.runOut()
	expect(t, "rows", "I1 I2", s.keys())
	s.configure("END RUNTIME\n"+mapSales, lake)
	s.runOut()
	expect(t, "rows", "I1 I2 I3 I4", s.keys())
}

func TestAfterCSNHoldsUntilItIsPassed(t *testing.T) {
	s := newSite(t, mapSales, lake)
	commit := func(id int, csn string) {
		s.encode(func(encoder *dirdat.Encoder) {
			encoder.Begin(&change.Transaction{CSN: []byte(csn)})
			testkit.Check(encoder.Append(new(insert(orders, id, "row"))))
			encoder.Commit([]byte("token"))
		})
	}
	testkit.Check(s.home.Groups().Change(t.Context(), groupName, func(g *dirchk.Group) error {
		g.Start = dirchk.StartOptions{CSN: "0/FF", After: true}
		return nil
	}))
	commit(1, "0/9")
	s.catchUp()
	commit(2, "0/FF")
	commit(3, "1/0")
	s.catchUp()
	expect(t, "rows", "I3", s.keys())
	expect(t, "options", dirchk.StartOptions{}, testkit.Must(s.home.Groups().Load(groupName)).Start)
}

func TestDeferApplyIntervalHoldsATransactionBackAndLosesNothing(t *testing.T) {
	s := newSite(t, "DEFERAPPLYINTERVAL 1 HOUR\n"+mapSales, lake)
	s.clock = time.Now().Add(-2 * time.Hour)
	s.commit(insert(orders, 1, "old enough"))
	s.clock = time.Now().Add(-time.Hour + 300*time.Millisecond)
	s.commit(insert(orders, 2, "soon"))
	s.clock = time.Now()
	s.commit(insert(orders, 3, "new"))
	p := s.start()
	held := "holds the next transaction until " + s.clock.Add(59*time.Minute).Format(time.DateTime)
	testkit.Eventually(t, "INFO says that the third is held", func() bool {
		return strings.Contains(strings.Join(testkit.Must(p.ask(control.Status)).Activity.Waiting, ""), held)
	})
	testkit.Check(p.stop())
	expect(t, "rows", "I1 I2", s.keys())
	s.configure(mapSales, lake)
	s.catchUp()
	expect(t, "rows", "I1 I2 I3", s.keys())
}

func TestAMapThatHasNeverMatchedDrawsAWarning(t *testing.T) {
	s := newSite(t, "MAP sales.orders, TARGET a.orders;\nMAP sales.custmer, TARGET a.customer;", lake)
	s.commit(insert(orders, 1, "a"))
	s.catchUp()
	s.expectReport(message.RuleUnmatched, "sales.custmer has matched no table")
	s.commit(insert(customer, 1, "a"))
	s.catchUp()
	s.expectReport(message.RuleUnmatched, "sales.custmer")
}

func TestReportCountTellsOfProgress(t *testing.T) {
	s := newSite(t, "REPORTCOUNT EVERY 2 RECORDS, RATE\n"+mapSales, lake)
	s.commit(inserts(orders, 1, 3)...)
	p := s.start()
	testkit.Eventually(t, "the report has the count", func() bool { return len(s.reported("3 records processed as of")) == 1 })
	progress := testkit.Must(p.ask(control.Status)).Activity.Progress
	if !progress.AtEOF || progress.Lag <= 0 || progress.Trail.RBA == 0 {
		t.Errorf("%+v", progress)
	}
	testkit.Check(p.stop())
	testkit.ErrorHas(t, errors.New(strings.Join(s.reported("From Table"), "")), "sales.orders to sales.orders: inserts 3,")
}

// A group would end at each CHECKPOINT BEFORE, and the abend then has the next run begin there.
func TestNoRunBeginsInsideATransactionThatHasBeenJudged(t *testing.T) {
	const split = "\nTABLE sales.orders, FILTER (id = 2), EVENTACTIONS (CHECKPOINT BEFORE);"
	s := newSite(t, onMarker("STOP")+split, lake)
	s.commit(insert(audit, 0, "marker"), insert(orders, 1, "a"), insert(orders, 2, "b"), badRow(3))
	s.commit(insert(orders, 4, "after the stop"))
	s.abend("key (id=3)")
	s.configure(onMarker("STOP")+split, mended)
	s.runOut()
	expect(t, "rows", "I1 I2 I3", s.keys())
}

func TestAStopWaitsForTheEndOfATransactionThatIsLeftOut(t *testing.T) {
	for name, statements := range map[string]string{"ignored": onMarker("IGNORE TRANSACTION"), "skipped": mapSales} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, statements, lake)
			s.commit(append([]change.Record{insert(audit, 0, "marker")}, inserts(orders, 1, 100_000)...)...)
			if name == "skipped" {
				s.setAside(dirchk.SetAsideTransaction)
			}
			testkit.Check(s.start().stop())
			s.catchUp()
			expect(t, "rows", 0, len(s.rows()))
		})
	}
}

func TestIgnoreTransactionTakesNoRowsOfOthers(t *testing.T) {
	s := newSite(t, onMarker("IGNORE TRANSACTION"), lake)
	loaded := []change.Record{insert(orders, 1, "a"), insert(audit, 0, "marker"), insert(orders, 2, "b")}
	for i := range loaded {
		loaded[i].Flags = change.Loaded
	}
	s.commit(loaded...)
	s.catchUp()
	expect(t, "rows", "I1 I2", s.keys())

	s.encode(func(encoder *dirdat.Encoder) {
		encoder.Begin(&change.Transaction{Joined: true})
		testkit.Check(encoder.Append(new(insert(audit, 0, "marker"))))
		encoder.Commit([]byte("token"))
	})
	s.abend("does not show where a transaction ends")
}

func TestWhatATableStatementDiscardsOrCannotJudgeIsNotPassedOver(t *testing.T) {
	s := newSite(t, "TABLE office.audit, FILTER (name = 'marker'), EVENTACTIONS (DISCARD);\n"+mapSales, lake)
	s.commit(insert(audit, 7, "marker"))
	s.catchUp()
	testkit.ErrorHas(t, errors.New(string(testkit.Must(os.ReadFile(s.home.Path("dirrpt/RLAKE.dsc"))))), "EVENTACTIONS has DISCARD", "\nid = 7\n")
	s.commit(change.Record{Op: change.Delete, Table: audit, Before: change.Row(nil).AppendInt(7).AppendAbsent()})
	s.abend("FILTER cannot be decided")
	s.setAside(dirchk.SetAsideRecord)
	s.catchUp()
}
