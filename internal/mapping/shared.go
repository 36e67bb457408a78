package mapping

import (
	"fmt"
	"slices"

	"trailgate/dirdat/change"
)

// Expect returns the targets of a table, and remembers that it feeds them. Routes does so too: call this for the
// tables that may have fed a target before this run.
func (m *Mapping) Expect(source change.TableName) (targets []change.TableName) {
	for _, d := range m.destinations(source, m.rulesFor(source)) {
		targets = append(targets, d.name)
		if known := m.sources[d.name]; len(known) < 2 && !slices.Contains(known, source) {
			m.sources[d.name] = append(known, source)
		}
	}
	return targets
}

// withholds reports whether a truncate or a reset must be left out, since it would void the rows of another source too.
func (m *Mapping) withholds(record *change.Record, target change.TableName) bool {
	for _, other := range m.sources[target] {
		if other != record.Table.Name {
			m.warn(fmt.Sprintf("A %v of %v is left out, since %v holds the rows of %v too, which it would void. Rows that %[2]v no longer has "+
				"therefore stay there; to avoid that, give each table a target of its own", record.Op, record.Table.Name, target, other))
			return true
		}
	}
	return false
}
