package postgres

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"

	"trailgate/extract/source"
	"trailgate/internal/message"
)

const simple = "CREATE TABLE t (id int PRIMARY KEY);"

func TestResumingAtAnyCommitGivesExactlyTheLaterTransactions(t *testing.T) {
	r := capturing(t, simple)
	// The rows of one COPY share an LSN, and the transaction that writes first commits last.
	_, end := r.hold("INSERT INTO t VALUES (1)")
	r.db.Exec("COPY t FROM PROGRAM 'seq 2 4'")
	r.exec("BEGIN; INSERT INTO t VALUES (9); ROLLBACK", "BEGIN; INSERT INTO t VALUES (5); SAVEPOINT s; INSERT INTO t VALUES (8); ROLLBACK TO s; COMMIT")
	end("INSERT INTO t VALUES (6); COMMIT")
	transactions := [][]string{{"insert t (2)", "insert t (3)", "insert t (4)"}, {"insert t (5)"}, {"insert t (1)", "insert t (6)"}}

	tokens := []source.Token{r.position}
	r.must(r.follow(r.head(), nil, func(event *source.Event) {
		if event.Kind == source.Commit {
			tokens = append(tokens, slices.Clone(event.Token))
		}
	}))
	equal(t, len(transactions)+1, len(tokens))
	for i, token := range tokens {
		r.position = token
		r.must(r.open())
		equal(t, token, r.source.Start())
		r.expect(slices.Concat(transactions[i:]...)...)
	}
}

func TestTransactionThatTheServerSpillsComesWholeAndOnlyIfCommitted(t *testing.T) {
	r := newRig(t, simple)
	r.login.URL += "?logical_decoding_work_mem=64kB"
	r.start()
	_, abort := r.hold("INSERT INTO t SELECT generate_series(-5000, -1)")
	_, commit := r.hold("INSERT INTO t SELECT generate_series(1, 5000)")
	r.expect()
	abort("ROLLBACK")
	commit("COMMIT")
	changes := r.changes()
	equal(t, 5000, len(changes))
	equal(t, "insert t (1)", changes[0])
}

func TestSilentServerIsWaitedFor(t *testing.T) {
	r := capturing(t, simple)
	// The sender needs this catalog for its first change, and can say nothing until it has it.
	_, release := r.hold("LOCK pg_catalog.pg_publication_rel")
	r.exec("INSERT INTO t VALUES (1)")
	for range 15 { // longer than the time between two requests for a reply
		event, err := r.source.Next(r.ctx, nil)
		r.must(err)
		equal(t, source.Idle, event.Kind)
	}
	release("ROLLBACK")
	r.expect("insert t (1)")
}

func TestSlotIsConfirmedNoFurtherThanAcknowledged(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple)
	start := r.position
	r.exec("INSERT INTO t VALUES (1)")
	r.expect("insert t (1)")
	r.close()
	equal(t, lsnOf(start).String(), r.ofSlot("confirmed_flush_lsn"))
}

func TestPositionAdvancesWhileOnlyOtherTablesChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, simple+"CREATE TABLE other (n int)")
	r.tables = only{"t"}
	r.start()
	r.exec("INSERT INTO other SELECT generate_series(1, 10000)")
	written, err := pglogrepl.ParseLSN(r.db.Value("SELECT pg_current_wal_lsn()"))
	r.must(err)
	r.expect()
	r.acknowledge()
	if lsnOf(r.position) < written {
		t.Errorf("the position is %v, short of %v", lsnOf(r.position), written)
	}
	r.must(r.open()) // an acknowledged idle position raises no false alarm
}

func TestHeadCoversACommitThatIsNotYetFlushed(t *testing.T) {
	r := capturing(t, simple)
	for n := range 3 {
		r.exec("SET synchronous_commit = off; INSERT INTO t VALUES (" + strconv.Itoa(n) + ")")
		r.expect("insert t (" + strconv.Itoa(n) + ")")
	}
	r.hold("INSERT INTO t VALUES (9)") // its record lies unflushed at the head
	r.expect()
}

