package params

import (
	"fmt"
	"strings"
)

// clauses are the options of TABLE and MAP, other than TARGET.
var clauses = []word{
	notBuilt("COLMAP ([USEDEFAULTS,] column = expression, …)", "Sets the target's columns."),
	notBuilt("TOKENS (name = expression, …)", "Attaches text to each record."),
	notBuilt("WHERE (condition)", "Keeps the rows that meet a simple condition."),
	notBuilt("FILTER ([ON|IGNORE operation,] [RAISEERROR n,] expression)", "Keeps the rows for which an expression holds."),
	notBuilt("KEYCOLS (column, …)", "Names the columns that identify a row."),
	notBuilt("COLS|COLSEXCEPT (column, …)", "Keeps or drops columns."),
	notBuilt(`SQLPREDICATE "WHERE …"`, "Narrows the query of an initial load."),
	notBuilt("FETCHCOLS|FETCHCOLSEXCEPT (column, …)", "Reads columns that the log lacks from the source."),
	notBuilt("GETBEFORECOLS|COMPARECOLS (ON UPDATE columns, ON DELETE columns)", "Captures or compares before values."),
	notBuilt("RESOLVECONFLICT (conflict, (name, resolution), …)", "Settles conflicts in a database target."),
	notBuilt("THREAD|THREADRANGE|COORDINATED [(threads)]", "Assigns a table to threads of a coordinated replicat."),
	notBuilt("EVENTACTIONS (action, …)", "Acts when a record matches."),
	notBuilt("SQLEXEC (ID name, QUERY 'sql', PARAMS (…))", "Looks a value up for each row."),
	notBuilt("EXCEPTIONSONLY|MAPEXCEPTION [(TARGET table, …)]", "Sends rows that failed to another table."),
	notBuilt("INSERTALLRECORDS", "Applies each operation as an insert."),
	notBuilt("REPERROR (code, response)", "Sets the response to an error for this table."),
	noEffect("HANDLECOLLISIONS|NOHANDLECOLLISIONS", "Tolerates duplicate and missing rows.", onlyAppended),
	noEffect("INSERTAPPEND|NOINSERTAPPEND", "Hints at direct-path inserts.", "it is a hint to an Oracle target"),
	refused("EXITPARAM 'text'", "Passes text to a user exit.", noPlugIns),
	refused("FETCHMODCOLS|FETCHMODCOLSEXCEPT|FETCHBEFOREFILTER [(column, …)]", "Reads changed columns from the source.", wholeRows),
	refused("DEF|TARGETDEF template", "Names a definitions template.", "each trail file describes its own tables; remove it"),
	refused("CHARSET|COLCHARSET (character set, …)", "Overrides a character set.", exactValues),
	refused("PARTITIONOBJID id, …", "Limits a load to some partitions.", "tables are loaded whole; remove it"),
}

// tableRule reads TABLE or MAP.
func (r *reader) tableRule(a *Args) {
	rule := TableRule{Place: a.at, Toggles: r.toggles}
	rule.Source = r.inCatalog(a.TableName())
	hasTarget := false
	options := Options{"TARGET": func() {
		if a.name == "TABLE" {
			a.refuse("TARGET in TABLE " + NotBuilt + "; rename the table with the replicat's MAP")
			return
		}
		if hasTarget {
			a.Fail("MAP takes one TARGET; write a MAP statement for each target")
		}
		rule.Target, hasTarget = targetName(a), true
	}}
	// Most statements have no other clause, and a file may have thousands of statements.
	if a.Peek(0) != "TARGET" && a.More() || len(a.rest) > 2 {
		addWords(options, a, clauses)
	}
	a.Options(options)
	a.at = rule.Place
	if a.name == "MAP" && !hasTarget {
		a.Fail(fmt.Sprintf("MAP needs a target; write MAP %v, TARGET %[1]v;", rule.Source))
	}
	if rule.Passthru && (rule.IgnoreInserts || rule.IgnoreUpdates || rule.IgnoreDeletes || rule.Truncates == IgnoreTruncates) {
		r.refuse(rule.Place, "PASSTHRU sends every record, but an IGNORE parameter holds for this table too; write NOPASSTHRU above it")
	}
	r.tables.Rules = append(r.tables.Rules, rule)
	r.unused = nil
}

func targetName(a *Args) Name {
	name := a.TableName()
	for _, part := range []NamePart{name.Catalog, name.Schema, name.Table} {
		if !part.Quoted && (strings.Contains(part.Text, "?") || strings.Count(part.Text, "*") > 1) {
			a.Fail("a part of a TARGET may hold one * and no ?; the * stands for that whole part of the source's name")
		}
	}
	return name
}

func (r *reader) inCatalog(name Name) Name {
	if name.Catalog.Text == "" && !name.IsZero() {
		name.Catalog = r.catalog
	}
	return name
}

func (r *reader) exclude(a *Args) {
	r.tables.Excludes = append(r.tables.Excludes, r.inCatalog(a.TableName()))
}

func (r *reader) sourceCatalog(a *Args) { r.catalog = a.catalog() }

func (r *reader) toggle(a *Args) {
	ignore := strings.HasPrefix(a.name, "IGNORE")
	switch a.name {
	case "GETINSERTS", "IGNOREINSERTS":
		r.toggles.IgnoreInserts = ignore
	case "GETUPDATES", "IGNOREUPDATES":
		r.toggles.IgnoreUpdates = ignore
	case "GETDELETES", "IGNOREDELETES":
		r.toggles.IgnoreDeletes = ignore
	case "GETTRUNCATES":
		r.toggles.Truncates = GetTruncates
	case "IGNORETRUNCATES":
		r.toggles.Truncates = IgnoreTruncates
	case "PASSTHRU", "NOPASSTHRU":
		r.toggles.Passthru = a.name == "PASSTHRU"
	}
	r.unused = append(r.unused, a)
}
