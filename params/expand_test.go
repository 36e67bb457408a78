package params

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"trailgate/internal/testkit"
)

// newHome writes files, each a name and then a text, into a new home.
func newHome(t *testing.T, files ...string) string {
	t.Helper()
	home := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(home, files[i])
		testkit.Check(os.MkdirAll(filepath.Dir(path), 0o700))
		testkit.Check(os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return home
}

// statements returns the words that the scanner makes of text, with | between statements.
func statements(t *testing.T, text string) string {
	t.Helper()
	r := read(extractFile, "", "g.prm", "", "g")
	s := r.scanner
	s.frame = s.language.open("h.prm", text, nil)
	var all []string
	for next, ok := s.statement(); ok; next, ok = s.statement() {
		if next.fault != nil {
			t.Fatalf("%q: %v", text, next.fault)
		}
		var words []string
		for _, token := range next.tokens {
			words = append(words, token.Value)
		}
		if first := strings.ToUpper(words[0]); first == "MACROCHAR" || first == "SETENV" {
			r.read(next)
		} else if first != "MACRO" {
			all = append(all, strings.Join(words, " "))
		}
	}
	testkit.Equal(t, nil, r.faults)
	return strings.Join(all, " | ")
}

func TestExpansion(t *testing.T) {
	t.Setenv("TG_DIR", "/a--b")
	t.Setenv("TG_BLANK", "/my home")
	t.Setenv("TG_LIST", "a.b; TABLE a.c")
	t.Setenv("TG_AGAIN", "#m ${TG_DIR}")
	t.Setenv("TG_ODD", `"x, --y;`)
	for text, want := range map[string]string{
		"MACRO #m BEGIN A\nB END;\n#m ()\n#M\nC":                                                  "A | B | A | B | C",
		"macro #m params (#a,\n#a_b) -- END;\nbegin X #a_b #A '#a' end ;\n#m(1, 2)":               "X 2 1 '#a'",
		"MACRO #m PARAMS (#t) BEGIN\n TABLE s.#t; TABLE #t.#t, c##t;\nEND;\n#m (x)":               "TABLE s.x | TABLE x.x , c##t",
		"MACRO #half BEGIN\n, TARGET b.c\nEND;\nMAP a.b #half ();":                                "MAP a.b , TARGET b.c",
		"MACRO #m PARAMS (#k) BEGIN K (#k) END;\n#m ({a, b})\n#m (f(a, ','))":                     "K ( a , b ) | K ( f ( a , ',' ) )",
		"MACRO #m PARAMS (#a, #b) BEGIN X #a-#b+1 END;\n#m (p, -- why\n q)":                       "X p-q+1",
		"MACRO #s BEGIN hr -- schema\nEND;\nTABLE #s().*; TABLE c.#s().t;":                        "TABLE hr.* | TABLE c.hr.t",
		"MACRO #f PARAMS (#x) BEGIN F (#x) END;\nX #f (#f (1))":                                   "X F ( F ( 1 ) )",
		"MACRO #i PARAMS (#x) BEGIN s.#x END;\nMACRO #o PARAMS (#y) BEGIN X #i (#y) END;\n#o (t)": "X s.t",
		"MACRO #m BEGIN X 'END;' a.end; END;\n#m":                                                 "X 'END;' a.end",
		"MACROCHAR $\nMACRO $m PARAMS ($a) BEGIN X s.$a #k v$a END;\n$m (1)":                      "X s.1 #k v$a",
		"MACRO #p BEGIN s3cret END;\nUSERID u PASSWORD #p\nUSERID v PASSWORD #other":              "USERID u PASSWORD s3cret | USERID v PASSWORD #other",
		"X ${TG_DIR}/aa ?TG_DIR/bb s.t?TG_DIR \"${TG_DIR}\" '?TG_DIR'":                            `X /a--b/aa /a--b/bb s.t?TG_DIR "${TG_DIR}" '?TG_DIR'`,
		"X ${TG_BLANK}/aa":          `X "/my home/aa"`,
		"TABLE ?TG_LIST;":           "TABLE a.b | TABLE a.c",
		"TABLE ?TG_AGAIN;":          "TABLE #m ${TG_DIR}",
		"USERID u PASSWORD ?TG_ODD": `USERID u PASSWORD """x, --y;"`,
		"SETENV (TG_DIR = ${TG_DIR}/c)\nSETENV TG_E=\"\"\nX ?TG_DIR ?TG_E Y": `X /a--b/c "" Y`,
		"MACRO #m PARAMS (#d) BEGIN X #d/aa END;\n#m (${TG_DIR})":            "X /a--b/aa",
	} {
		if got := statements(t, text); got != want {
			t.Errorf("%q\ngot  %s\nwant %s", text, got, want)
		}
	}
}

const macroReplicat = `NOLIST
INCLUDE dirprm/lib.mac
LIST
REPLICAT g
obey "./dirprm/target.inc"
CMDTRACE ON
#copy (orders)
CMDTRACE OFF
#copy (lines)`

func TestIncludesAreReadAndEchoedInPlace(t *testing.T) {
	home := newHome(t, "dirprm/g.prm", macroReplicat, "GLOBALS", "NoUseAnsiSqlQuotes",
		"dirprm/lib.mac", "MACRO #copy PARAMS (#t) BEGIN\r\n  MAP s.#t, TARGET t.#t;\r\nEND;",
		"dirprm/target.inc", "\uFEFFTARGETDB LIBFILE libggjava.so")
	path := filepath.Join(home, "dirprm/g.prm")
	got := testkit.Must(LoadReplicat(home, path, "g"))
	var rules []string
	for _, rule := range got.Tables.Rules {
		rules = append(rules, strings.ReplaceAll(fmt.Sprint(rule.Source, rule.Target, rule.Place), home+"/dirprm/", ""))
	}
	testkit.Equal(t, []string{"s.orders t.orders lib.mac:2:3 (in #copy, called at g.prm:7:1)", "s.lines t.lines lib.mac:2:3 (in #copy, called at g.prm:9:1)"}, rules)
	testkit.Equal(t, `NOLIST
REPLICAT g
obey "./dirprm/target.inc"
TARGETDB LIBFILE libggjava.so
-- end of /dirprm/target.inc
CMDTRACE ON
#copy (orders)
-- #copy: MAP s.orders, TARGET t.orders;
CMDTRACE OFF
#copy (lines)`, strings.ReplaceAll(got.Echo, home, ""))
	testkit.Equal(t, true, read(replicatFile, home, path, "", "g").quotesAreLiterals)
}

func doubling(levels int, leaf string) string {
	text := "MACRO #m0 BEGIN " + leaf + " END;\n"
	for i := range levels {
		text += fmt.Sprintf("MACRO #m%d BEGIN #m%d ()\n#m%[2]d () END;\n", i+1, i)
	}
	return text + fmt.Sprintf("#m%d ()", levels)
}

func TestFaultsOfExpansion(t *testing.T) {
	home := newHome(t, "a.inc", "INCLUDE b.inc", "b.inc", "NUMFILES 1\nINCLUDE ./a.inc", "bad.inc", "\n\n\nNOSUCH\nTABLE a.b", "dir/x", "")
	for text, want := range map[string]string{ // the start of each fault, joined by |
		"MACRO #m BEGIN\nEXTRAIL aa\nEND;\nNOSUCH\n #m":                 "g.prm:4:1: unknown parameter NOSUCH|g.prm:2:1: unknown parameter EXTRAIL; did you mean EXTTRAIL? (in #m, called at g.prm:5:2)",
		"MACRO #i BEGIN TABLE x; END;\nMACRO #o BEGIN #i END;\n#o":      `g.prm:1:22: TABLE needs a table's name but found "x"; write it with its schema, as schema.table (the schema of SQLite is main) (in #i, called at g.prm:2:16 in #o, called at g.prm:3:1)`,
		"MACRO #m PARAMS (#a) BEGIN NUMFILES #a END;\n#m (1, 2)":        "g.prm:2:1: the macro #m, defined at g.prm:1:1, takes 1 argument, but this call gives 2",
		"MACRO #m PARAMS (#a) BEGIN NUMFILES #a END;\n#m (1;":           `g.prm:2:1: the macro #m, defined at g.prm:1:1, is called with a "(" that is never closed`,
		"MACRO #copy BEGIN END;\n#cpy ()":                               "g.prm:2:1: the macro #cpy is not defined above this line; did you mean #copy?",
		"MACRO #m BEGIN END;\nMACRO #M BEGIN END;":                      "g.prm:2:1: the macro #M is defined at g.prm:1:1 already",
		"MACRO #m BEGIN\nNUMFILES 1\nMACRO #n BEGIN END;\n#n\nNOSUCH":   `g.prm:1:1: this macro lacks its "END;"|g.prm:5:1: unknown`,
		"MACRO m BEGIN END;":                                            "g.prm:1:7: the name of a macro starts with #",
		"MACRO #m PARAMS (#a, #A) BEGIN END;":                           "g.prm:1:22: PARAMS has this name already",
		"MACRO #m NUMFILES 1 END;":                                      "g.prm:1:10: MACRO needs BEGIN here",
		"MACROCHAR a":                                                   "g.prm:1:11: MACROCHAR needs one character",
		"# it's (only a note\nNOSUCH":                                   `g.prm:1:1: "#" starts a macro name|g.prm:2:1: unknown`,
		"MACRO #a BEGIN #b #b END;\nMACRO #b BEGIN #a END;\n#a\nNOSUCH": "g.prm:3: the macro #a, defined at g.prm:1:1, calls itself without end",
		"MACRO #a PARAMS (#x) BEGIN #a (#x #x #x #x) END;\n#a (y)":      "g.prm:2: macros and includes make this file more than 100 times",
		doubling(50, ""):                                                "g.prm:102: macros and includes make this file more than 100 times",
		doubling(70, ""):                                                "g.prm:142: macros and includes are nested more than 64 deep",
		"INCLUDE a.inc":                                                 "/b.inc:2:9: /a.inc is being read already",
		"INCLUDE bad.inc\nNOSUCH":                                       `/bad.inc:4:1: unknown|/bad.inc:5:1: this TABLE statement lacks|g.prm:2:1: unknown`,
		"INCLUDE no.mac\n#m ()":                                         "g.prm:1:1: INCLUDE names /no.mac, which does not exist|g.prm:2:1: the macro #m is not defined above this line; it may be in",
		"OBEY dir":                                                      "g.prm:1:1: OBEY cannot read its file: /dir is not a regular file",
		"DDL\nINCLUDE MAPPED":                                           `g.prm:2:1: this line looks like a clause of DDL`,
		"SOURCEDB ?TG_UNSET USERID ${TG_NOR}":                           "g.prm:1:10: the variable ?TG_UNSET is not set|g.prm:1:27: the variable ${TG_NOR} is not set",
		"SETENV (A)\nSETENV (A = b, c)\nGETENV ()":                      "g.prm:1:1: SETENV needs|g.prm:2:1: SETENV of A takes one value|g.prm:3:1: GETENV needs",
	} {
		faults, _ := errors.AsType[Faults](read(extractFile, home, "g.prm", text, "g").conclude())
		got, starts := strings.Split(strings.ReplaceAll(faults.Error(), home, ""), "\n"), strings.Split(want, "|")
		for i := range min(len(got), len(starts)) {
			got[i] = got[i][:min(len(got[i]), len(starts[i]))]
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%.70q\ngot  %v\nwant %s", text, faults, want)
		}
	}
}

func TestExpandedPasswordsAreNeverShown(t *testing.T) {
	t.Setenv("TG_X", "hunter2")
	t.Setenv("TG_PASSWORD", "hunter2")
	const login = "MACRO #login PARAMS (#u, #p) BEGIN USERID #u, PASSWORD #p END;\n"
	home := newHome(t, "login.inc", "USERID u, PASSWORD hunter2", "login.mac", login)
	for _, text := range []string{
		"GETENV (TG_X)\nUSERID u PASSWORD ?TG_X",
		"SETENV (A = \"hunter2\")\nGETENV (A)\nUSERID u PASSWORD ${A}",
		"SETENV (\nA =\nhunter2)\nSOURCEDB postgres://u:${A}@h/db\nUSERID u PASSWORD ?A",
		"SETENV (PGPASSWORD = 'hunter2')\nSETENV (B = ?PGPASSWORD)\nGETENV (B)\nUSERID u PASSWORD ?B",
		"INCLUDE login.inc",
		"INCLUDE login.mac\nCMDTRACE\n#login (u, hunter2)",
		login + "MACRO #outer PARAMS (#x) BEGIN #login (u, #x) END;\nCMDTRACE\n#outer (\"hunter2\")",
		"MACRO #unused BEGIN USERID u, PASSWORD hunter2 END;\nMACRO #p BEGIN hunter2 END;\nCMDTRACE\nUSERID u PASSWORD #p ()",
		"MACRO #db PARAMS (#p) BEGIN SOURCEDB postgres://u:#p@h/db USERID u PASSWORD #p END;\n#db (hunter2)",
	} {
		text = "EXTRACT g\nSOURCEDB sqlite:x\nEXTTRAIL aa\nTABLE a.b;\n" + text
		path := writeFile(t, text)
		got, err := LoadExtract(home, path, "g")
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		testkit.Equal(t, "hunter2", got.Login.Password)
		if shown := fmt.Sprint(got.Echo, got.Notices, testkit.Must(ReadMasked(home, path))); strings.Contains(shown, "hunter2") {
			t.Errorf("the password is in\n%s", shown)
		}
	}
	for _, text := range []string{
		"CHECKPOINTSECS ?TG_PASSWORD", "?TG_PASSWORD", "TABLE ?TG_PASSWORD;", "#login (u, hunter2)", login + "#login (hunter2)", login + "#login (u, hunter2",
		"USERID u PASSWORD ?hunter2", "USERID u hunter2", "USERID u, PASSWROD hunter2", "PASSWORD hunter2", "USERID u, PASSWORD ab hunter2",
		"INCLUDE none\n#login (u, hunter2)", "USERID u/hunter2", "USERID u, PASSWORD\n  hunter2",
		"SETENV (DB_PASSWORD = a, hunter2)", "# USERID u PASSWORD hunter2",
	} {
		checked := Check(home, "g.prm", text, ExtractRole, "")
		for _, fault := range checked.Faults {
			if shown := fault.Error() + checked.Excerpt(fault).Text; strings.Contains(strings.ToLower(shown), "hunter2") {
				t.Errorf("%q: the password is in %s", text, shown)
			}
		}
		testkit.Equal(t, true, len(checked.Faults) > 0)
	}
}

func TestAVariableInQuotesDrawsAWarning(t *testing.T) {
	r := read(extractFile, t.TempDir(), "g.prm", "TABLE a.b, WHERE (site = '${SITE}'), EVENTACTIONS (SHELL 'echo ${HOME}');", "g")
	testkit.Equal(t, 1, len(r.notices))
	testkit.Equal(t, true, strings.HasPrefix(r.notices[0].String(), "g.prm:1:26: ${SITE} is in quotes"))
}

func BenchmarkTenThousandMacroCalls(b *testing.B) {
	var text strings.Builder
	text.WriteString("REPLICAT r\nTARGETDB LIBFILE libggjava.so\nMACRO #copy PARAMS (#t) BEGIN MAP sales.#t, TARGET lake.#t; END;\n")
	for i := range 10_000 {
		fmt.Fprintf(&text, "#copy (table_%d)\n", i)
	}
	for b.Loop() {
		testkit.Must(parse(replicatFile, "r.prm", text.String(), "r"))
	}
}
