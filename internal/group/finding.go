package group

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
