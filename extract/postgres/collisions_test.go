package postgres

import (
	"testing"

	"trailgate/internal/message"
)

const deferrable = `CREATE TABLE t (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, name text); ALTER TABLE t REPLICA IDENTITY FULL;
	INSERT INTO t VALUES (1, 'a'), (2, 'b');`

func TestRowThatLeavesAKeyWhichAnotherHasTakenIsMarked(t *testing.T) {
	t.Parallel()
	r := capturing(t, deferrable)
	r.exec("UPDATE t SET id = 3 - id")
	r.expect("key update t (1, a) (2, a)", "key update t (2, b) (1, b) old key taken")
	r.exec("UPDATE t SET id = id + 1")
	r.expect("key update t (2, a) (3, a)", "key update t (1, b) (2, b)")
	r.exec("INSERT INTO t VALUES (3, 'c'); UPDATE t SET name = 'd' WHERE name = 'c'; UPDATE t SET id = 4 WHERE name = 'a'")
	r.expect("insert t (3, c)", "update t (3, c) (3, d)", "key update t (3, a) (4, a) old key taken")
	r.exec("UPDATE t SET id = 7 WHERE id = 4; UPDATE t SET id = 8 WHERE id = 7; INSERT INTO t VALUES (9); DELETE FROM t WHERE id = 9")
	r.expect("key update t (4, a) (7, a)", "key update t (7, a) (8, a)", "insert t (9, NULL)", "delete t (9, NULL)")
	r.expectLoad("t", "(2, b)", "(3, d)", "(8, a)")
}

func TestCollisionThatNoMarkCanExpressHasTheTableLoadedAgain(t *testing.T) {
	t.Parallel()
	r := capturing(t, deferrable)
	for i, sql := range []string{
		"UPDATE t SET id = 2 WHERE id = 1; UPDATE t SET id = 1 WHERE name = 'a'", // a visits b's key
		"INSERT INTO t VALUES (1, 'c'); DELETE FROM t WHERE name = 'a'",          // a is deleted behind c
		"UPDATE t SET name = 'same' WHERE id = 1; UPDATE t SET name = 'same' WHERE id = 2; UPDATE t SET id = id + 1",
	} {
		r.exec(sql)
		changes := r.changes()
		equal(t, "doubt t", changes[len(changes)-1])
		equal(t, i+1, len(r.log.Texts(message.PostgresKeysCollided)))
		r.expect()
	}
}
