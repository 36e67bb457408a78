package sqlite

import (
	"encoding/hex"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"trailgate/dirdat/change"
	"trailgate/extract/source"
	"trailgate/internal/message"
)

var update = flag.Bool("update", false, "write the golden files again")

const oneTable = `CREATE TABLE t (id INTEGER PRIMARY KEY, n)`

func TestSchemaChangesRenewTheTriggersAndAskForALoad(t *testing.T) {
	const changed = "its name, columns or unique indexes changed"
	for statement, want := range map[string][]string{
		`CREATE INDEX plain ON t (n); CREATE VIEW v AS SELECT 1; VACUUM`: nil,
		`CREATE VIRTUAL TABLE words USING fts5(body)`:                    nil,
		`ALTER TABLE t ADD COLUMN m DEFAULT 5`:                           {"t: " + changed},
		`ALTER TABLE t RENAME COLUMN n TO m`:                             {"t: " + changed},
		`ALTER TABLE t RENAME TO u`:                                      {"u: " + changed},
		`CREATE UNIQUE INDEX one ON t (n)`:                               {"t: " + changed},
		`DROP TABLE t; ` + oneTable:                                      {"t: it had no triggers"},
		`CREATE TABLE later (x)`:                                         {"later: it had no triggers"},
		`CREATE TRIGGER own AFTER INSERT ON T BEGIN SELECT 1; END`:       {"t: it gained a trigger that fires before ours"},
	} {
		t.Run(statement, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, oneTable)
			f := a.follow()
			a.exec(statement)
			equal(t, want, f.missed())
			equal(t, nil, f.missed())
		})
	}
}

func TestAnAddedColumnIsLoggedOnceItIsSeen(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	f := a.follow()
	a.exec(`ALTER TABLE t ADD COLUMN m DEFAULT 5; INSERT INTO t VALUES (1, 2, 3)`)
	snapshot := must(f.Snapshot(t.Context(), time.Second))
	if _, err := snapshot.Plan(t.Context(), tableName("t")); !errors.Is(err, source.ErrTableChanged) {
		t.Fatalf("a table whose triggers are out of date was planned: %v", err)
	}
	must(0, snapshot.Close())
	f.missed()
	a.exec(`INSERT INTO t (id) VALUES (2)`)
	equal(t, []string{"insert t 1,2", "insert t 2,NULL,5"}, f.changes())
}

func TestTheStreamStopsExactlyAtASnapshot(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	f := a.follow()
	a.exec(`INSERT INTO t VALUES (1, 0)`)
	snapshot := must(f.Snapshot(t.Context(), time.Second))
	defer func() { must(0, snapshot.Close()) }()
	a.exec(`INSERT INTO t VALUES (2, 0)`)

	var before []string
	must(0, f.each(snapshot.Position(), func(r *change.Record) { before = append(before, spellKinds(r.After)) }))
	equal(t, []string{`integer:"1",integer:"0"`}, before)
	equal(t, before, rowsOf(t.Context(), snapshot, "t"))
	equal(t, source.Idle, must(f.Next(t.Context(), snapshot.Position())).Kind)
	equal(t, []string{"insert t 2,0"}, f.changes())
}

func TestALargeTransactionIsNotSplit(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	f := a.follow()
	a.exec(`BEGIN; WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 1000) INSERT INTO t SELECT i, zeroblob(999) FROM n;
		UPDATE t SET n = zeroblob(1001); COMMIT`)
	counts := map[source.EventKind]int{}
	for counts[source.Commit] == 0 {
		counts[must(f.Next(t.Context(), nil)).Kind]++
	}
	equal(t, map[source.EventKind]int{source.Begin: 1, source.Change: 2000, source.Commit: 1}, counts)
}

func TestPruningStaysBehindTheSlowestExtract(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	fast, slow := a.follow(), must(a.open("E2", nil))
	a.exec(`INSERT INTO t VALUES (1, 0)`)
	slow.changes()
	a.exec(`INSERT INTO t VALUES (2, 0), (3, 0)`)
	fast.changes()
	must(0, fast.Acknowledge(t.Context(), fast.position))
	equal(t, []string{"1", "2", "3", "4"}, a.column(`SELECT id FROM trailgate_change`))
	must(0, slow.Acknowledge(t.Context(), slow.position))
	equal(t, []string{"2", "3", "4"}, a.column(`SELECT id FROM trailgate_change`))
	equal(t, []string{"insert t 2,0", "insert t 3,0"}, slow.changes())

	must(0, errors.Join(slow.Acknowledge(t.Context(), slow.position), slow.Close()))
	equal(t, []string{"4"}, a.column(`SELECT id FROM trailgate_change`))
	a.exec(`INSERT INTO t VALUES (4, 0)`)
	equal(t, []string{"insert t 4,0"}, must(a.open("E2", slow.position)).changes())
}

func TestALostPositionIsAGap(t *testing.T) {
	for name, damage := range map[string]string{
		"commits taken back": `DELETE FROM trailgate_change WHERE id > 1`,
		"ids used again":     `UPDATE trailgate_change SET at = at + 1 WHERE id = 2`,
		"emptied":            `DELETE FROM trailgate_change; INSERT INTO t VALUES (2, 0)`,
		"another database":   `UPDATE trailgate_state SET database_id = 7`,
		"tables dropped":     `DROP TABLE t; DROP TABLE ` + strings.Join(ownTables, "; DROP TABLE "),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newApp(t, oneTable)
			f := a.follow()
			a.exec(`INSERT INTO t VALUES (1, 0)`)
			f.changes()
			a.exec(damage)
			_, err := a.open("E1", f.position)
			wantFinal(t, err, message.SQLiteGap, "add both again with INITIALLOAD")
			if _, err := f.Next(t.Context(), nil); err == nil {
				t.Error("the running extract went on")
			}
		})
	}
}

