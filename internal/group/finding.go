package group

import (
	"fmt"
	"strings"

	"trailgate/dirdat/change"
	"trailgate/internal/mapping"
	"trailgate/internal/message"
	"trailgate/params"
)

// A Severity says whether a finding would stop a group.
type Severity string

// The severities.
const (
	Passed  Severity = "ok"
	Warning Severity = "warning"
	Failed  Severity = "failed"
)

// A Finding is one result of CHECK.
type Finding struct {
	// Subject is what was tried, in a word or two: parameters, connection, or a table's name.
	Subject  string   `json:"subject"`
	Severity Severity `json:"severity"`
	// Text is a sentence, with the remedy unless it passed.
	Text string `json:"text"`
}

// Findings gathers what CHECK finds. As a message.Logger, it takes each warning for a finding.
type Findings struct{ List []Finding }

// Pass notes that something works.
func (f *Findings) Pass(subject, text string) {
	f.List = append(f.List, Finding{subject, Passed, text})
}

// Warn notes something that would not stop the group.
func (f *Findings) Warn(subject, text string) {
	f.List = append(f.List, Finding{subject, Warning, text})
}

// Fail notes each line of err.
func (f *Findings) Fail(subject string, err error) {
	for line := range strings.Lines(err.Error()) {
		f.List = append(f.List, Finding{subject, Failed, strings.TrimSpace(line)})
	}
}

// Infof implements message.Logger.
func (*Findings) Infof(message.Code, string, ...any) {}

// Warnf implements message.Logger.
func (f *Findings) Warnf(_ message.Code, format string, args ...any) {
	f.Warn("settings", fmt.Sprintf(format, args...))
}

// File notes how the reading of a parameter or properties file went, and reports whether it is good.
func (f *Findings) File(subject string, file params.File, err error) bool {
	if err != nil {
		f.Fail(subject, err)
		return false
	}
	f.Pass(subject, file.Path+" has no fault.")
	for _, notice := range file.Notices {
		if notice.Warning {
			f.Warn(subject, fmt.Sprint(notice))
		}
	}
	return true
}

// Routes resolves a definition to the routes that have a target, and notes how that went if the table is mapped.
func (f *Findings) Routes(m *mapping.Mapping, definition *change.Table) (applied []*mapping.Route) {
	routes, err := m.Routes(definition)
	if err != nil {
		f.Fail(definition.Name.String(), err)
	}
	for _, route := range routes {
		if !route.EventOnly() {
			applied = append(applied, route)
			f.Pass(definition.Name.String(), fmt.Sprintf("It goes to %v, with %d columns.", route.Target.Name, len(route.Target.Columns)))
		}
	}
	return applied
}
