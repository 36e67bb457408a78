package mapping

import (
	"strings"

	"trailgate/dirdat/change"
	"trailgate/internal/expr"
	"trailgate/params"
)

// A ddlFilter is the clauses of the DDL parameter that can match one object. The zero value passes nothing.
type ddlFilter []ddlClause

type ddlClause struct {
	*params.DDLClause
	trigger *trigger
}

func unmappedScope(name change.TableName) params.DDLScope {
	if name.Schema == "" {
		return params.DDLOther
	}
	return params.DDLUnmapped
}

func (m *Mapping) newDDLFilter(table *change.Table, scope params.DDLScope) (ddlFilter, error) {
	var filter ddlFilter
	for i := range m.tables.DDL {
		clause := &m.tables.DDL[i]
		if clause.Scope != params.DDLAll && clause.Scope != scope || !clause.ObjName.IsZero() && !matches(clause.ObjName, table.Name) {
			continue
		}
		// DDL has no row for a VAR to read.
		trigger, err := newTrigger(clause.Events, m.scope(&change.Table{Name: table.Name}))
		if err != nil {
			return nil, err
		}
		filter = append(filter, ddlClause{clause, trigger})
	}
	return filter, nil
}

// judge reports whether the filter passes DDL or a truncate, and fires the first clause that matches and has events.
func (filter ddlFilter) judge(record *change.Record) (passes bool, events []*Event) {
	statement := record.Statement
	if record.Op == change.Truncate {
		// No log keeps the text of a truncate.
		statement = change.Statement{Verb: "TRUNCATE", ObjectType: "TABLE", Text: "TRUNCATE TABLE " + record.Table.Name.String()}
	}
	var first *trigger
	for _, clause := range filter {
		holds := (clause.OpType == "" || strings.EqualFold(clause.OpType, statement.Verb)) &&
			(clause.ObjType == "" || strings.EqualFold(clause.ObjType, statement.ObjectType)) &&
			strings.Contains(strings.ToUpper(statement.Text), strings.ToUpper(clause.Instr))
		if holds && clause.Exclude {
			return false, nil
		}
		if passes = passes || holds; holds && first == nil {
			first = clause.trigger
		}
	}
	if first != nil {
		events = []*Event{first.fire(&expr.Frame{Record: record})}
	}
	return passes, events
}

func (filter ddlFilter) hasEvents() bool {
	for _, clause := range filter {
		if clause.trigger != nil {
			return true
		}
	}
	return false
}
