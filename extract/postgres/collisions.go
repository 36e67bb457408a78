package postgres

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"trailgate/dirdat/change"
	"trailgate/extract/postgres/pgoutput"
	"trailgate/extract/source"
	"trailgate/internal/message"
)

// These bound the memory for one transaction, at some 40 MB.
const (
	maxArrivals = 1 << 19
	maxVacated  = 1000
)

// collisions follows the rows of tables with a deferrable key through one transaction, in
// which two rows may hold one key for a while. The log has no row identifiers, so rows
// are told apart by their whole images, which such a table always logs.
//
// A target that goes by key shows the row that last arrived at a key. When another row
// moves off that key, the record is marked OldKeyTaken. When the last arrival itself leaves,
// or one that looks the same, the log cannot tell whether a row stays behind: the table
// is asked at the commit, and loaded again if one may have.
type collisions struct {
	seed     maphash.Seed
	arrivals map[uint64]arrival
	vacated  map[uint64]vacancy
	// overflowed says that not every arrival was noted.
	overflowed bool
	// doubted holds the tables whose rows could not be told apart.
	doubted map[oid]change.TableName
	key     []byte
}

// An arrival is the row that last took a key.
type arrival struct {
	image uint64
	// others is how many more rows may hold the key.
	others int
}

// A vacancy is a key that its last arrival has left.
type vacancy struct {
	relation *relation
	// condition finds the key in SQL.
	condition string
}

func newCollisions() collisions {
	return collisions{seed: maphash.MakeSeed(), arrivals: map[uint64]arrival{}, vacated: map[uint64]vacancy{}, doubted: map[oid]change.TableName{}}
}

func (cs *collisions) follow(r *relation, m *pgoutput.Message, record *change.Record) {
	switch record.Op {
	case change.Insert:
		cs.arrive(r, m.New, record.After)
	case change.Delete:
		cs.leave(r, m.Old, record)
	case change.KeyUpdate:
		cs.leave(r, m.Old, record)
		cs.arrive(r, m.New, record.After)
	default:
		key := cs.hashKey(r, m.New)
		if last, contested := cs.arrivals[key]; contested {
			last.image = maphash.Bytes(cs.seed, record.After)
			cs.arrivals[key] = last
		}
	}
}

func (cs *collisions) arrive(r *relation, tuple []pgoutput.Field, image change.Row) {
	key := cs.hashKey(r, tuple)
	last, contested := cs.arrivals[key]
	if !contested && len(cs.arrivals) >= maxArrivals {
		cs.overflowed = true
		return
	}
	cs.arrivals[key] = arrival{image: maphash.Bytes(cs.seed, image), others: last.others + 1}
}

func (cs *collisions) leave(r *relation, tuple []pgoutput.Field, record *change.Record) {
	key := cs.hashKey(r, tuple)
	last, contested := cs.arrivals[key]
	switch another := last.image != maphash.Bytes(cs.seed, record.Before); {
	case !contested:
		if cs.overflowed {
			cs.doubted[r.oid] = r.name
		}
	case another && record.Op == change.Delete:
		cs.doubted[r.oid] = r.name // targets take a delete at its word
	case another:
		record.Flags |= change.OldKeyTaken
		last.others--
		if cs.arrivals[key] = last; last.others == 0 {
			delete(cs.arrivals, key)
		}
	case len(cs.vacated) >= maxVacated:
		cs.doubted[r.oid] = r.name
	default:
		delete(cs.arrivals, key)
		cs.vacated[key] = vacancy{relation: r, condition: keyCondition(r.definition, tuple)}
	}
}

func (cs *collisions) hashKey(r *relation, tuple []pgoutput.Field) uint64 {
	cs.key = binary.BigEndian.AppendUint32(cs.key[:0], r.oid)
	for _, i := range r.definition.Key {
		cs.key = append(append(cs.key, tuple[i].Text...), 0)
	}
	return maphash.Bytes(cs.seed, cs.key)
}

func keyCondition(t *change.Table, tuple []pgoutput.Field) string {
	terms := make([]string, len(t.Key))
	for n, i := range t.Key {
		terms[n] = quoteName(t.Columns[i].Name) + " = " + quoteText(string(tuple[i].Text))
	}
	return strings.Join(terms, " AND ")
}

// settleCollisions ends a transaction, and has each table loaded again that a target
// which goes by key may now have wrong.
func (c *capture) settleCollisions(ctx context.Context) error {
	cs := &c.collisions
	if len(cs.arrivals) == 0 && len(cs.vacated) == 0 && len(cs.doubted) == 0 {
		return nil
	}
	conditions := map[*relation][]string{}
	for key, v := range cs.vacated {
		// A row that has arrived since is the one that targets show, and the only one left.
		if _, retaken := cs.arrivals[key]; !retaken {
			conditions[v.relation] = append(conditions[v.relation], v.condition)
		}
	}
	for r, keys := range conditions {
		if err := c.withCatalog(ctx, func(ctx context.Context) error { return c.doubtIfHeld(ctx, r, keys) }); err != nil {
			return err
		}
	}
	for _, table := range slices.Sorted(maps.Keys(cs.doubted)) {
		c.event.Doubts = append(c.event.Doubts, source.Doubt{Table: cs.doubted[table], Why: "rows that shared a deferrable key could not be told apart"})
		c.log.Warnf(message.PostgresKeysCollided,
			"Rows of %v may have shared a deferrable key in the transaction at LSN %v, and the log does not tell them apart, so the table is loaded again.",
			cs.doubted[table], c.commitLSN)
	}
	if len(cs.arrivals) > maxVacated {
		cs.arrivals = map[uint64]arrival{}
	}
	clear(cs.arrivals)
	clear(cs.vacated)
	clear(cs.doubted)
	cs.overflowed = false
	return nil
}

// doubtIfHeld asks the table as it is now. A key that is free by now is right in every
// target once the stream gets there.
func (c *capture) doubtIfHeld(ctx context.Context, r *relation, conditions []string) error {
	results, err := c.db.conn.PgConn().Exec(ctx, "SELECT FROM ONLY "+quoteTable(r.name)+" WHERE "+strings.Join(conditions, " OR ")+" LIMIT 1").ReadAll()
	if err != nil && c.db.conn.IsClosed() {
		return err
	}
	if err != nil || len(results[0].Rows) > 0 {
		c.collisions.doubted[r.oid] = r.name
	}
	return nil
}
