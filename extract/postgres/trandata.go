package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// logged says what the log holds of an old row.
func (t *table) logged() string {
	if t.logsWholeRows() {
		return "all columns"
	}
	return "the key (" + listed(t.key.names) + ")"
}

// addTrandata changes a table, its partitions and the record of that in one transaction.
func (db *session) addTrandata(ctx context.Context, t *table, records trandataRecords, allColumns bool) (string, error) {
	if err := t.beyondTrandata(); err != nil {
		return "", err
	}
	toChange := slices.DeleteFunc(t.family(), func(member *table) bool {
		return member.identity == identityFull || !allColumns && member.namesRows()
	})
	if len(toChange) > 0 || t.identity == identityFull {
		if err := db.unfitForWholeRows(t); err != nil {
			return "", err
		}
	}
	err := pgx.BeginFunc(ctx, db.conn, func(pgx.Tx) error {
		if records[t.oid] == nil && !slices.Contains(toChange, t) {
			if err := db.record(ctx, t, leftAlone, nil); err != nil {
				return err
			}
		}
		for _, member := range toChange {
			if err := db.logWholeRows(ctx, member, records[member.oid]); err != nil {
				return err
			}
		}
		if len(toChange) == 0 {
			return nil
		}
		return db.checkWritable(ctx, t.leaves())
	})
	if len(toChange) == 0 {
		return fmt.Sprintf("Logging of supplemental redo log data is already enabled for table %v: %s.", t.name, t.logged()), err
	}
	return fmt.Sprintf("Logging of supplemental redo data enabled for table %v: set REPLICA IDENTITY FULL%s.", t.name, onPartitions(t, toChange)), err
}

func onPartitions(t *table, changed []*table) string {
	switch {
	case !slices.Contains(changed, t):
		return " on " + counted(len(changed), "partition")
	case len(changed) > 1:
		return " on it and " + counted(len(changed)-1, "partition")
	default:
		return ""
	}
}

func (db *session) logWholeRows(ctx context.Context, t *table, earlier *trandataRecord) error {
	former := formerDefault
	switch t.identity {
	case identityNothing:
		former = formerNothing
	case identityIndex:
		// An identity whose index is gone behaves as NOTHING.
		err := db.conn.QueryRow(ctx, `SELECT coalesce((SELECT $2 || relname FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = $1 AND indisreplident), $3)`,
			t.oid, usingIndex, string(formerNothing)).Scan(&former)
		if err != nil {
			return err
		}
	default:
	}
	if err := db.exec(ctx, setIdentity(t, "FULL")); err != nil {
		return err
	}
	return db.record(ctx, t, former, earlier)
}

func setIdentity(t *table, clause string) string {
	return "ALTER TABLE ONLY " + quoteTable(t.name) + " REPLICA IDENTITY " + clause
}

func (db *session) deleteTrandata(ctx context.Context, t *table, records trandataRecords) (string, error) {
	var (
		restored []*table
		clauses  []string
	)
	err := pgx.BeginFunc(ctx, db.conn, func(pgx.Tx) error {
		for _, member := range t.family() {
			record := records[member.oid]
			if record == nil {
				continue
			}
			clause, err := db.restoration(ctx, member, record.former)
			if err != nil {
				return err
			}
			statements := []string{dropFromPublication(record.publication, member.name)}
			if clause != "" {
				statements, restored, clauses = append(statements, setIdentity(member, clause)), append(restored, member), append(clauses, clause)
			}
			if err := db.exec(ctx, statements...); err != nil {
				return err
			}
		}
		if len(restored) == 0 {
			return nil
		}
		return db.checkWritable(ctx, t.leaves())
	})
	if len(restored) == 0 {
		return fmt.Sprintf("Table %v has no replica identity from ADD TRANDATA to put back.", t.name), err
	}
	slices.Sort(clauses)
	return fmt.Sprintf("Logging of supplemental redo log data disabled for table %v: put back REPLICA IDENTITY %s%s.",
		t.name, listed(slices.Compact(clauses)), onPartitions(t, restored)), err
}

// restoration returns the clause that puts an identity back, or nothing if there is none to
// put back: we set none, or someone has set another since.
func (db *session) restoration(ctx context.Context, t *table, former formerIdentity) (string, error) {
	index, byIndex := former.index()
	switch {
	case t.identity != identityFull:
		return "", nil
	case former == formerDefault, former == formerNothing:
		return string(former), nil
	case !byIndex:
		return "", nil
	}
	var exists bool
	err := db.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = $1 AND relname = $2)", t.oid, index).Scan(&exists)
	if !exists {
		return string(formerDefault), err
	}
	return usingIndex + quoteName(index), err
}
