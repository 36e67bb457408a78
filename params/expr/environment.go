package expr

import (
	"slices"
	"strings"
)

// OSVariable is the group of @GETENV whose key is any name.
const OSVariable = "OSVARIABLE"

// A Fact is something that @GETENV tells.
type Fact uint8

// The facts.
const (
	CommitTime Fact = iota
	Operation
	ImageName
	TableName
	RecordLength
	PlaceInTransaction
	CSN
	XID
	TrailSeqno
	TrailRBA
	GroupName
	GroupType
	GroupDescription
	HostName
	UserName
	ProcessID
	DatabaseName
	DatabaseVersion
	DatabaseUser
	DatabaseServer
	ErrorNumber
	ErrorText
	ErrorType
	LagMinutes
	LagSeconds
	LagMilliseconds
	JulianNow
	RecordsOutput
	Variable
)

// An EnvironmentKey is a row of the table of what @GETENV takes.
type EnvironmentKey struct {
	// Group and Key are in upper case. Key is empty for a group that takes none, or any.
	Group, Key string
	Fact       Fact
	// Result is the type of a column that is set to it.
	Result, Help string
}

// EnvironmentKeys lists all that @GETENV tells.
func EnvironmentKeys() []EnvironmentKey {
	const (
		text, integer, timestamp = "text", "integer", "timestamp"
		commit, position         = "The time of the commit, by the local clock.", "The commit's position in the source's log."
		operation, transaction   = "INSERT, SQL COMPUPDATE, PK UPDATE or DELETE, as the record came in.", "The source's id of the transaction."
		table, julian            = "The source table's name, with its schema.", "The time now, in Julian microseconds."
	)
	return []EnvironmentKey{
		{"GGHEADER", "COMMITTIMESTAMP", CommitTime, timestamp, commit},
		{"GGHEADER", "OPTYPE", Operation, text, operation},
		{"GGHEADER", "BEFOREAFTERINDICATOR", ImageName, text, "BEFORE or AFTER: the image that is being mapped."},
		{"GGHEADER", "TABLENAME", TableName, text, table},
		{"GGHEADER", "OBJECTNAME", TableName, text, table},
		{"GGHEADER", "LOGPOSITION", CSN, text, position},
		{"GGHEADER", "RECORDLENGTH", RecordLength, integer, "The bytes of both images."},
		{"GGHEADER", "TRANSACTIONINDICATOR", PlaceInTransaction, text, "BEGIN, MIDDLE, END or WHOLE. Not in a primary extract."},
		{"TRANSACTION", "CSN", CSN, text, position},
		{"TRANSACTION", "XID", XID, text, transaction},
		{"TRANSACTION", "TRANSACTIONID", XID, text, transaction},
		{"TRANSACTION", "TIMESTAMP", CommitTime, timestamp, commit},
		{"ORATRANSACTION", "SCN", CSN, text, position},
		{"RECORD", "FILESEQNO", TrailSeqno, integer, "The number of the trail file. Not in a primary extract."},
		{"RECORD", "FILERBA", TrailRBA, integer, "The RBA in that file. Not in a primary extract."},
		{"RECORD", "TIMESTAMP", CommitTime, timestamp, commit},
		{"GGENVIRONMENT", "GROUPNAME", GroupName, text, "The group's name."},
		{"GGENVIRONMENT", "GROUPTYPE", GroupType, text, "EXTRACT or REPLICAT."},
		{"GGENVIRONMENT", "GROUPDESCRIPTION", GroupDescription, text, "The group's description, which may be empty."},
		{"GGENVIRONMENT", "HOSTNAME", HostName, text, "The host that runs the group."},
		{"GGENVIRONMENT", "OSUSERNAME", UserName, text, "The user that runs the group."},
		{"GGENVIRONMENT", "PROCESSID", ProcessID, integer, "The id of the group's process."},
		{"DBENVIRONMENT", "DBNAME", DatabaseName, text, "The source database. Only in a primary extract."},
		{"DBENVIRONMENT", "DBVERSION", DatabaseVersion, text, "Its version."},
		{"DBENVIRONMENT", "DBUSER", DatabaseUser, text, "The user that the extract logs in as."},
		{"DBENVIRONMENT", "SERVERNAME", DatabaseServer, text, "Its server."},
		{"LASTERR", "DBERRNUM", ErrorNumber, integer, "The number of the error, in an exceptions MAP. Elsewhere 0."},
		{"LASTERR", "DBERRMSG", ErrorText, text, "Its message. Elsewhere empty."},
		{"LASTERR", "ERRTYPE", ErrorType, text, "MAP if the mapping failed, and DB if the target did. Elsewhere empty."},
		{"LASTERR", "OPTYPE", Operation, text, operation},
		{"LAG", "MIN", LagMinutes, integer, "The minutes since the commit."},
		{"LAG", "SEC", LagSeconds, integer, "The seconds since the commit."},
		{"LAG", "MSEC", LagMilliseconds, integer, "The milliseconds since the commit."},
		{"JULIANTIMESTAMP", "", JulianNow, integer, julian},
		{"JULIANTIMESTAMP_PRECISE", "", JulianNow, integer, julian},
		{"RECSOUTPUT", "", RecordsOutput, integer, "The records that the group has mapped since it started."},
		{OSVariable, "", Variable, text, "The environment variable that the second argument names, which must be set."},
	}
}

