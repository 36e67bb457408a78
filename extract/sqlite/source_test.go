package sqlite

import (
	"encoding/hex"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"trailgate/dirdat/change"
	"trailgate/extract/source"
	"trailgate/internal/message"
	"trailgate/internal/testkit"
)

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
			testkit.Equal(t, want, f.missed())
			testkit.Equal(t, nil, f.missed())
		})
	}
}

func TestAnAddedColumnIsLoggedOnceItIsSeen(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	f := a.follow()
	a.exec(`ALTER TABLE t ADD COLUMN m DEFAULT 5; INSERT INTO t VALUES (1, 2, 3)`)
	snapshot := testkit.Must(f.Snapshot(t.Context(), time.Second))
	if _, err := snapshot.Plan(t.Context(), tableName("t")); !errors.Is(err, source.ErrTableChanged) {
		t.Fatalf("a table whose triggers are out of date was planned: %v", err)
	}
	testkit.Check(snapshot.Close())
	f.missed()
	a.exec(`INSERT INTO t (id) VALUES (2)`)
	testkit.Equal(t, []string{"insert t 1,2", "insert t 2,NULL,5"}, f.changes())
}

func TestTheStreamStopsExactlyAtASnapshot(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	f := a.follow()
	a.exec(`INSERT INTO t VALUES (1, 0)`)
	snapshot := testkit.Must(f.Snapshot(t.Context(), time.Second))
	defer func() { testkit.Check(snapshot.Close()) }()
	a.exec(`INSERT INTO t VALUES (2, 0)`)

	var before []string
	testkit.Check(f.each(snapshot.Position(), func(r *change.Record) { before = append(before, spellKinds(r.After)) }))
	testkit.Equal(t, []string{`integer:"1",integer:"0"`}, before)
	testkit.Equal(t, before, rowsOf(t.Context(), snapshot, "t"))
	testkit.Equal(t, source.Idle, testkit.Must(f.Next(t.Context(), snapshot.Position())).Kind)
	testkit.Equal(t, []string{"insert t 2,0"}, f.changes())
}

func TestALargeTransactionIsNotSplit(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	f := a.follow()
	a.exec(`BEGIN; WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 1000) INSERT INTO t SELECT i, zeroblob(999) FROM n;
		UPDATE t SET n = zeroblob(1001); COMMIT`)
	counts := map[source.EventKind]int{}
	for counts[source.Commit] == 0 {
		counts[testkit.Must(f.Next(t.Context(), nil)).Kind]++
	}
	testkit.Equal(t, map[source.EventKind]int{source.Begin: 1, source.Change: 2000, source.Commit: 1}, counts)
}

func TestPruningStaysBehindTheSlowestExtract(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	fast, slow := a.follow(), testkit.Must(a.open("E2", nil))
	a.exec(`INSERT INTO t VALUES (1, 0)`)
	slow.changes()
	a.exec(`INSERT INTO t VALUES (2, 0), (3, 0)`)
	fast.changes()
	testkit.Check(fast.Acknowledge(t.Context(), fast.position))
	testkit.Equal(t, []string{"1", "2", "3", "4"}, a.column(`SELECT id FROM trailgate_change`))
	testkit.Check(slow.Acknowledge(t.Context(), slow.position))
	testkit.Equal(t, []string{"2", "3", "4"}, a.column(`SELECT id FROM trailgate_change`))
	testkit.Equal(t, []string{"insert t 2,0", "insert t 3,0"}, slow.changes())

	testkit.Check(errors.Join(slow.Acknowledge(t.Context(), slow.position), slow.Close()))
	testkit.Equal(t, []string{"4"}, a.column(`SELECT id FROM trailgate_change`))
	a.exec(`INSERT INTO t VALUES (4, 0)`)
	testkit.Equal(t, []string{"insert t 4,0"}, testkit.Must(a.open("E2", slow.position)).changes())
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
	testkit.Check(os.Rename(newApp(t, oneTable).path, a.path))
	_, err := f.Reconcile(t.Context(), f.memos)
	if code, transient := message.Classify(err); code != message.SQLiteReplaced || !transient {
		t.Fatal(err)
	}
}

func TestRegistrationIsWhereTheFirstStartBegins(t *testing.T) {
	t.Parallel()
	a := newApp(t, oneTable)
	admin := a.admin()
	testkit.Must(admin.AddTrandata(t.Context(), glob("*"), false))
	a.exec(`INSERT INTO t VALUES (1, 0)`)
	testkit.Must(admin.Register(t.Context(), source.Owner{Home: "0123abcd", Group: "E1"}, nil))
	a.exec(`INSERT INTO t VALUES (2, 0)`)
	registered, unregistered := testkit.Must(a.open("E1", nil)), testkit.Must(a.open("E2", nil))
	testkit.Equal(t, nil, slices.Concat(registered.missed(), unregistered.missed()))
	testkit.Equal(t, []string{"insert t 2,0"}, registered.changes())
	testkit.Equal(t, nil, unregistered.changes())
}

