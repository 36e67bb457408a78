package mapping_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"trailgate/dirdat/change"
	"trailgate/internal/mapping"
	"trailgate/internal/message"
	"trailgate/internal/testkit"
)

func people() *change.Table {
	integer, text := change.Type{Kind: change.Int, Size: 32}, change.Type{Kind: change.Text}
	return &change.Table{Name: named("a.t"), Key: []int{0}, FullImages: true, Columns: []change.Column{
		{Name: "id", Type: integer, NotNull: true}, {Name: "name", Type: text}, {Name: "qty", Type: integer},
	}}
}

const opLetters = " IUKDTRL"

// recordOf reads "U 1,a,2 1,b,_": the operation, and its images. _ is absent, ~ is NULL, and - an image that does not exist.
func recordOf(source *change.Table, text string) *change.Record {
	fields := strings.Fields(text)
	record := &change.Record{Op: change.Op(strings.Index(opLetters, fields[0])), Table: source, Pos: change.Pos{Stamp: 1, Offset: 2}}
	images := map[change.Op][]*change.Row{change.Insert: {&record.After}}[record.Op]
	if images == nil {
		images = []*change.Row{&record.Before, &record.After}
	}
	for i, image := range fields[1:] {
		for value := range strings.SplitSeq(image, ",") {
			switch n, err := strconv.Atoi(value); {
			case value == "-":
			case value == "_":
				*images[i] = images[i].AppendAbsent()
			case value == "~":
				*images[i] = images[i].AppendNull()
			case err == nil:
				*images[i] = images[i].AppendInt(int64(n))
			default:
				*images[i] = images[i].AppendText(value)
			}
		}
	}
	return record
}

func spellRow(row change.Row) string {
	var values []string
	for len(row) > 0 {
		v, rest, err := row.Cut()
		testkit.Check(err)
		values, row = append(values, strings.NewReplacer("(absent)", "_", "NULL", "~").Replace(v.String())), rest
	}
	return strings.Join(values, ",")
}

