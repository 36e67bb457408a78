package postgres

import (
	"maps"
	"slices"
	"testing"

	"trailgate/internal/message"
)

func TestTablesOfTheRegistrationHaveMissedNothingAndLaterOnesHave(t *testing.T) {
	t.Parallel()
	r := newRig(t, simple)
	r.said(r.admin().Register(r.ctx, r.owner, r.tables))
	r.exec("INSERT INTO t VALUES (1)", "CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
	for range 2 { // a first start that failed leaves no memos
		r.position = nil
		clear(r.memos)
		found := r.start()
		equal(t, "", found["t"].Missed)
		contains(t, found["later"].Missed, "only now begun")
	}
	r.exec("INSERT INTO later VALUES (2)")
	r.expect("insert t (1)", "insert later (2)")
	r.expectLoad("later", "(1)", "(2)")

	memos := maps.Clone(r.memos)
	r.db.Exec("VACUUM (ANALYZE, FREEZE)")
	equal(t, "", r.start()["later"].Missed)
	equal(t, memos, r.memos)
}

func TestTableThatLeftThePublicationUnseenIsPublishedAndLoadedAgain(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple)
	alter := "ALTER PUBLICATION " + r.slot
	for _, c := range []struct{ sql, missed string }{
		{"DROP TABLE t;" + simple, "another table has taken its name"},
		{"CREATE TABLE u (LIKE t INCLUDING ALL); ALTER TABLE t RENAME TO old; ALTER TABLE u RENAME TO t", "another table has taken its name"},
		{alter + " DROP TABLE t", "out of publication"},
		{alter + " DROP TABLE t;" + alter + " ADD TABLE t", "out of publication"},
		{alter + " SET TABLE t WHERE (id > 5)", "out of publication"},
		{alter + " SET (publish = 'insert')", "was altered"},
		{alter + " SET (publish = 'insert');" + alter + " SET (publish = 'insert, update, delete, truncate')", "was altered"},
	} {
		r.exec(c.sql)
		contains(t, r.reconcile()["t"].Missed, c.missed)
		equal(t, "", r.reconcile()["t"].Missed)
		r.exec("INSERT INTO t VALUES (1)", "DELETE FROM t")
		r.expect("insert t (1)", "delete t (1)")
	}
}

func TestRemovedTableLeavesThePublication(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple+"CREATE TABLE gone (id int PRIMARY KEY); CREATE TABLE removed (id int PRIMARY KEY)")
	r.exec("ALTER TABLE gone REPLICA IDENTITY FULL; INSERT INTO gone VALUES (1); UPDATE gone SET id = 2; DROP TABLE gone")
	r.tables = except{"removed"}
	equal(t, []string{"t"}, slices.Collect(maps.Keys(r.start())))
	equal(t, "t", r.published())
	r.exec("INSERT INTO removed VALUES (1)")
	r.expect("insert gone (1)", "key update gone (1) (2)")

	r.tables = except{}
	contains(t, r.start()["removed"].Missed, "out of publication")
}

func TestTableIsNeverPublishedSoThatItsUpdatesFail(t *testing.T) {
	t.Parallel()
	r := newRig(t, `CREATE TABLE keyless (id int); CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE);
		CREATE TABLE nothing (id int PRIMARY KEY); ALTER TABLE nothing REPLICA IDENTITY NOTHING;
		CREATE TABLE unindexed (id int NOT NULL); CREATE UNIQUE INDEX i ON unindexed (id); ALTER TABLE unindexed REPLICA IDENTITY USING INDEX i; DROP INDEX i;
		CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF parted DEFAULT; ALTER TABLE part REPLICA IDENTITY NOTHING`)
	reasons := map[string]string{
		"keyless": "no primary key", "deferred": "deferrable", "nothing": "NOTHING", "unindexed": "its index is gone", "parted": "public.part has no replica identity",
	}
	found := r.start()
	for name, reason := range reasons {
		isFinal(t, found[name].Refusal, message.PostgresTableUnfit, reason, "ADD TRANDATA public."+name)
		r.exec("INSERT INTO " + name + " VALUES (1); UPDATE " + name + " SET id = 2; DELETE FROM " + name)
	}
	equal(t, "", r.published())

	r.said(r.admin().AddTrandata(r.ctx, r.tables, false))
	found = r.reconcile()
	for name := range reasons {
		equal(t, nil, found[name].Refusal)
		contains(t, found[name].Missed, "only now begun")
		r.exec("INSERT INTO " + name + " VALUES (1); DELETE FROM " + name)
		r.expect("insert "+name+" (1)", "delete "+name+" (1)")
	}
}

func TestTableThatLosesItsKeyIsWithdrawn(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple)
	r.exec("ALTER TABLE t DROP CONSTRAINT t_pkey")
	isFinal(t, r.reconcile()["t"].Refusal, message.PostgresTableUnfit, "no primary key")
	r.exec("UPDATE t SET id = 1", "ALTER TABLE t ADD PRIMARY KEY (id)")
	contains(t, r.reconcile()["t"].Missed, "only now begun")
}