func TestATrialLeavesTheDatabaseAsItWas(t *testing.T) {
	t.Parallel()
	// SQLite's own sqlite_sequence comes with AUTOINCREMENT, and cannot be dropped.
	const schema = `SELECT sql FROM sqlite_schema WHERE name <> 'sqlite_sequence' ORDER BY name`
	a := newApp(t, oneTable)
	before, admin := a.column(schema), a.admin()
	testkit.Must(admin.AddTrandata(t.Context(), glob("*"), true))
	testkit.Check(a.follow().Close())
	if _, err := a.db.ExecContext(t.Context(), `ALTER TABLE t DROP COLUMN n`); err == nil {
		t.Fatal("DROP COLUMN works under the triggers, so the manual's limit is out of date")
	}
	testkit.Equal(t, []string{
		"Logging of supplemental redo log data disabled for table main.t, whose triggers are dropped.",
		"The change table stays until DELETE or UNREGISTER of E1.",
	}, testkit.Must(admin.DeleteTrandata(t.Context(), glob("*"))))
	testkit.Must(admin.Unregister(t.Context(), source.Owner{Home: "0123abcd", Group: "E1"}))
	testkit.Equal(t, before, a.column(schema))
	testkit.Equal(t, nil, testkit.Must(admin.Unregister(t.Context(), source.Owner{Home: "0123abcd", Group: "E1"})))
}

func TestBadFilesAreRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	_, err := Driver{}.Login(t.Context(), source.Login{URL: "sqlite:absent.db", Home: home})
	wantFinal(t, err, message.SQLiteUnusable, "give its path")
	testkit.Check(os.WriteFile(home+"/text.db", []byte(strings.Repeat("not a database\n", 20)), 0o600))
	_, err = Driver{}.Login(t.Context(), source.Login{URL: "sqlite://" + home + "/text.db"})
	wantFinal(t, err, message.SQLiteUnusable, "check that it is an SQLite database")
}

func TestARollbackJournalWorksWithAWarning(t *testing.T) {
	t.Parallel()
	a := newApp(t, `PRAGMA journal_mode=DELETE; `+oneTable)
	f := a.follow()
	testkit.Equal(t, 1, len(a.log.Texts(message.SQLiteNotWAL)))
	a.exec(`INSERT INTO t VALUES (1, 0)`)
	snapshot := testkit.Must(f.Snapshot(t.Context(), time.Second))
	testkit.Equal(t, []string{"insert t 1,0"}, f.changes())
	testkit.Check(f.Acknowledge(t.Context(), f.position)) // must not wait for our own snapshot
	testkit.Check(errors.Join(snapshot.Close(), f.Close()))
	testkit.Equal(t, []string{"2"}, a.column(`SELECT id FROM trailgate_change`))
}

// A database that a released version prepared must go on without a reload.
func TestVersion1OfTheStoredTablesStillWorks(t *testing.T) {
	t.Parallel()
	const goldenFile, goldenToken = "testdata/version1.sqlite", "testdata/version1.token"
	a := newApp(t, "")
	if testkit.Updating() {
		old := newApp(t, `PRAGMA page_size = 512; CREATE TABLE t (id INTEGER PRIMARY KEY, n TEXT UNIQUE)`)
		testkit.Check(os.WriteFile(goldenToken, hex.AppendEncode(nil, old.follow().position), 0o600))
		_ = os.Remove(goldenFile)
		old.exec(`INSERT INTO t VALUES (1, 'a'); UPDATE t SET n = 'b'; VACUUM INTO '` + goldenFile + `'`)
	}
	testkit.Check(errors.Join(a.db.Close(), os.WriteFile(a.path, testkit.Must(os.ReadFile(goldenFile)), 0o600)))
	a.connect()
	a.exec(`REPLACE INTO t VALUES (2, 'b')`)
	f := testkit.Must(a.open("E1", testkit.Must(hex.AppendDecode(nil, testkit.Must(os.ReadFile(goldenToken))))))
	f.memos[tableName("t")] = []byte("1 1")
	testkit.Equal(t, nil, f.missed())
	testkit.Equal(t, []string{"insert t 1,a", "update t 1,a 1,b", "delete t 1,b", "insert t 2,b"}, f.changes())
}