func TestQuietStreamKeepsReturningIdleUntilCancelled(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple)
	ctx, cancel := context.WithCancel(r.ctx)
	for range 3 {
		event, err := r.source.Next(ctx, nil)
		r.must(err)
		equal(t, source.Idle, event.Kind)
	}
	cancel()
	if _, err := r.source.Next(ctx, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestSlotThatCannotServeThePositionIsAGapAndIsNotMadeAnew(t *testing.T) {
	t.Parallel()
	for why, damage := range map[string]func(*rig){
		"is gone": func(r *rig) { r.said(r.admin().Unregister(r.ctx, r.owner)) },
		"made anew": func(r *rig) {
			r.said(r.admin().Unregister(r.ctx, r.owner))
			r.said(r.admin().Register(r.ctx, r.owner, r.tables))
		},
		"read by someone else": func(r *rig) { r.exec("SELECT pg_replication_slot_advance('" + r.slot + "', pg_current_wal_lsn())") },
		"has been dropped":     func(r *rig) { r.exec("DROP PUBLICATION " + r.slot) },
		"belongs to database":  func(r *rig) { r.login.URL = r.db.Server.URL("postgres") },
		"another cluster":      func(r *rig) { r.position[1]++ },
		"as after a restore":   func(r *rig) { r.position[tokenSize-8]++ },
		"does not descend":     func(r *rig) { r.position[tokenSize-9]++ },
	} {
		t.Run(why, func(t *testing.T) {
			r := capturing(t, simple)
			r.close()
			r.await("the slot is free", func() bool { return r.ofSlot("active") == "f" })
			r.exec("INSERT INTO t VALUES (1)")
			damage(r)
			for range 2 {
				isFinal(t, r.open(), message.PostgresGap, why, "UNREGISTER EXTRACT EXT", "INITIALLOAD")
			}
		})
	}
}

func TestPublicationDroppedUnderARunningExtractIsFinal(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple)
	r.exec("DROP PUBLICATION "+r.slot, "INSERT INTO t VALUES (1)")
	_, err := r.source.Reconcile(r.ctx, r.memos)
	isFinal(t, err, message.PostgresGap, "publication "+r.slot+" has been dropped")

	// With the slot now older than the publication, one release fails and another skips.
	r.exec("CREATE PUBLICATION " + r.slot + " FOR TABLE t")
	if err := r.follow(r.head(), nil, func(*source.Event) {}); err != nil {
		isFinal(t, err, message.PostgresGap, "does not exist")
		return
	}
	contains(t, r.reconcile()["t"].Missed, "out of publication")
}

func TestSlotStillHeldByTheOldSenderIsRetried(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple)
	old := r.source
	r.source = nil
	opened := make(chan error)
	go func() { opened <- r.open() }()
	r.await("the server has refused the slot", func() bool {
		return strings.Contains(r.db.Server.Log(), `slot "`+r.slot+`" is active`)
	})
	r.must(old.Close())
	if err := <-opened; err != nil { // a loaded machine may use up the patience
		isTransient(t, err, message.PostgresBusy, "is active")
		r.must(r.open())
	}
	r.exec("INSERT INTO t VALUES (1)")
	r.expect("insert t (1)")
}

func TestStreamOutlivesTheSenderTimeoutWhileNobodyReads(t *testing.T) {
	t.Parallel()
	const timeout = 4 * time.Second
	r := newRig(t, "CREATE TABLE t (id int PRIMARY KEY, body text)")
	r.db.Exec("ALTER ROLE " + r.role + " SET wal_sender_timeout = '" + timeout.String() + "'")
	r.start()
	r.exec("INSERT INTO t SELECT n, repeat('x', 1001) FROM generate_series(1, 20000) n") // more than the sockets hold
	since := r.db.Value("SELECT now() + interval '" + (timeout + time.Second).String() + "'")
	r.await("a status has come after the timeout", func() bool {
		return r.ofSlot("(SELECT reply_time > '"+since+"' FROM pg_stat_replication WHERE pid = active_pid)") == "t"
	})
	equal(t, 20000, len(r.changes()))
}

func TestLostConnectionsAreTransient(t *testing.T) {
	t.Parallel()
	r := capturing(t, simple)
	s := r.snapshot()
	plan := r.plan(s, "t")
	r.exec("INSERT INTO t VALUES (1)")
	r.expect("insert t (1)")
	r.db.Exec("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = '" + r.role + "'")
	isTransient(t, r.untilFailure(), message.PostgresUnreachable)
	for range 2 { // the second time, each connection is known to be dead or is new
		_, err := r.source.Reconcile(r.ctx, r.memos)
		isTransient(t, err, message.PostgresUnreachable)
		_, err = r.read(plan)
		isTransient(t, err, message.PostgresUnreachable)
	}
	r.exec("INSERT INTO t VALUES (2)")
	r.start()
	r.expect("insert t (2)")
}

// untilFailure reads and acknowledges as the extract does, until the stream ends.
func (r *rig) untilFailure() error {
	for {
		event, err := r.source.Next(r.ctx, nil)
		if err == nil && (event.Kind == source.Commit || event.Kind == source.Idle) {
			r.position = slices.Clone(event.Token)
			err = r.source.Acknowledge(r.ctx, r.position)
		}
		if err != nil {
			return err
		}
	}
}

func TestLogHeldByAnOpenTransactionIsReportedOnce(t *testing.T) {
	r := capturing(t, simple)
	r.source.limits.heldLog = 1 << 20
	pid, _ := r.hold("INSERT INTO t VALUES (0)")
	r.exec("INSERT INTO t SELECT generate_series(1, 20000)")
	r.changes()
	r.acknowledge()
	r.reconcile()
	r.reconcile()
	r.expectLogged(message.PostgresLogHeld, "of process "+strconv.Itoa(int(pid)))
}

func TestTokensKeepTheirEncoding(t *testing.T) {
	want := position{system: 0x0102030405060708, timeline: 9, lsn: 0xA_0000_BCDE}
	token := source.Token("\x01\x01\x02\x03\x04\x05\x06\x07\x08\x00\x00\x00\x09\x00\x00\x00\x0a\x00\x00\xbc\xde")
	equal(t, token, want.appendToken(nil))
	if got, err := parseToken(token); got != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	equal(t, "LSN A/BCDE", new(capture).Describe(token).Position)
	equal(t, "A/BCDE", string(appendLSN(nil, want.lsn)))
	_, err := parseToken(token[1:])
	isFinal(t, err, message.PostgresGap, "check SOURCEDB")
}
