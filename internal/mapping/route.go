package mapping

import (
	"slices"

	"trailgate/dirdat/change"
	"trailgate/params"
)

// A Route takes the records of one definition of a table to one target.
type Route struct {
	// Target is the definition that records have after Apply. It is the source's own pointer if they are the same.
	Target *change.Table

	mapping *Mapping
	source  *change.Table
	// statements all lead to Target. The first that passes a row maps it.
	statements []*statement
	// latest is the one that last passed a row or failed on one.
	latest *statement
	// deciders choose the truncates, resets and DDL. Of several routes to one target, only the first has any.
	deciders   []*statement
	ddl        ddlFilter
	exceptions []*Route

	out     change.Record
	records [1]*change.Record
}

func (m *Mapping) newRoute(source *change.Table, target change.TableName, rules ...*params.TableRule) (*Route, error) {
	r := &Route{mapping: m, source: source}
	for _, rule := range rules {
		s, err := m.newStatement(source, rule)
		if err != nil {
			return nil, err
		}
		r.statements = append(r.statements, s)
	}
	var err error
	if r.Target, err = define(source, target, r.statements); err != nil {
		return nil, err
	}
	if r.latest = r.statements[0]; rules[0].Applies() {
		r.deciders = r.statements
	}
	return r, nil
}

// split makes a route of each statement.
func (r *Route) split() []*Route {
	routes := make([]*Route, len(r.statements))
	for i, s := range r.statements {
		routes[i] = &Route{Target: r.Target, mapping: r.mapping, source: r.source, statements: []*statement{s}, latest: s}
	}
	routes[0].deciders, routes[0].ddl = r.deciders, r.ddl
	return routes
}

// putClausesFirst keeps a statement without clauses from taking the rows that another was written to shape.
func (r *Route) putClausesFirst() {
	slices.SortStableFunc(r.statements, func(a, b *statement) int { return a.rank() - b.rank() })
	r.latest = r.statements[0]
}

// Unchanged reports whether Apply returns every record as it is, so that it need not be decoded or looked at.
func (r *Route) Unchanged() bool {
	return r.statements[0].rule.Passthru && r.Target == r.source && r.deciders != nil && !r.ddl.hasEvents()
}

// EventOnly reports whether the route is a TABLE in a replicat, whose outcomes never have records.
func (r *Route) EventOnly() bool { return r.latest.rule.EventOnly }

// Duplicate reports whether an earlier route leads to the same target, and takes the truncates, resets and DDL there.
func (r *Route) Duplicate() bool { return r.deciders == nil && r.latest.rule.Applies() }

// Rule returns the statement that the route comes from. Of several, it is the last that passed a row or failed on one.
func (r *Route) Rule() *params.TableRule { return r.latest.rule }

// Exceptions returns the routes of MAPEXCEPTION and EXCEPTIONSONLY, for the rows that fail on this one.
func (r *Route) Exceptions() []*Route { return r.exceptions }

// Fetched returns the columns of the source that are to be read from it when a record lacks them, in order.
func (r *Route) Fetched() []int {
	var columns []int
	for _, s := range r.statements {
		columns = append(columns, s.fetched...)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// An Outcome is what a route makes of one record.
type Outcome struct {
	// Records is what the target is to get: nothing, one record, or two where a before image becomes a row of its own.
	// The second then has the SecondHalf of the pos.
	Records []*change.Record
	// Event is set if the record sets off EVENTACTIONS. The caller carries them out, IGNORE and DISCARD too.
	Event *Event
}

// Apply leaves record alone. The outcome borrows from record, and lasts until the next call on this route. An error
// that is about this one record wraps a *message.RowError, and leaves the route usable. Any other is final.
func (r *Route) Apply(record *change.Record) (Outcome, error) {
	if record.Op > change.Delete {
		return r.applyToTable(record), nil
	}
	return r.applyToRow(record, nil)
}

// ApplyFailed is Apply for one of Exceptions. It takes the record as it was before the route on which it failed.
func (r *Route) ApplyFailed(record *change.Record, failure Failure) (Outcome, error) {
	if record.Op > change.Delete {
		return Outcome{}, nil
	}
	return r.applyToRow(record, &failure)
}

func (r *Route) applyToRow(record *change.Record, failure *Failure) (Outcome, error) {
	var all Outcome
	for _, s := range r.statements {
		if !s.passes[record.Op] || all.Records != nil && (all.Event != nil || s.trigger == nil) {
			continue
		}
		records, event, err := s.apply(record, failure)
		if err != nil {
			r.latest = s
			return Outcome{}, err
		}
		if all.Records == nil && records != nil {
			all.Records, r.latest = records, s
		}
		if all.Event == nil {
			all.Event = event
		}
	}
	r.mapping.output += int64(len(all.Records))
	return all, nil
}

// applyToTable takes what is about a whole table. No filter of rows has a say in it.
func (r *Route) applyToTable(record *change.Record) Outcome {
	var (
		outcome Outcome
		asDDL   bool
	)
	fromSource := r.mapping.stage == FromSource
	if record.Op == change.DDL || record.Op == change.Truncate && (fromSource || record.Flags&change.PassedAsDDL != 0) &&
		slices.ContainsFunc(r.deciders, func(s *statement) bool { return s.rule.Truncates != params.IgnoreTruncates }) {
		asDDL, outcome.Event = r.ddl.judge(record)
	}
	if !slices.ContainsFunc(r.deciders, func(s *statement) bool { return asDDL || s.passes[record.Op] }) {
		return outcome
	}
	r.out = *record
	if r.out.Table = r.Target; asDDL && fromSource && record.Op == change.Truncate {
		r.out.Flags |= change.PassedAsDDL
	}
	r.records[0] = &r.out
	outcome.Records = r.records[:]
	return outcome
}
