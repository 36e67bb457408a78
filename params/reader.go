package params

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	defaultPort               = 7809
	defaultGroupTransOps      = 1000
	defaultCheckpointInterval = 10 * time.Second
	defaultCheckInterval      = 10 * time.Minute
)

// A reader gathers the settings of one parameter file, statement by statement.
type reader struct {
	findings
	kind  fileKinds
	file  File
	group string
	// seen has the place of the first of each parameter that was read.
	seen map[string]Place

	login         Login
	trail         string
	remote        Remote
	properties    string
	load          LoadOptions
	groupTransOps int
	run           Common
	output        BatchFile
	input         string
	delay         time.Duration
	manager       Manager
	outputDirs    []string
	// quotesAreLiterals is NOUSEANSISQLQUOTES in GLOBALS.
	quotesAreLiterals bool
	// unlessBatch are faults only if the file has no SOURCEISTABLE or SPECIALRUN.
	unlessBatch Faults
	// shown has each GETENV, not yet masked.
	shown []Notice

	tables  Tables
	toggles Toggles
	catalog NamePart
	// unused are the positional parameters that no TABLE or MAP has followed yet.
	unused []*Args
}

func parse(kind fileKinds, path, text, group string) (*reader, error) {
	r := &reader{
		kind: kind, file: File{Path: path}, group: strings.ToUpper(group), seen: map[string]Place{},
		groupTransOps: defaultGroupTransOps, run: Common{CheckpointInterval: defaultCheckpointInterval},
		manager: Manager{Port: defaultPort, CheckInterval: defaultCheckInterval},
	}
	if strings.Contains(text, "\x00") {
		return nil, Faults{{Place: Place{File: path}, Text: "this is not UTF-8 text, nor UTF-16 with a byte order mark; save it as UTF-8"}}
	}
	s := newScanner(path, text)
	for next, ok := s.statement(); ok; next, ok = s.statement() {
		r.read(next)
	}
	r.checkBatch()
	r.checkBounds()
	r.showVariables(secretName.MatchString)
	// What seems to be missing from a file with faults is most often in one of its faulty statements.
	if len(r.faults) == 0 {
		r.finish()
	}
	var err error
	if r.file.Notices, err = r.result(); err != nil {
		return nil, err
	}
	r.file.Echo = s.masked()
	return r, nil
}

func (r *reader) read(next scanned) {
	first := next.tokens[0]
	at, name := placeOf(first.Pos), strings.ToUpper(first.Value)
	row, known := findParameter(name, r.kind)
	if !known && (next.fault == nil || next.fault.Place != at) {
		r.unknown(next)
		return
	}
	tree, fault := next.parse()
	if fault != nil {
		r.faults = append(r.faults, *fault)
		return
	}
	args := &Args{found: &r.findings, rest: tree.Arguments[1:], name: name, subject: name, at: at, subjectAt: at, inFile: true}
	if row.read == nil {
		row.judge(r, args)
		return
	}
	row.read(r, args)
	args.End()
	if !r.has(name) {
		r.seen[name] = at
	}
}

func (r *reader) has(name string) bool {
	_, seen := r.seen[name]
	return seen
}

// commandVerbs start the shell commands that get pasted into parameter files.
var commandVerbs = []string{
	"ADD", "ALTER", "CREATE", "DBLOGIN", "DELETE", "EDIT", "INFO", "KILL", "LAG", "REGISTER", "SEND", "START", "STATS",
	"STATUS", "STOP", "UNREGISTER", "VIEW",
}

