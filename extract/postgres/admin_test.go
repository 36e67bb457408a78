package postgres

import (
	"os/exec"
	"regexp"
	"testing"

	"trailgate/dirdat/change"
	"trailgate/internal/message"
)

const everyIdentity = simple + `CREATE TABLE keyless (id int);
	CREATE TABLE nothing (id int PRIMARY KEY); ALTER TABLE nothing REPLICA IDENTITY NOTHING;
	CREATE TABLE whole (id int); ALTER TABLE whole REPLICA IDENTITY FULL;
	CREATE TABLE indexed (id int NOT NULL); CREATE UNIQUE INDEX "it's ""ours""" ON indexed (id); ALTER TABLE indexed REPLICA IDENTITY USING INDEX "it's ""ours""";
	CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF parted DEFAULT; COMMENT ON TABLE t IS 'theirs';`

// randomKey matches the lines that differ between two dumps of one database.
var randomKey = regexp.MustCompile(`(?m)^\\(un)?restrict .*$`)

func (r *rig) dump() string {
	r.Helper()
	output, err := exec.CommandContext(r.ctx, r.db.Server.Program("pg_dump"), r.db.URL).Output()
	r.must(err)
	return randomKey.ReplaceAllString(string(output), "")
}

func TestTrialLeavesTheDatabaseExactlyAsItWas(t *testing.T) {
	t.Parallel()
	r := newRig(t, everyIdentity)
	before := r.dump()
	admin := r.admin()
	equal(t, r.role+"@"+r.db.Name, admin.Name())
	for _, allColumns := range []bool{false, true, true, false} {
		r.said(admin.AddTrandata(r.ctx, r.tables, allColumns))
	}
	equal(t, "f", r.db.Value("SELECT string_agg(DISTINCT relreplident::text, '') FROM pg_class WHERE relkind IN ('r', 'p') AND relnamespace = 'public'::regnamespace"))
	contains(t, r.said(admin.Register(r.ctx, r.owner, r.tables)), "Created publication "+r.slot+" with 6 tables.\nCreated replication slot "+r.slot)
	contains(t, r.said(admin.Register(r.ctx, r.owner, r.tables)), "already registered")
	r.exec("CREATE TABLE passing (id int PRIMARY KEY)")
	r.said(admin.AddTrandata(r.ctx, only{"passing"}, false))
	r.start()
	r.exec("DROP TABLE passing")
	r.close()

	admin = r.admin() // nothing is remembered outside the database
	equal(t, "Dropped replication slot "+r.slot+".\nDropped publication "+r.slot+".", r.said(admin.Unregister(r.ctx, r.owner)))
	contains(t, r.said(admin.Unregister(r.ctx, r.owner)), "is not registered")
	contains(t, r.said(admin.DeleteTrandata(r.ctx, r.tables)), "public.nothing: put back REPLICA IDENTITY NOTHING.", "public.whole has no replica identity from ADD TRANDATA")
	r.said(admin.DeleteTrandata(r.ctx, r.tables))
	equal(t, before, r.dump())
	equal(t, "0", r.ofSlot("count(*)"))
}

func TestTrandataSaysWhatIsLoggedAndChangesOnlyWhatItMust(t *testing.T) {
	t.Parallel()
	r := newRig(t, everyIdentity)
	admin, two := r.admin(), only{"keyless", "t"}
	names, err := admin.Tables(r.ctx, two)
	r.must(err)
	equal(t, []change.TableName{public("keyless"), public("t")}, names)
	contains(t, r.said(admin.InfoTrandata(r.ctx, two)), "disabled for table public.keyless", "enabled for table public.t: the key (id).")
	equal(t, `Logging of supplemental redo data enabled for table public.keyless: set REPLICA IDENTITY FULL.
Logging of supplemental redo log data is already enabled for table public.t: the key (id).`, r.said(admin.AddTrandata(r.ctx, two, false)))

	// A shell outlives its connection.
	r.db.Exec("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = '" + r.role + "'")
	contains(t, r.said(admin.InfoTrandata(r.ctx, two)), "enabled for table public.keyless: all columns.")
}

func TestDeleteTrandataFollowsARenameAndRespectsALaterChoice(t *testing.T) {
	t.Parallel()
	r := newRig(t, everyIdentity)
	admin := r.admin()
	r.said(admin.AddTrandata(r.ctx, r.tables, true))
	r.exec(`ALTER TABLE keyless RENAME TO renamed; ALTER TABLE t REPLICA IDENTITY NOTHING; DROP INDEX "it's ""ours"""`)
	r.said(admin.DeleteTrandata(r.ctx, r.tables))
	equal(t, [][]string{{"indexed", "d"}, {"renamed", "d"}, {"t", "n"}},
		r.db.Exec("SELECT relname, relreplident FROM pg_class WHERE relname IN ('indexed', 'renamed', 't') ORDER BY 1"))
	equal(t, "0", r.db.Value("SELECT count(*) FROM pg_publication"))
}

func TestTrandataNeverMakesUpdatesFailUnderAnyPublication(t *testing.T) {
	t.Parallel()
	r := newRig(t, "CREATE TABLE listed (id int PRIMARY KEY, n int); CREATE TABLE filtered (id int PRIMARY KEY, n int); CREATE TABLE keyless (n int)")
	admin := r.admin()
	r.exec("CREATE PUBLICATION theirs FOR TABLE listed (id)")
	sentences, err := admin.AddTrandata(r.ctx, r.tables, true)
	isFinal(t, err, message.PostgresTableUnfit, "public.listed is left as it was", "Column list")
	equal(t, 2, len(sentences))

	r.exec("ALTER PUBLICATION theirs ADD TABLE filtered WHERE (n > 0)")
	r.said(admin.Register(r.ctx, r.owner, r.tables))
	_, err = admin.DeleteTrandata(r.ctx, r.tables)
	isFinal(t, err, message.PostgresTableUnfit, "public.filtered is left as it was", "public.keyless is left as it was", "UNREGISTER EXTRACT")
	r.exec("UPDATE listed SET n = 1; UPDATE filtered SET n = 1; UPDATE keyless SET n = 1")
}

func TestRegisterWithoutAParameterFilePublishesWhatTrandataPrepared(t *testing.T) {
	t.Parallel()
	r := newRig(t, everyIdentity)
	admin := r.admin()
	r.said(admin.AddTrandata(r.ctx, only{"t", "keyless", "parted"}, false))
	r.said(admin.Register(r.ctx, r.owner, nil))
	equal(t, "keyless parted t", r.published())
	r.exec("INSERT INTO t VALUES (1)")
	r.tables = only{"t"}
	equal(t, "", r.start()["t"].Missed)
	r.expect("insert t (1)")
}

func TestExtractThatWasNeverRegisteredRegistersItselfAndSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t, simple+"CREATE TABLE keyless (id int)")
	equal(t, "", r.start()["t"].Missed)
	r.expectLogged(message.PostgresChanged, "registers now")
	contains(t, r.log.Texts(message.PostgresChanged)[0], "with 1 table.", "public.keyless is not published yet")

	_, err := r.admin().Unregister(r.ctx, r.owner)
	isTransient(t, err, message.PostgresBusy, "STOP EXTRACT EXT")
	equal(t, "t", r.published())
}