func TestAReplacedFileIsOpenedAgain(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	f := a.follow()
	must(0, os.Rename(newApp(t, oneTable).path, a.path))
	_, err := f.Reconcile(t.Context(), f.memos)
	if code, transient := message.Classify(err); code != message.SQLiteReplaced || !transient {
		t.Fatal(err)
	}
}

func TestRegistrationIsWhereTheFirstStartBegins(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	admin := a.admin()
	must(admin.AddTrandata(t.Context(), glob("*"), false))
	a.exec(`INSERT INTO t VALUES (1, 0)`)
	must(admin.Register(t.Context(), source.Owner{Home: "0123abcd", Group: "E1"}, nil))
	a.exec(`INSERT INTO t VALUES (2, 0)`)
	registered, unregistered := must(a.open("E1", nil)), must(a.open("E2", nil))
	equal(t, nil, slices.Concat(registered.missed(), unregistered.missed()))
	equal(t, []string{"insert t 2,0"}, registered.changes())
	equal(t, nil, unregistered.changes())
}

func TestATrialLeavesTheDatabaseAsItWas(t *testing.T) {
	t.Parallel()
	// SQLite's own sqlite_sequence comes with AUTOINCREMENT, and cannot be dropped.
	const schema = `SELECT sql FROM sqlite_schema WHERE name <> 'sqlite_sequence' ORDER BY name`
	a := newApp(t, oneTable)
	before, admin := a.column(schema), a.admin()
	must(admin.AddTrandata(t.Context(), glob("*"), true))
	must(0, a.follow().Close())
	if _, err := a.db.ExecContext(t.Context(), `ALTER TABLE t DROP COLUMN n`); err == nil {
		t.Fatal("DROP COLUMN works under the triggers, so the manual's limit is out of date")
	}
	equal(t, []string{
		"Logging of supplemental redo log data disabled for table main.t, whose triggers are dropped.",
		"The change table stays until DELETE or UNREGISTER of E1.",
	}, must(admin.DeleteTrandata(t.Context(), glob("*"))))
	must(admin.Unregister(t.Context(), source.Owner{Home: "0123abcd", Group: "E1"}))
	equal(t, before, a.column(schema))
	equal(t, nil, must(admin.Unregister(t.Context(), source.Owner{Home: "0123abcd", Group: "E1"})))
}

func TestBadFilesAreRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	_, err := Driver{}.Login(t.Context(), source.Login{URL: "sqlite:absent.db", Home: home})
	wantFinal(t, err, message.SQLiteUnusable, "give its path")
	must(0, os.WriteFile(home+"/text.db", []byte(strings.Repeat("not a database\n", 20)), 0o600))
	_, err = Driver{}.Login(t.Context(), source.Login{URL: "sqlite://" + home + "/text.db"})
	wantFinal(t, err, message.SQLiteUnusable, "check that it is an SQLite database")
}

func TestARollbackJournalWorksWithAWarning(t *testing.T) {
	t.Parallel()
	a := newApp(t, `PRAGMA journal_mode=DELETE; `+oneTable)
	f := a.follow()
	equal(t, 1, len(a.log.Texts(message.SQLiteNotWAL)))
	a.exec(`INSERT INTO t VALUES (1, 0)`)
	snapshot := must(f.Snapshot(t.Context(), time.Second))
	equal(t, []string{"insert t 1,0"}, f.changes())
	must(0, f.Acknowledge(t.Context(), f.position)) // must not wait for our own snapshot
	must(0, errors.Join(snapshot.Close(), f.Close()))
	equal(t, []string{"2"}, a.column(`SELECT id FROM trailgate_change`))
}

// A database that a released version prepared must go on without a reload.
func TestVersion1OfTheStoredTablesStillWorks(t *testing.T) {
	t.Parallel()
	const goldenFile, goldenToken = "testdata/version1.sqlite", "testdata/version1.token"
	a := newApp(t, "")
	if *update {
		old := newApp(t, `PRAGMA page_size = 512; CREATE TABLE t (id INTEGER PRIMARY KEY, n TEXT UNIQUE)`)
		must(0, os.WriteFile(goldenToken, hex.AppendEncode(nil, old.follow().position), 0o600))
		_ = os.Remove(goldenFile)
		old.exec(`INSERT INTO t VALUES (1, 'a'); UPDATE t SET n = 'b'; VACUUM INTO '` + goldenFile + `'`)
	}
	must(0, errors.Join(a.db.Close(), os.WriteFile(a.path, must(os.ReadFile(goldenFile)), 0o600)))
	a.connect()
	a.exec(`REPLACE INTO t VALUES (2, 'b')`)
	f := must(a.open("E1", must(hex.AppendDecode(nil, must(os.ReadFile(goldenToken))))))
	f.memos[tableName("t")] = []byte("1 1")
	equal(t, nil, f.missed())
	equal(t, []string{"insert t 1,a", "update t 1,a 1,b", "delete t 1,b", "insert t 2,b"}, f.changes())
}