// spell is the reverse of recordOf. A + marks the second half of a pos, and tokens follow in brackets.
func spell(t *testing.T, record *change.Record) string {
	for _, image := range []change.Row{record.Before, record.After} {
		testkit.Check(image.Split(make([]change.Value, len(record.Table.Columns))))
	}
	parts := []string{opLetters[record.Op:][:1] + strings.Repeat("+", int(record.Pos.Offset%2)), spellRow(record.Before), spellRow(record.After)}
	if record.Op == change.Update && record.Before == nil {
		parts[1] = "-"
	}
	if len(record.Tokens) > 0 {
		parts = append(parts, "["+spellRow(record.Tokens)+"]")
	}
	if record.Pos.Offset > 3 {
		t.Errorf("the pos has moved to %v", record.Pos)
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func spellOutcome(t *testing.T, outcome mapping.Outcome, err error) (spelt []string) {
	if row, ok := errors.AsType[*message.RowError](err); ok {
		return []string{fmt.Sprintf("error %d: %v", row.Number, err)}
	}
	for _, record := range testkit.Must(outcome, err).Records {
		spelt = append(spelt, spell(t, record))
	}
	for _, event := range outcome.Events {
		spelt = append(spelt, fmt.Sprintf("event %q", event.Values))
	}
	return spelt
}

func through(t *testing.T, routes []*mapping.Route, record *change.Record) string {
	var got []string
	sent := spell(t, record)
	for _, route := range routes {
		outcome, err := route.Apply(record)
		got = append(got, spellOutcome(t, outcome, err)...)
		for _, out := range outcome.Records {
			testkit.Equal(t, true, out.Table == route.Target)
		}
	}
	testkit.Equal(t, sent, spell(t, record))
	return strings.Join(got, "; ")
}

// describe spells a definition: its columns, with * on the key, and ? at the end if images may lack columns.
func describe(table *change.Table) string {
	var columns []string
	for _, column := range table.Columns {
		columns = append(columns, column.Name+":"+column.Type.Kind.String()[:3])
	}
	for _, i := range table.Key {
		columns[i] = "*" + columns[i]
	}
	return strings.Join(columns, " ") + map[bool]string{false: " ?"}[table.FullImages]
}

const (
	to        = "MAP a.t, TARGET b.t, "
	unchanged = "*id:int name:tex qty:int"
)

// Of two shares, the keys 1 and 3 have different ones.
var rowCases = []struct {
	stage                  func(*testing.T, string) *mapping.Mapping
	statements, definition string
	// rows are "record => outcome". An error is matched by the parts between its "…".
	rows []string
}{
	{replicat, to + "COLMAP (USEDEFAULTS, NAME = @STRUP (name), twice = qty*2, was = @BEFORE (qty));", unchanged + " twice:int was:int ?", []string{
		"I 1,a,2 => I 1,A,2,4,_", "U 1,a,2 1,b,3 => U 1,A,2,4,2 1,B,3,6,2", "U - 1,_,~ => U - 1,_,~,~,_", "D 1,_,_ => D 1,_,_,_,_",
		"I 1,a,many => error 0: …g.prm:3:65: in this insert of a.t, column \"twice\"…is none", "R => R", "K 1,a,2 2,_,2 => K 1,A,2,4,2 2,A,2,4,2",
	}},
	{replicat, to + "COLMAP (no = id label = name);", "*no:int label:tex", []string{"K 1,_,_ 2,b,3 => K 1,_ 2,b", "U - 1,b,3 => U - 1,b"}},
	{replicat, "MAP A.T, TARGET b.t;\nMAP a.gone, TARGET b.t;\nMAP A.T, TARGET b.u;", unchanged, []string{"R => R", "I 1,a,2 => I 1,a,2; I 1,a,2"}},
	{replicat, to + "COLS (qty, id);", "*id:int qty:int", []string{"I 1,a,2 => I 1,2"}},
	{extract, "TABLE a.t, TARGET b.t, COLSEXCEPT (name), COLMAP (USEDEFAULTS, hint = @MASK (name, 1, 0));", "*id:int qty:int hint:tex", []string{
		"U 1,ann,2 1,bob,2 => U 1,2,a** 1,2,b**", "D 1,ann,2 => D 1,2,a**",
	}},

	{replicat, to + "KEYCOLS (name);", "id:int *name:tex qty:int", []string{
		"U 1,a,2 1,b,2 => K 1,a,2 1,b,2", "K 1,a,2 2,a,2 => U 1,a,2 2,a,2", "U 1,a,2 1,_,3 => U 1,a,2 1,a,3",
		`U - 1,b,2 => error 0: …key column "name"…ADD TRANDATA a.t, ALLCOLS`, `D 1,_,_ => error 0: …key column "name"`,
	}},
	{replicat, to + "KEYCOLS (id);", unchanged, []string{"U - 1,b,2 => U - 1,b,2"}},
	{replicat, to + `COLMAP (USEDEFAULTS, id = id \ 10);`, unchanged, []string{
		"U - 11,b,2 => U - 1,b,2", "K 11,_,_ 21,b,2 => U 1,_,_ 1,b,2", "K 11,_,_ 12,b,2 => K 1,_,_ 2,b,2",
	}},

	{pump, "TABLE a.t, WHERE (qty >= 5);", unchanged, []string{
		"I 1,a,5 => I 1,a,5", "I 1,a,4 => ", "I 1,a,~ => ", "U 1,a,5 1,a,4 => ", "U 1,a,4 1,a,5 => U 1,a,4 1,a,5", "U 1,a,5 1,b,_ => U 1,a,5 1,b,_",
		"D 1,a,4 => ", "R => R", `D 1,_,_ => error 0: …WHERE cannot be decided…column "qty"…ADD TRANDATA a.t, ALLCOLS`,
	}},
	{replicat, to + "FILTER (ON INSERT, ON UPDATE, qty > 0), FILTER (IGNORE INSERT, RAISEERROR 21000, id < 9);", unchanged, []string{
		"I 9,a,1 => I 9,a,1", "I 1,a,0 => ", "D 1,_,_ => D 1,_,_", "U - 9,a,0 => ", "U - 9,a,1 => error 21000: …REPERROR (21000, response)",
	}},
	{replicat, to + "FILTER (@RANGE (2, 2));\nMAP a.t, TARGET b.u, FILTER (@RANGE (1, 2) AND qty > 0);", unchanged, []string{
		"I 1,a,2 => I 1,a,2", "U - 1,a,2 => U - 1,a,2", "K 1,_,_ 3,a,2 => D 1,_,_; I+ 3,a,2", "K 3,_,_ 1,a,2 => I+ 1,a,2; D 3,_,_", "R => R; R",
		`K 3,_,_ 1,_,2 => error 0: …enters this @RANGE…column "name"…; D 3,_,_`,
	}},
	{replicat, to + "FILTER (@RANGE (2, 2));\n" + to + "FILTER (@RANGE (1, 2));", unchanged, []string{
		"K 1,_,_ 3,a,2 => D 1,_,_; I+ 3,a,2", "K 3,_,_ 1,a,2 => D 3,_,_; I+ 1,a,2", "U - 3,a,2 => U - 3,a,2",
	}},
	{replicat, to + "FILTER (@RANGE (2, 2));\n" + to + ";", unchanged, []string{"K 1,_,_ 3,a,2 => K 1,_,_ 3,a,2", "K 3,_,_ 1,a,2 => K 3,_,_ 1,a,2"}},
	{replicat, to + "COLMAP (id = id, label = @CASE (name, 'a', 'A'));", "*id:int label:tex ?", []string{"U 1,a,2 1,z,2 => U 1,_ 1,_", "U 1,z,2 1,a,2 => U 1,_ 1,A"}},
	{replicat, to + "EVENTACTIONS (LOG);\n" + to + "WHERE (qty = 0), EVENTACTIONS (IGNORE);", unchanged, []string{"I 1,a,0 => I 1,a,0; event []; event []"}},
	{replicat, to + "FILTER (@RANGE (2, 2, qty));", unchanged, []string{
		"U 5,a,1 5,a,3 => D 5,a,1", "U 5,a,3 5,_,1 => I+ 5,a,1", `U - 5,a,1 => error 0: …column "qty"`,
	}},
	{replicat, to + "INSERTALLRECORDS, FILTER (@RANGE (2, 2));", "id:int name:tex qty:int", []string{"K 1,_,_ 3,a,2 => ", "K 3,_,_ 1,a,2 => I 1,a,2"}},

	{extract, "TABLE a.t, TOKENS (TK-A = qty + 1 TK-B = name);", unchanged, []string{"I 1,~,2 => I 1,~,2 [TK-A,3]", "D 1,a,_ => D 1,a,_ [TK-B,a]"}},

	{replicat, "GETUPDATEBEFORES\nINSERTALLRECORDS\n" + to + "COLMAP (id = id, op = @STREXT (@GETENV ('GGHEADER', 'OPTYPE'), 1, 2), " +
		"image = @GETENV ('GGHEADER', 'BEFOREAFTERINDICATOR'));", "id:int op:tex image:tex", []string{
		"K 1,a,2 2,a,2 => I 1,PK,BEFORE; I+ 2,PK,AFTER", "U - 1,a,2 => I 1,SQ,AFTER", "D 1,_,_ => I 1,DE,BEFORE",
	}},
	{replicat, "INSERTUPDATES\n" + to + ";", unchanged, []string{"U 1,a,2 1,_,3 => I 1,a,3", "D 1,a,2 => D 1,a,2"}},
	{replicat, "UPDATEDELETES\nINSERTDELETES\nUPDATEINSERTS\n" + to + ";", unchanged, []string{"D 1,a,2 => I 1,a,2", "I 1,a,2 => U - 1,a,2"}},
	{replicat, "IGNOREDELETES\n" + to + "COLMAP (USEDEFAULTS, state = 0);\nGETDELETES\nIGNOREINSERTS\nIGNOREUPDATES\nUPDATEDELETES\n" +
		to + "COLMAP (id = id, state = 'gone', cause = 'delete');", unchanged + " state:tex cause:tex ?", []string{
		"I 1,a,2 => I 1,a,2,0,_", "D 1,_,_ => U - 1,_,_,gone,delete", "R => R",
	}},
	{replicat, to + "WHERE (qty > 1);\n" + to + "WHERE (name = 'a');", unchanged, []string{"I 1,a,2 => I 1,a,2", "I 1,a,0 => I 1,a,0", "I 1,b,0 => "}},
	{replicat, to + "WHERE (qty > 1);\n" + to + "WHERE (name = 'a');\nALLOWDUPTARGETMAP", unchanged, []string{"I 1,a,2 => I 1,a,2; I 1,a,2", "R => R"}},
	{extract, "TABLE a.*;\nTABLE *.t, COLSEXCEPT (name);", unchanged + " ?", []string{"I 1,secret,2 => I 1,_,2"}},
	{extract, "TABLE a.t;\nTABLE a.t, KEYCOLS (qty);", "id:int name:tex *qty:int", []string{"U 1,a,2 1,a,3 => K 1,a,2 1,a,3"}},

	{extract, "COMPRESSUPDATES\nCOMPRESSDELETES\nTABLE a.t;", unchanged + " ?", []string{
		"U 1,a,2 1,a,3 => U 1,a,2 1,_,3", "U - 1,a,3 => U - 1,a,3", "K 1,a,2 2,a,2 => K 1,a,2 2,a,2", "D 1,a,2 => D 1,_,_", "I 1,a,2 => I 1,a,2",
	}},
	{extract, "COMPRESSUPDATES\nTABLE a.t, COLMAP (id = id, name = name, op = @GETENV ('GGHEADER', 'OPTYPE'));", "*id:int name:tex op:tex ?", []string{
		"U 1,a,2 1,a,3 => U 1,a,SQL COMPUPDATE 1,_,SQL COMPUPDATE",
	}},
	{extract, "LOGALLSUPCOLS\nCOMPRESSDELETES\nIGNOREUPDATEBEFORES\nTABLE a.t;", unchanged, []string{"D 1,a,2 => D 1,a,2"}},
	{extract, "NOLOGALLSUPCOLS\nNOCOMPRESSDELETES\nTABLE a.t;", unchanged + " ?", []string{"U 1,a,2 1,a,3 => U 1,_,_ 1,a,3", "D 1,a,2 => D 1,a,2"}},
	{extract, "NOLOGALLSUPCOLS\nGETUPDATEBEFORES\nTABLE a.t;", unchanged + " ?", []string{"U 1,a,2 1,a,3 => U 1,a,2 1,a,3", "D 1,a,2 => D 1,_,_"}},
	{extract, "TABLE a.t, GETBEFORECOLS (ON UPDATE KEYANDMOD, ON DELETE ALLEXCLUDING (qty));", unchanged + " ?", []string{
		"U 1,a,2 1,a,3 => U 1,_,2 1,a,3", "D 1,a,2 => D 1,a,_",
	}},

	{replicat, to + ";\nTABLE a.t, WHERE (qty = 0), EVENTACTIONS (SHELL ('x', VAR $1 = name, VAR $who = id + 1));", unchanged, []string{
		`I 1,$(x),0 => event ["$(x)" "2"]; I 1,$(x),0`, `I 1,~,0 => event ["" "2"]; I 1,~,0`, "I 1,a,1 => I 1,a,1", "R => R",
	}},
	{extract, "DDL INCLUDE ALL EVENTACTIONS (SHELL ('x', VAR $1 = @GETENV ('GGHEADER', 'TABLENAME')))\nTABLE a.t, EVENTACTIONS (LOG);", unchanged, []string{
		`L => L; event ["a.t"]`, `T => T; event ["a.t"]`, "I 1,a,1 => I 1,a,1; event []", "R => R",
	}},
	{replicat, "DDL INCLUDE UNMAPPED EVENTACTIONS (STOP)\nMAP z.z, TARGET z.z;\nTABLE a.t, EVENTACTIONS (LOG);", unchanged, []string{"L => event []", "R => "}},
	{pump, "DDL INCLUDE ALL EVENTACTIONS (STOP)\nPASSTHRU\nTABLE a.t;", unchanged, []string{"L => L; event []"}},
}

func TestRows(t *testing.T) {
	for _, c := range rowCases {
		source := people()
		routes := testkit.Must(c.stage(t, c.statements).Routes(source))
		if got := describe(routes[0].Target); got != c.definition {
			t.Errorf("%s\ngot %s, want %s", c.statements, got, c.definition)
		}
		for _, row := range c.rows {
			sent, want, _ := strings.Cut(row, " => ")
			got := through(t, routes, recordOf(source, sent))
			matches := got == want || strings.Contains(want, "…") && !strings.Contains(got, "many")
			for part := range strings.SplitSeq(want, "…") {
				matches = matches && strings.Contains(got, part)
			}
			if !matches {
				t.Errorf("%s\n%s\ngot %s", c.statements, row, got)
			}
		}
	}
}

func TestMappingARowCostsNoAllocation(t *testing.T) {
	for _, c := range rowCases {
		source := people()
		route, record := testkit.Must(c.stage(t, c.statements).Routes(source))[0], recordOf(source, "U 1,a,6 1,b,7")
		if allocations := testing.AllocsPerRun(20, func() { testkit.Must(route.Apply(record)) }); allocations != 0 {
			t.Errorf("%s: %v allocations a record", c.statements, allocations)
		}
	}
}