var environmentKeys = EnvironmentKeys()

// FactOf returns what a call of @GETENV asks for. It holds for every call that Parse has returned.
func FactOf(call *Node) (Fact, bool) {
	group, key := groupAndKey(call)
	for _, row := range environmentKeys {
		if row.Group == group && (row.Key == key && group != OSVariable || group == OSVariable && key != "") {
			return row.Fact, true
		}
	}
	return 0, false
}

func groupAndKey(call *Node) (group, key string) {
	if len(call.Args) > 1 {
		key = call.Args[1].Text
	}
	return strings.ToUpper(call.Args[0].Text), strings.ToUpper(key)
}

// unsupplied are keys of GoldenGate that have no value here.
var unsupplied = []string{"LOGRBA", "REDOTHREAD", "ROWID", "RSN", "NAME", "USERID", "USERNAME", "DOMAINNAME"}

func (p *parser) environment(n *Node) {
	for _, arg := range n.Args {
		if !p.literal(n, arg) {
			return
		}
	}
	if _, ok := FactOf(n); ok {
		return
	}
	group, key := groupAndKey(n)
	var groups, keys []string
	for _, row := range environmentKeys {
		if groups = append(groups, row.Group); row.Group == group {
			keys = append(keys, row.Key)
		}
	}
	switch groups = slices.Compact(groups); {
	case slices.Contains([]string{"STATS", "DELTASTATS", "GGFILEHEADER", "TLFKEY"}, group):
		p.refuse(n.Args[0], "'"+group+"' in @GETENV", "a mapping sees its record, not statistics or the headers of files; remove it")
	case keys == nil:
		p.refuse(n.Args[0], "'"+group+"' in @GETENV", "the groups are "+strings.Join(groups, ", ")+p.Suggest(group, groups))
	case group == OSVariable:
		p.fail(n, "@GETENV needs the name of a variable after 'OSVARIABLE'")
	case keys[0] == "":
		p.fail(n.Args[1], "@GETENV takes nothing after '%s'", group)
	case key == "":
		p.fail(n, "@GETENV needs a key after '%s', one of %s", group, strings.Join(keys, ", "))
	case slices.Contains(unsupplied, key):
		p.refuse(n.Args[1], "'"+key+"' in @GETENV", "no source of this release supplies it; remove it, or place the change with @GETENV ('TRANSACTION', 'CSN')")
	default:
		p.refuse(n.Args[1], "'"+key+"' in @GETENV", "the keys of '"+group+"' are "+strings.Join(keys, ", ")+p.Suggest(key, keys))
	}
}
