package postgres

import (
	"testing"

	"trailgate/extract/source"
	"trailgate/internal/message"
)

// toasted is a table whose long values lie outside the row, uncompressed.
const toasted = `CREATE TABLE t (id int PRIMARY KEY, n int, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
	INSERT INTO t VALUES (1, 1, repeat('x', 9000));`

func TestColumnsThatAnOldTupleLeavesOutAreAbsentNotNull(t *testing.T) {
	t.Parallel()
	r := capturing(t, "CREATE TABLE t (id int PRIMARY KEY, note text DEFAULT 'default')")
	r.exec("INSERT INTO t VALUES (1, NULL)", "UPDATE t SET note = 'a'", "UPDATE t SET id = 2", "DELETE FROM t")
	r.expect("insert t (1, NULL)", "update t (1, a)", "key update t (1, (absent)) (2, a)", "delete t (2, (absent))")
	equal(t, false, r.definitions["t"].FullImages)
	r.expectLoad("t")
}

func TestIdentityFullTakesTheKeyFromTheIndexWithoutIncludedColumns(t *testing.T) {
	t.Parallel()
	r := capturing(t, "CREATE TABLE t (a int, b int, c int, d int, PRIMARY KEY (c, a) INCLUDE (b)); ALTER TABLE t REPLICA IDENTITY FULL")
	r.exec("INSERT INTO t VALUES (1, 2, 3, NULL)", "UPDATE t SET b = 5", "UPDATE t SET a = 7")
	r.expect("insert t (1, 2, 3, NULL)", "update t (1, 2, 3, NULL) (1, 5, 3, NULL)", "key update t (1, 5, 3, NULL) (7, 5, 3, NULL)")
	equal(t, []int{2, 0}, r.definitions["t"].Key)
	equal(t, true, r.definitions["t"].FullImages)
	r.expectLoad("t", "(7, 5, 3, NULL)")
}

func TestIdentityIndexIsTheKeyAndStaysItWithAllColumns(t *testing.T) {
	t.Parallel()
	r := capturing(t, "CREATE TABLE t (a int NOT NULL, b int NOT NULL, c int); CREATE UNIQUE INDEX i ON t (b, a); ALTER TABLE t REPLICA IDENTITY USING INDEX i")
	r.exec("INSERT INTO t VALUES (1, 2, 3)", "UPDATE t SET b = 4")
	r.expect("insert t (1, 2, 3)", "key update t (1, 2, (absent)) (1, 4, 3)")
	equal(t, []int{1, 0}, r.definitions["t"].Key)
	r.expectLoad("t", "(1, 4, 3)")

	r.said(r.admin().AddTrandata(r.ctx, r.tables, true))
	r.exec("DELETE FROM t")
	r.expect("delete t (1, 4, 3)")
	equal(t, []int{1, 0}, r.definitions["t"].Key)
	equal(t, "", r.reconcile()["t"].Missed)
}

func TestTableWithoutAKeyChangesOneOfTwoEqualRows(t *testing.T) {
	t.Parallel()
	r := capturing(t, "CREATE TABLE t (a int UNIQUE, b text); ALTER TABLE t REPLICA IDENTITY FULL")
	r.exec("INSERT INTO t VALUES (NULL, 'x'), (NULL, 'x')", "UPDATE t SET a = 1 WHERE ctid = '(0,1)'")
	r.expect("insert t (NULL, x)", "insert t (NULL, x)", "update t (NULL, x) (1, x)")
	equal(t, nil, r.definitions["t"].Key)
	r.expectLoad("t", "(NULL, x)", "(1, x)")
}

func TestUnchangedToastIsAbsentAlsoInAKeyUpdate(t *testing.T) {
	t.Parallel()
	r := capturing(t, toasted)
	r.exec("UPDATE t SET n = 2", "UPDATE t SET id = 2")
	r.expect("update t (1, 2, (absent))", "key update t (1, (absent), (absent)) (2, 2, (absent))")
}

