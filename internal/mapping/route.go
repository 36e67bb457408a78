package mapping

import (
	"strings"

	"trailgate/dirdat/change"
	"trailgate/params"
)

// A Route takes the records of one definition of a table to one target.
type Route struct {
	// Target is the definition that records have after Apply. It is the source's own pointer if they are the same.
	Target *change.Table

	source *change.Table
	rule   params.TableRule
	stage  Stage
	ddl    params.DDLFilter
	// passes is by operation. A truncate that it does not pass may still pass as DDL.
	passes        [change.OpCount]bool
	truncateIsDDL bool
	out           change.Record
	records       [2]*change.Record
}

func (m *Mapping) newRoute(source *change.Table, target change.TableName, rule params.TableRule) *Route {
	r := &Route{Target: source, source: source, rule: rule, stage: m.stage, ddl: m.tables.DDL}
	if target != source.Name {
		renamed := *source
		renamed.Name = target
		r.Target = &renamed
	}
	r.passes = [change.OpCount]bool{
		change.Insert:    !rule.IgnoreInserts,
		change.Update:    !rule.IgnoreUpdates,
		change.KeyUpdate: !rule.IgnoreUpdates,
		change.Delete:    !rule.IgnoreDeletes,
		change.Truncate:  rule.Passthru || rule.Truncates == params.GetTruncates,
		change.Reset:     true,
		change.DDL:       rule.Passthru,
		change.Heartbeat: true,
	}
	r.truncateIsDDL = rule.Truncates != params.IgnoreTruncates &&
		passesDDL(r.ddl, params.DDLMapped, source.Name, truncateOf(source.Name))
	return r
}

// leadsTo reports whether rule, which resolves to target, means the same target as the route.
func (r *Route) leadsTo(target change.TableName, rule params.TableRule) bool {
	return target == r.Target.Name ||
		!hasQuotes(rule.Target) && !hasQuotes(r.rule.Target) && strings.EqualFold(target.String(), r.Target.Name.String())
}

// merge makes one route of two to the same target, so that no change arrives twice. A statement that names the table
// outranks a wildcard. Between equals, what either passes is passed.
func merge(first, second *Route) *Route {
	if first.rule.Source.HasWildcard() != second.rule.Source.HasWildcard() {
		if first.rule.Source.HasWildcard() {
			return second
		}
		return first
	}
	for op, passes := range second.passes {
		first.passes[op] = first.passes[op] || passes
	}
	first.truncateIsDDL = first.truncateIsDDL || second.truncateIsDDL
	return first
}

// Unchanged reports whether Apply returns every record as it is, so that it need not be decoded or looked at.
func (r *Route) Unchanged() bool {
	for _, passes := range r.passes[change.Insert:] {
		if !passes {
			return false
		}
	}
	return r.Target == r.source
}

// An Outcome is what a route makes of one record.
type Outcome struct {
	// Records is what the target is to get: nothing, one record, or two where a before image becomes a row of its own.
	// The second then has the SecondHalf of the pos.
	Records []*change.Record
	// Event is set if the record sets off EVENTACTIONS. The caller carries them out, IGNORE and DISCARD too.
	Event *Event
}

// An Event is one firing of EVENTACTIONS.
type Event struct {
	*params.EventActions
	// Values has the text of each of the SHELL command's Variables.
	Values []string
}

// Rule returns the statement that the route comes from.
func (r *Route) Rule() *params.TableRule { return &r.rule }

// Apply leaves record alone. The outcome borrows from record, and lasts until the next call on this route. An error
// that is about this one record wraps a *message.RowError, and leaves the route usable. Any other is final.
func (r *Route) Apply(record *change.Record) (Outcome, error) {
	if r.records[0] = r.apply(record); r.records[0] == nil {
		return Outcome{}, nil
	}
	return Outcome{Records: r.records[:1]}, nil
}

func (r *Route) apply(record *change.Record) *change.Record {
	if !r.admits(record) {
		return nil
	}
	markAsDDL := record.Op == change.Truncate && r.stage == FromSource && r.truncateIsDDL
	if r.Target == r.source && !markAsDDL {
		return record
	}
	r.out = *record
	r.out.Table = r.Target
	if markAsDDL {
		r.out.Flags |= change.PassedAsDDL
	}
	return &r.out
}

func (r *Route) admits(record *change.Record) bool {
	switch {
	case r.passes[record.Op]:
		return true
	case record.Op == change.Truncate:
		return r.truncateIsDDL && (r.stage == FromSource || record.Flags&change.PassedAsDDL != 0)
	case record.Op == change.DDL:
		return passesDDL(r.ddl, params.DDLMapped, r.source.Name, record.Statement)
	}
	return false
}
