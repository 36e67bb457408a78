package params

import (
	"fmt"
	"slices"
	"strings"
)

var ddlVerbs = []string{
	"CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE", "COMMENT", "GRANT", "REVOKE", "ANALYZE", "AUDIT", "NOAUDIT", "FLASHBACK", "PURGE",
}

func (r *reader) ddl(a *Args) {
	start := a.at
	if r.has("DDL") {
		a.Fail(fmt.Sprintf("there is a DDL parameter on line %d already; join their clauses into one, with & at the end of each line", r.seen["DDL"].Line))
	}
	filter := r.ddlFilter(a)
	if a.failed {
		return
	}
	includes := slices.ContainsFunc(filter, func(c DDLClause) bool { return !c.Exclude })
	excludes := slices.ContainsFunc(filter, func(c DDLClause) bool { return c.Exclude })
	narrows := excludes || !slices.ContainsFunc(filter, DDLClause.includesMapped)
	switch {
	case r.kind == pumpFile && narrows:
		r.refuse(start, "a DDL filter in a pump is refused: a pump passes all DDL; move the filter to the extract or the replicat")
	case r.kind == pumpFile && slices.ContainsFunc(filter, func(c DDLClause) bool { return c.Events != nil }):
		r.tables.DDL = slices.Concat(filter, DDLFilter{{Scope: DDLAll}})
	case r.kind == pumpFile:
		r.noEffect(start, "DDL", "a pump passes all DDL")
	case !includes && !slices.Contains(filter, DDLClause{Exclude: true}):
		r.malformed(start, "EXCLUDE takes statements out of what an INCLUDE selects; put INCLUDE MAPPED before it, or write DDL EXCLUDE ALL")
	default:
		r.tables.DDL = filter
	}
	if r.kind == extractFile && slices.ContainsFunc(filter, func(c DDLClause) bool { return !c.Exclude && c.Scope > DDLMapped }) {
		r.warn(start, "DDL INCLUDE UNMAPPED and OTHER select nothing: the sources of this release report DDL only for captured tables")
	}
}

// includesMapped reports whether the clause includes all DDL on mapped tables.
func (c DDLClause) includesMapped() bool {
	c.Events = nil
	return c == DDLClause{} || c == DDLClause{Scope: DDLMapped}
}

func (r *reader) ddlFilter(a *Args) DDLFilter {
	if !a.More() {
		return DDLFilter{{Scope: DDLAll}}
	}
	var (
		filter  DDLFilter
		clause  DDLClause
		catalog NamePart
		given   []string
	)
	begin := func() { clause, catalog, given = DDLClause{Exclude: a.subject == "EXCLUDE"}, NamePart{}, nil }
	end := func() {
		if clause.Exclude && clause.Events != nil {
			r.malformed(clause.Events.Place, "what EXCLUDE takes out sets off nothing; write INCLUDE, with IGNORE among the EVENTACTIONS")
		}
		if catalog.Text != "" && clause.ObjName.IsZero() {
			clause.ObjName = Name{Schema: NamePart{Text: "*"}, Table: NamePart{Text: "*"}}
		}
		if clause.ObjName.Catalog.Text == "" {
			clause.ObjName.Catalog = catalog
		}
		clause.ObjName = r.inCatalog(clause.ObjName)
		filter = append(filter, clause)
	}
	// A repeated option would silently replace the first.
	once := func(what string, read func()) func() {
		return func() {
			if slices.Contains(given, what) {
				a.Fail("this clause has " + what + " already; start another with INCLUDE or EXCLUDE")
			}
			given = append(given, what)
			read()
		}
	}
	scope := func(scope DDLScope) func() { return once("a scope", func() { clause.Scope = scope }) }
	next := func() { end(); begin() }

	a.Keyword("INCLUDE", "EXCLUDE")
	begin()
	a.Options(Options{
		"INCLUDE": next, "EXCLUDE": next,
		"ALL": scope(DDLAll), "MAPPED": scope(DDLMapped), "UNMAPPED": scope(DDLUnmapped), "OTHER": scope(DDLOther),
		"OPTYPE":        once("OPTYPE", func() { clause.OpType = ddlVerb(a) }),
		"OBJTYPE":       once("OBJTYPE", func() { clause.ObjType = strings.ToUpper(a.Text("a type of object, such as 'TABLE'")) }),
		"OBJNAME":       once("OBJNAME", func() { clause.ObjName = a.TableName() }),
		"INSTR":         once("INSTR", func() { clause.Instr = a.Text("text in quotes") }),
		"SOURCECATALOG": once("SOURCECATALOG", func() { catalog = a.catalog() }),
		"EVENTACTIONS":  once("EVENTACTIONS", func() { clause.Events = r.eventActions(a) }),
		"INSTRWORDS":    a.NotBuilt, "INSTRCOMMENTS": a.NotBuilt, "INSTRCOMMENTSWORDS": a.NotBuilt,
		"ALLCATALOGS": a.NotBuilt, "ALLOWEMPTYOBJECT": a.NotBuilt, "ALLOWEMPTYOWNER": a.NotBuilt,
	})
	end()
	return filter
}

func ddlVerb(a *Args) string {
	word, _ := a.value("an operation, such as CREATE, ALTER, DROP or TRUNCATE", func(word string) (bool, string) {
		return !slices.Contains(ddlVerbs, strings.ToUpper(unquote(word))), Suggest(unquote(word), ddlVerbs)
	})
	return strings.ToUpper(unquote(word))
}
