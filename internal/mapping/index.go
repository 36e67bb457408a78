package mapping

import (
	"slices"
	"strings"

	"trailgate/dirdat/change"
	"trailgate/params"
)

// A nameIndex finds the patterns that match a name without trying them all. It files each under its schema and the
// start of its table part, up to the first wildcard.
type nameIndex struct {
	patterns []params.Name
	filed    map[indexKey][]int
}

// An indexKey has no schema for a pattern whose schema has a wildcard.
type indexKey struct{ schema, tableStart string }

func fold(text string) string { return strings.ToUpper(strings.ToLower(text)) }

func newNameIndex(patterns []params.Name) nameIndex {
	index := nameIndex{patterns: patterns, filed: make(map[indexKey][]int, len(patterns))}
	for i, pattern := range patterns {
		key := indexKey{fold(pattern.Schema.Text), fold(pattern.Table.Text)}
		if pattern.Schema.HasWildcard() {
			key.schema = ""
		}
		if pattern.Table.HasWildcard() {
			key.tableStart = key.tableStart[:strings.IndexAny(key.tableStart, "*?")]
		}
		index.filed[key] = append(index.filed[key], i)
	}
	return index
}

// matching returns the indexes of the patterns that match name, in order.
func (x nameIndex) matching(name change.TableName) []int {
	var found []int
	table := fold(name.Name)
	for _, schema := range slices.Compact([]string{fold(name.Schema), ""}) {
		for size := range len(table) + 1 {
			for _, i := range x.filed[indexKey{schema, table[:size]}] {
				if matches(x.patterns[i], name) {
					found = append(found, i)
				}
			}
		}
	}
	slices.Sort(found)
	return found
}
