package postgres

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"
)

// ADD TRANDATA keeps its records in publications that publish nothing: one for each role
// and former replica identity, which its comment names. Unlike rows in a table of ours,
// their members follow a rename, a drop and pg_dump, and never reach the subscribers of a
// publication FOR ALL TABLES.
const (
	recordPrefix  = "trailgate_trandata_"
	recordComment = "Trailgate's ADD TRANDATA found these tables with replica identity "
	// A group named TRANDATA has a publication with the same prefix, but that one publishes.
	isRecord = `starts_with(p.pubname, '` + recordPrefix + `') AND NOT p.pubinsert`
)

// A formerIdentity is a replica identity in the words of ALTER TABLE, with an index's name unquoted.
type formerIdentity string

const (
	formerDefault formerIdentity = "DEFAULT"
	formerNothing formerIdentity = "NOTHING"
	usingIndex                   = "USING INDEX "
	// leftAlone is recorded for a table that needed no change.
	leftAlone formerIdentity = "sufficient"
)

func (f formerIdentity) index() (name string, ok bool) {
	return strings.CutPrefix(string(f), usingIndex)
}

// A trandataRecord says that ADD TRANDATA has prepared a table or a partition.
type trandataRecord struct {
	table       oid
	publication string
	former      formerIdentity
}

type trandataRecords map[oid]*trandataRecord

func (db *session) trandataRecords(ctx context.Context) (trandataRecords, error) {
	all, err := collect(ctx, db, func(r *trandataRecord) []any { return []any{&r.table, &r.publication, &r.former} }, `
		SELECT prrelid, pubname, coalesce(substr(obj_description(p.oid, 'pg_publication'), $1), '')
		FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid WHERE `+isRecord, len(recordComment)+1)
	records := trandataRecords{}
	for i := range all {
		records[all[i].table] = &all[i]
	}
	return records, err
}

// record notes what t was like, in place of any earlier record.
func (db *session) record(ctx context.Context, t *table, former formerIdentity, earlier *trandataRecord) error {
	name := fmt.Sprintf("%s%08x", recordPrefix, crc32.ChecksumIEEE([]byte(db.role+"\x00"+string(former))))
	var exists bool
	if err := db.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_publication WHERE pubname = $1)", name).Scan(&exists); err != nil {
		return err
	}
	var statements []string
	if earlier != nil {
		statements = append(statements, dropFromPublication(earlier.publication, t.name))
	}
	if !exists {
		statements = append(statements, "CREATE PUBLICATION "+name+" WITH (publish = '')", "COMMENT ON PUBLICATION "+name+" IS "+quoteText(recordComment+string(former)))
	}
	return db.exec(ctx, append(statements, "ALTER PUBLICATION "+name+" ADD TABLE ONLY "+quoteTable(t.name))...)
}

// dropEmptyRecords also clears up after tables that have been dropped.
func (db *session) dropEmptyRecords(ctx context.Context) error {
	statements, err := collect(ctx, db, func(sql *string) []any { return []any{sql} }, `
		SELECT format('DROP PUBLICATION IF EXISTS %I', pubname) FROM pg_publication p
		WHERE `+isRecord+` AND pg_has_role(pubowner, 'USAGE') AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid)`)
	if err != nil || len(statements) == 0 {
		return err
	}
	return db.exec(ctx, statements...)
}