func TestTablesWithoutChangesInTheLogAreRefusedOrNotListed(t *testing.T) {
	t.Parallel()
	r := newRig(t, `CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY); CREATE TABLE hollow (); CREATE SEQUENCE s;
		CREATE VIEW v AS SELECT 1; CREATE MATERIALIZED VIEW m AS SELECT 1`)
	found := r.start()
	equal(t, []string{"hollow", "scratch"}, slices.Sorted(maps.Keys(found)))
	isFinal(t, found["scratch"].Refusal, message.PostgresTableUnfit, "SET LOGGED", "TABLEEXCLUDE public.scratch")
	isFinal(t, found["hollow"].Refusal, message.PostgresTableUnfit, "no columns")
}

func TestGeneratedKeyIsCapturedWithoutBreakingUpdates(t *testing.T) {
	t.Parallel()
	r := newRig(t, "CREATE TABLE t (n int, id int GENERATED ALWAYS AS (n * 2) STORED PRIMARY KEY); INSERT INTO t VALUES (1)")
	r.said(r.admin().AddTrandata(r.ctx, r.tables, false))
	r.start()
	r.exec("UPDATE t SET n = 2")
	if r.source.db.publishesGenerated() {
		r.expect("key update t ((absent), 2) (2, 4)")
	} else {
		r.expect("update t (1) (2)")
	}
}

func TestVirtualColumnIsNeverPublishedUnderIdentityFull(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple)
	if !r.source.db.publishesGenerated() {
		t.Skip("needs PostgreSQL 18")
	}
	r.exec("ALTER TABLE t ADD twice int GENERATED ALWAYS AS (id * 2) VIRTUAL; INSERT INTO t VALUES (1)")
	r.expect("insert t (1)")
	r.expectLoad("t", "(1)")
	_, err := r.admin().AddTrandata(r.ctx, r.tables, true)
	isFinal(t, err, message.PostgresTableUnfit, "virtual generated column twice")
	r.exec("ALTER TABLE t REPLICA IDENTITY FULL")
	isFinal(t, r.reconcile()["t"].Refusal, message.PostgresTableUnfit, "virtual generated column twice")
	r.exec("UPDATE t SET id = 2")
}

func TestTableOfAnotherOwnerIsRefusedWithTheGrant(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple)
	r.db.Exec("CREATE TABLE theirs (id int PRIMARY KEY)")
	isFinal(t, r.reconcile()["theirs"].Refusal, message.PostgresGrantMissing, "public.theirs", "a member of the role that owns the table")
	_, err := r.admin().AddTrandata(r.ctx, only{"theirs"}, true)
	isFinal(t, err, message.PostgresGrantMissing, "a member of the role that owns the table")
}

func TestLockedTableHoldsUpNeitherCaptureNorTheApplication(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple)
	r.exec("CREATE TABLE busy (id int PRIMARY KEY)")
	_, end := r.hold("LOCK busy IN SHARE MODE") // takes no transaction ID
	isTransient(t, r.reconcile()["busy"].Refusal, message.PostgresBusy, "locked by another session")
	_, err := r.admin().AddTrandata(r.ctx, only{"busy"}, true)
	isTransient(t, err, message.PostgresBusy, "locked by another session")
	end("COMMIT")
	contains(t, r.reconcile()["busy"].Missed, "only now begun")
}

func TestTablePublishedUnderAnOpenTransactionLosesNothing(t *testing.T) {
	for name, stale := range map[string]bool{"server with the fix": false, "server without": true} {
		t.Run(name, func(t *testing.T) {
			r := capturing(t, simple)
			r.source.limits.staleMembership = r.source.limits.staleMembership || stale
			r.exec("CREATE TABLE later (id int PRIMARY KEY)")
			_, end := r.hold("INSERT INTO later VALUES (1)")
			r.reconcile()
			end("INSERT INTO later VALUES (2); COMMIT")
			s := r.snapshot()
			r.exec("INSERT INTO later VALUES (3)")
			r.changesUpTo(s.Position(), s.Position())
			rows, err := r.read(r.plan(s, "later"))
			r.must(err)
			equal(t, []string{"(1)", "(2)"}, rows)
			sender := r.ofSlot("active_pid")
			r.expect("insert later (3)")
			equal(t, r.source.limits.staleMembership, sender != r.ofSlot("active_pid"))
		})
	}
}

func TestInheritanceKeepsParentAndChildApart(t *testing.T) {
	t.Parallel()
	r := newRig(t, simple+"CREATE TABLE child () INHERITS (t)")
	r.tables = only{"t"}
	r.start()
	r.exec("INSERT INTO t VALUES (1); INSERT INTO child VALUES (2); UPDATE t SET id = id + 10")
	r.expect("insert t (1)", "key update t (1) (11)")
	r.expectLoad("t", "(11)")
}