func TestUnchangedToastIsFilledFromAWholeOldRow(t *testing.T) {
	t.Parallel()
	r := capturing(t, toasted+"ALTER TABLE t REPLICA IDENTITY FULL")
	r.exec("UPDATE t SET id = 2", "UPDATE t SET body = NULL")
	r.expect("key update t (1, 1, 9000 bytes) (2, 1, 9000 bytes)", "update t (2, 1, 9000 bytes) (2, 1, NULL)")
}

func TestToastedKeyThatDidNotChangeIsNoKeyUpdate(t *testing.T) {
	t.Parallel()
	r := capturing(t, `CREATE TABLE t (id text PRIMARY KEY, n int); ALTER TABLE t ALTER id SET STORAGE EXTERNAL; INSERT INTO t VALUES (repeat('k', 2500), 1)`)
	r.exec("UPDATE t SET n = 2")
	r.expect("update t (2500 bytes, (absent)) (2500 bytes, 2)")
}

func TestOneTruncateNamesSeveralTables(t *testing.T) {
	t.Parallel()
	r := capturing(t, "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY REFERENCES a)")
	r.exec("INSERT INTO a VALUES (1); TRUNCATE a CASCADE; INSERT INTO a VALUES (2)")
	r.expect("insert a (1)", "truncate a", "truncate b", "insert a (2)")
	r.reconcile()
	r.expectLogged(message.PostgresUnlogged)
}

func TestTransactionCarriesItsIDTimeAndOrigin(t *testing.T) {
	t.Parallel()
	r := capturing(t, "CREATE TABLE t (id int PRIMARY KEY)")
	r.db.Exec("SELECT pg_replication_origin_create('" + r.role + "')")
	r.db.Exec(`SELECT pg_replication_origin_session_setup('` + r.role + `'), pg_replication_origin_xact_setup('0/1', '2020-01-02 03:04:05.678+00'); INSERT INTO t VALUES (1)`)
	r.exec("INSERT INTO t VALUES (2)")
	var origins, xids, times []string
	r.must(r.follow(r.head(), nil, func(event *source.Event) {
		if tx := event.Tx; event.Kind == source.Begin {
			origins, xids, times = append(origins, string(tx.Origin)), append(xids, string(tx.XID)), append(times, tx.CommitTime.String())
			equal(t, string(tx.CSN), r.db.Value("SELECT '"+string(tx.CSN)+"'::pg_lsn"))
		}
	}))
	equal(t, []string{r.role, ""}, origins)
	equal(t, r.db.Value("SELECT string_agg(xmin::text, ', ' ORDER BY id) FROM t"), listed(xids))
	equal(t, "2020-01-02 03:04:05.678 +0000 UTC", times[0])
}

func TestGeneratedColumnsAreInBothLoadAndStreamOrInNeither(t *testing.T) {
	t.Parallel()
	r := capturing(t, "CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED, n int); ALTER TABLE t REPLICA IDENTITY FULL")
	r.exec("INSERT INTO t (id, n) VALUES (1, 5)", "UPDATE t SET n = 6")
	r.reconcile()
	if r.source.db.publishesGenerated() {
		r.expect("insert t (1, 2, 5)", "update t (1, 2, 5) (1, 2, 6)")
		r.expectLoad("t", "(1, 2, 6)")
		r.expectLogged(message.PostgresPartialRows)
		return
	}
	r.expect("insert t (1, 5)", "update t (1, 5) (1, 6)")
	r.expectLoad("t", "(1, 6)")
	r.expectLogged(message.PostgresPartialRows, "public.t is captured without its generated columns (twice)")
}

func TestNamesThatNeedQuotingStayData(t *testing.T) {
	t.Parallel()
	const name = `a"; DROP TABLE 'x' --.%s 林`
	r := newRig(t, `CREATE TABLE `+quoteName(name)+` ("Id ""x""" int PRIMARY KEY DEFERRABLE, "select" text)`)
	r.owner.Group = "E$#1"
	r.said(r.admin().AddTrandata(r.ctx, r.tables, false))
	equal(t, nil, r.start()[name].Refusal)
	r.exec("INSERT INTO " + quoteName(name) + " VALUES (1, 'a')")
	r.expect("insert " + name + " (1, a)")
	r.expectLoad(name, "(1, a)")
	equal(t, `Id "x"`, r.definitions[name].Columns[0].Name)
}
