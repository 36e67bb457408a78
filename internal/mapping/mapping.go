// Package mapping applies the TABLE and MAP statements of a parameter file to tables and records. Extract, pump and
// replicat share it.
//
// A table's definition is resolved once to its routes, one for each target. For each record, call Routes with its
// table and Apply on each route; neither allocates or looks at a name again.
//
// Matches, Named and Select may be called from any goroutine. Routes and Apply serve one goroutine at a time: make a
// Mapping for each goroutine that needs them.
package mapping

import (
	"fmt"
	"slices"

	"trailgate/dirdat/change"
	"trailgate/internal/message"
	"trailgate/params"
)

// A Stage says where records come from, which decides how a truncate is judged.
type Stage uint8

const (
	// FromSource is for a primary extract, which marks the truncates that its DDL filter passes.
	FromSource Stage = iota
	// FromTrail is for a pump or a replicat, to which only a truncate with that mark is DDL.
	FromTrail
)

// A Mapping is the TABLE or MAP statements of one group.
type Mapping struct {
	// Warn, if set, is told once of each table that two statements send to the same target.
	Warn func(text string)
	// Environment is set before the first call of Routes.
	Environment Environment

	tables params.Tables
	stage  Stage

	routes      map[*change.Table][]*Route
	definitions map[change.TableName][]*change.Table // the keys of routes, oldest first
	claims      map[int]change.TableName             // by rule: the one table that a name without wildcards stands for
}

// definitionsKept bounds the cache for each table name, since every trail file may bring a new pointer.
const definitionsKept = 8

// New returns the mapping of a group's statements.
func New(tables params.Tables, stage Stage) *Mapping {
	return &Mapping{
		tables:      tables,
		stage:       stage,
		routes:      map[*change.Table][]*Route{},
		definitions: map[change.TableName][]*change.Table{},
		claims:      map[int]change.TableName{},
	}
}

// Matches reports whether a statement names the table and no exclusion does.
func (m *Mapping) Matches(name change.TableName) bool {
	return !m.excluded(name) && slices.ContainsFunc(m.tables.Rules, func(rule params.TableRule) bool {
		return matches(rule.Source, name)
	})
}

// Named lists the statements that name one table, with no wildcard, which must therefore exist.
func (m *Mapping) Named() []params.TableRule {
	var named []params.TableRule
	for _, rule := range m.tables.Rules {
		if !rule.Source.HasWildcard() && !m.excluded(spelling(rule.Source)) {
			named = append(named, rule)
		}
	}
	return named
}

// Unmatched lists the statements that match none of names.
func (m *Mapping) Unmatched(names []change.TableName) []params.TableRule {
	return slices.DeleteFunc(slices.Clone(m.tables.Rules), func(rule params.TableRule) bool {
		return slices.ContainsFunc(names, func(name change.TableName) bool { return matches(rule.Source, name) })
	})
}

// Select returns the tables of a database that the statements choose, in the order given. Where a name without
// wildcards fits several that differ in case, it chooses the one spelt as written; with no such one it is an error.
func (m *Mapping) Select(names []change.TableName) ([]change.TableName, error) {
	names = slices.DeleteFunc(slices.Clone(names), m.excluded)
	chosen := map[change.TableName]bool{}
	for _, rule := range m.tables.Rules {
		var found []change.TableName
		for _, name := range names {
			if matches(rule.Source, name) {
				found = append(found, name)
			}
		}
		if len(found) > 1 && !rule.Source.HasWildcard() {
			exact := slices.DeleteFunc(slices.Clone(found), func(name change.TableName) bool { return !speltAs(rule.Source, name) })
			if len(exact) != 1 {
				return nil, ambiguous(rule, found[0], found[1])
			}
			found = exact
		}
		for _, name := range found {
			chosen[name] = true
		}
	}
	return slices.DeleteFunc(names, func(name change.TableName) bool { return !chosen[name] }), nil
}

// Routes returns where the records of a table go: nowhere if it is not mapped. The caller must not change the slice.
// An error is final.
func (m *Mapping) Routes(table *change.Table) ([]*Route, error) {
	if routes, ok := m.routes[table]; ok {
		return routes, nil
	}
	routes, err := m.resolve(table)
	if err != nil {
		return nil, err
	}
	kept := append(slices.Clip(m.definitions[table.Name]), table)
	if len(kept) > definitionsKept {
		delete(m.routes, kept[0])
		kept = slices.Delete(kept, 0, 1)
	}
	m.definitions[table.Name], m.routes[table] = kept, routes
	return routes, nil
}

// PassesUnmapped reports whether a record whose table has no routes is DDL that the DDL filter passes all the same.
func (m *Mapping) PassesUnmapped(record *change.Record) bool {
	scope := params.DDLUnmapped
	if record.Table.Name.Schema == "" {
		scope = params.DDLOther
	}
	return record.Op == change.DDL && passesDDL(m.tables.DDL, scope, record.Table.Name, record.Statement)
}

func (m *Mapping) resolve(table *change.Table) ([]*Route, error) {
	if m.excluded(table.Name) {
		return nil, nil
	}
	var routes []*Route
	for i, rule := range m.tables.Rules {
		if !matches(rule.Source, table.Name) {
			continue
		}
		if err := m.claim(i, table); err != nil {
			return nil, err
		}
		target := targetName(rule.Target, table.Name)
		same := slices.IndexFunc(routes, func(r *Route) bool { return r.leadsTo(target, rule) })
		if same < 0 {
			routes = append(routes, m.newRoute(table, target, rule))
			continue
		}
		m.warnOfOverlap(table.Name, routes[same].rule, rule)
		routes[same] = merge(routes[same], m.newRoute(table, target, rule))
	}
	return routes, nil
}

// claim stops two tables that differ only in case from pouring into the target of a statement that names one.
func (m *Mapping) claim(index int, table *change.Table) error {
	rule := m.tables.Rules[index]
	if rule.Source.HasWildcard() || rule.Target.IsZero() || len(table.Columns) == 0 {
		return nil
	}
	if other, claimed := m.claims[index]; claimed && other != table.Name {
		return ambiguous(rule, other, table.Name)
	}
	m.claims[index] = table.Name
	return nil
}

func (m *Mapping) warnOfOverlap(name change.TableName, first, second params.TableRule) {
	if m.Warn != nil && len(m.definitions[name]) == 0 {
		m.Warn(fmt.Sprintf("%v: this statement and the one on line %d send %v to the same target; each change goes there once",
			second.Place, first.Place.Line, name))
	}
}

func (m *Mapping) excluded(name change.TableName) bool {
	return slices.ContainsFunc(m.tables.Excludes, func(exclude params.Name) bool { return matches(exclude, name) })
}

func ambiguous(rule params.TableRule, one, other change.TableName) error {
	return message.Finalf(message.BadParameters, "%v: %v fits both %v and %v; write the name of the one you mean in full, with each part in double quotes",
		rule.Place, rule.Source, one, other)
}
