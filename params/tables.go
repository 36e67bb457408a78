package params

// Tables holds the statements of a file that choose tables and records.
type Tables struct {
	// Rules are the TABLE or MAP statements, in the order of the file.
	Rules []TableRule
	// Excludes take tables out of all Rules, wherever they stand in the file.
	Excludes []Name
	DDL      DDLFilter
}

// A TableRule is one TABLE or MAP statement, with the positional parameters that held where it stood.
type TableRule struct {
	Place  Place
	Source Name
	// Target is zero when the table keeps its name.
	Target Name
	Toggles
	// Events is EVENTACTIONS, or nil.
	Events *EventActions
	// Errors has the REPERROR parameters above a MAP, and then its own REPERROR clauses.
	Errors ErrorRules
	// Predicate is the condition of SQLPREDICATE, without its WHERE.
	Predicate string
}

// Toggles are the positional parameters. The zero value holds at the top of a file.
type Toggles struct {
	IgnoreInserts, IgnoreUpdates, IgnoreDeletes bool
	Truncates                                   TruncateRule
	Passthru                                    bool
}

// A TruncateRule says which of GETTRUNCATES and IGNORETRUNCATES was written last.
type TruncateRule uint8

// The rules for truncates.
const (
	// TruncatesAsDDL holds where neither was written: a truncate passes only as DDL.
	TruncatesAsDDL TruncateRule = iota
	GetTruncates
	IgnoreTruncates
)

// A DDLFilter passes a statement if some INCLUDE clause and no EXCLUDE clause matches it.
// Where a file has no DDL parameter, an extract's filter passes nothing, and a pump's or a replicat's everything.
type DDLFilter []DDLClause

// A DDLClause matches a statement if all its options hold. An empty option always holds.
type DDLClause struct {
	Exclude bool
	Scope   DDLScope
	OpType  string // in upper case: CREATE, ALTER, DROP, RENAME, TRUNCATE, …
	ObjType string // in upper case: TABLE, INDEX, …
	ObjName Name
	Instr   string // text within the statement, in any case
	// Events is EVENTACTIONS, or nil.
	Events *EventActions
}

// A DDLScope sorts DDL by whether a TABLE or MAP statement names its object.
type DDLScope uint8

// The scopes of DDL.
const (
	DDLAll DDLScope = iota
	DDLMapped
	DDLUnmapped
	DDLOther
)
