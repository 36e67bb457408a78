package mapping

import (
	"strings"

	"trailgate/dirdat/change"
	"trailgate/params"
)

func passesDDL(filter params.DDLFilter, scope params.DDLScope, object change.TableName, statement change.Statement) bool {
	included := false
	for _, clause := range filter {
		holds := (clause.Scope == params.DDLAll || clause.Scope == scope) &&
			(clause.OpType == "" || strings.EqualFold(clause.OpType, statement.Verb)) &&
			(clause.ObjType == "" || strings.EqualFold(clause.ObjType, statement.ObjectType)) &&
			(clause.ObjName.IsZero() || matches(clause.ObjName, object)) &&
			strings.Contains(strings.ToUpper(statement.Text), strings.ToUpper(clause.Instr))
		if holds && clause.Exclude {
			return false
		}
		included = included || holds
	}
	return included
}

// truncateOf is what the DDL filter sees of a truncate, whose text no log keeps.
func truncateOf(table change.TableName) change.Statement {
	return change.Statement{Verb: "TRUNCATE", ObjectType: "TABLE", Text: "TRUNCATE TABLE " + table.String()}
}