// unknown says as exactly as it can why a statement is no parameter of this file.
func (r *reader) unknown(next scanned) {
	first := next.tokens[0]
	at, name := placeOf(first.Pos), strings.ToUpper(first.Value)
	second := ""
	if len(next.tokens) > 1 {
		second = strings.ToUpper(next.tokens[1].Value)
	}
	const ampersand = `if this line goes on from the one above, end that one with "&"`
	switch kinds := kindsOf(name); {
	case kinds != 0:
		r.refuse(at, fmt.Sprintf("%s is a parameter of %v, not of %v", name, kinds, r.kind))
	case name[0] == '#' && second != "(":
		r.malformed(at, `"#" starts a macro name; comments start with "--"`)
	case substitutionFault(first.Value) != "":
		r.refuse(at, substitutionFault(first.Value))
	case slices.Contains(commandVerbs, name):
		if kindsOf(second) != 0 || slices.Contains([]string{"TRANDATA", "SUBDIRS", "PARAMS", "MANAGER", "MGR", "ALL"}, second) {
			name += " " + second
		}
		r.malformed(at, name+" is a ggsci command, not a parameter; remove it here and type it at the ggsci prompt")
	case first.Type == symbolToken:
		r.malformed(at, fmt.Sprintf("a parameter cannot start with %q; %s", first.Value, ampersand))
	case placeholder.MatchString(first.Value):
		r.malformed(at, fmt.Sprintf("found an unfilled %q in place of a parameter", placeholder.FindString(first.Value)))
	default:
		remedy := Suggest(name, parameterNames(r.kind))
		if remedy == "" {
			remedy = `; comments start with "--", and ` + ampersand
		}
		r.malformed(at, "unknown parameter "+MaskURL(first.Value)+remedy)
	}
}

// finish checks the file as a whole, and fills in the defaults that depend on the whole.
func (r *reader) finish() {
	require := func(holds bool, what string) {
		if !holds {
			r.malformed(Place{File: r.file.Path}, fmt.Sprintf("%v needs %s", r.kind, what))
		}
	}
	switch r.kind {
	case extractFile:
		require(r.has("EXTRACT") || r.run.Batch, "the line "+firstLine(r.kind, r.group))
		require(r.login.URL != "", "SOURCEDB and the URL of its database, such as postgres://host:5432/shop or sqlite:shop.db")
		require(r.trail != "" || r.run.Batch, "EXTTRAIL and the path of its trail, such as ./dirdat/aa")
		require(r.output.Path != "" || !r.run.Batch, "EXTFILE, or RMTHOST and RMTFILE, to go with SOURCEISTABLE")
		require(r.has("RMTHOST") || !r.has("RMTFILE"), "RMTHOST <host>, MGRPORT <port> to go with RMTFILE")
		require(len(r.tables.Rules) > 0, "a TABLE statement, such as TABLE sales.*;")
	case pumpFile:
		require(r.has("EXTRACT"), "the line "+firstLine(r.kind, r.group))
		require(r.has("RMTHOST"), "RMTHOST <host>, MGRPORT <port>")
		require(r.trail != "", "RMTTRAIL and the path of its trail, such as ./dirdat/bb")
		require(len(r.tables.Rules) > 0, "a TABLE statement, such as TABLE sales.*;")
	case replicatFile:
		require(r.has("REPLICAT") || r.run.Batch, "the line "+firstLine(r.kind, r.group))
		require(r.input != "" || !r.run.Batch, "EXTFILE or EXTTRAIL, to go with SPECIALRUN")
		r.properties = cmp.Or(r.properties, "dirprm/"+strings.ToLower(r.group)+".properties")
		require(r.has("TARGETDB"), "TARGETDB LIBFILE libggjava.so SET property=<properties file>")
		require(len(r.tables.Rules) > 0, "a MAP statement, such as MAP sales.*, TARGET sales.*;")
	case managerFile:
		r.finishManager()
	}
	if r.kind != extractFile && r.tables.DDL == nil {
		r.tables.DDL = DDLFilter{{Scope: DDLAll}}
	}
	for _, positional := range r.unused {
		r.noEffect(positional.subjectAt, positional.name, "it holds only for the statements below it, and no TABLE or MAP follows")
	}
}
