package logdump

import (
	"slices"
	"strings"

	"trailgate/dirdat/change"
	"trailgate/params"
)

const filterSyntax = "[INCLUDE|EXCLUDE] FILENAME table | RECTYPE operation | STRING 'text' | CSN [=|<>|<|<=|>|>=] csn | XID id | STARTTIME time | ENDTIME time; " +
	"MATCH ANY|ALL; ON; OFF; CLEAR; SHOW"

// A filter passes a record that no exclusion fits, and that any of the inclusions fits, or with matchAll each.
type filter struct {
	inclusions, exclusions []condition
	matchAll, disabled     bool
}

type condition struct {
	text string
	fits func(*change.Record) bool
}

func (f *filter) passes(r *change.Record) bool {
	if f.disabled {
		return true
	}
	fits := func(c condition) bool { return c.fits(r) }
	switch {
	case slices.ContainsFunc(f.exclusions, fits):
		return false
	case f.matchAll || len(f.inclusions) == 0:
		return !slices.ContainsFunc(f.inclusions, func(c condition) bool { return !fits(c) })
	}
	return slices.ContainsFunc(f.inclusions, fits)
}

func (s *session) readFilter(a *params.Args) action {
	switch {
	case !a.More() || a.Accept("SHOW"):
		return do(s.showFilter)
	case a.Accept("CLEAR"):
		return do(func() { s.filter = filter{} })
	case a.Accept("ON", "ENABLE", "OFF", "DISABLE"):
		disabled := a.Subject() == "OFF" || a.Subject() == "DISABLE"
		return do(func() { s.filter.disabled = disabled })
	case a.Accept("MATCH"):
		all := a.Keyword("ANY", "ALL") == "ALL"
		return do(func() { s.filter.matchAll = all })
	}
	list := &s.filter.inclusions
	if a.Accept("INCLUDE", "INC", "EXCLUDE", "EXC") && strings.HasPrefix(a.Subject(), "EXC") {
		list = &s.filter.exclusions
	}
	c := readCondition(a)
	return do(func() { *list = append(*list, c) })
}

func readCondition(a *params.Args) condition {
	switch kind := a.Keyword("FILENAME", "TABLE", "RECTYPE", "IOTYPE", "STRING", "CSN", "LOGCSN", "XID", "STARTTIME", "ENDTIME"); kind {
	case "FILENAME", "TABLE":
		name := a.TableName()
		return condition{"FILENAME " + name.String(), func(r *change.Record) bool {
			return name.Matches(r.Table.Name.Catalog, r.Table.Name.Schema, r.Table.Name.Name)
		}}
	case "RECTYPE", "IOTYPE":
		return operationCondition(a)
	case "STRING":
		text := a.Text("text to look for")
		return condition{"STRING '" + text + "'", func(r *change.Record) bool { return mentions(r, text) }}
	case "CSN", "LOGCSN":
		return csnCondition(a)
	case "XID":
		id := a.Text("a transaction id")
		return condition{"XID " + id, func(r *change.Record) bool { return string(r.Tx.XID) == id }}
	default:
		at := a.Time()
		return condition{kind + " " + at.Format("2006-01-02 15:04:05.999999"), func(r *change.Record) bool {
			order := r.Tx.CommitTime.Compare(at)
			return order == 0 || (order > 0) == (kind == "STARTTIME")
		}}
	}
}

func operationCondition(a *params.Args) condition {
	var names []string
	for op := change.Insert; op < change.OpCount; op++ {
		names = append(names, strings.ToUpper(operationNames[op]))
	}
	name := a.Keyword(names...)
	op := change.Insert + change.Op(slices.Index(names, name))
	return condition{"RECTYPE " + name, func(r *change.Record) bool { return r.Op == op || op == change.Update && r.Op == change.KeyUpdate }}
}

func csnCondition(a *params.Args) condition {
	operator := "="
	if a.Accept("=", "<>", "<", "<=", ">", ">=") {
		operator = a.Subject()
	}
	csn := []byte(a.Text("a CSN"))
	if !change.ValidCSN(csn) {
		a.Fail("CSN needs a position as GGSTOKEN shows it, such as 4711 or 0/16B3748")
	}
	return condition{"CSN " + operator + " " + string(csn), func(r *change.Record) bool {
		order, ok := change.CompareCSN(r.Tx.CSN, csn)
		return ok && strings.Contains(operator, [...]string{"<", "=", ">"}[order+1])
	}}
}

// mentions looks for text in the values as they are shown, and in the text of DDL.
func mentions(r *change.Record, text string) bool {
	for _, row := range []change.Row{r.Before, r.After, r.Tokens} {
		values, _ := split(row) // what cannot be decoded mentions nothing
		if slices.ContainsFunc(values, func(v change.Value) bool { return strings.Contains(string(v.AppendText(nil)), text) }) {
			return true
		}
	}
	return strings.Contains(r.Statement.Text, text)
}

func (s *session) showFilter() {
	f := &s.filter
	if len(f.inclusions)+len(f.exclusions) == 0 {
		s.say("There is no filter.")
		return
	}
	state, match := "ON", "ANY"
	if f.disabled {
		state = "OFF"
	}
	if f.matchAll {
		match = "ALL"
	}
	s.say("FILTER %s, MATCH %s", state, match)
	for _, c := range f.inclusions {
		s.say("  INCLUDE %s", c.text)
	}
	for _, c := range f.exclusions {
		s.say("  EXCLUDE %s", c.text)
	}
}
