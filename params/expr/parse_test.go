package expr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alecthomas/participle/v2/lexer"

	"trailgate/internal/testkit"
	"trailgate/params"
	"trailgate/params/expr"
)

// shapes is shared, so that most cases meet a tree that another has left.
var shapes = expr.Shapes{}

func parse(text string) (*expr.Node, []expr.Fault) {
	return expr.Parse([]expr.Piece{{Pos: lexer.Position{Line: 1, Column: 1}, Text: text}}, expr.Options{Suggest: params.Suggest, Shapes: shapes})
}

var trees = map[string]string{
	`a+b*c-d`:                         `((a + (b * c)) - d)`,
	`1*x-'y'+"z"`:                     `(((1 * x) - 'y') + "z")`,
	`1-2/3+4`:                         `((1 - (2 / 3)) + 4)`,
	`1-2=3+4`:                         `((1 - 2) = (3 + 4))`,
	`a\2=0 or b<>1 AND c!=2`:          `(((a \ 2) = 0) OR ((b <> 1) AND (c <> 2)))`,
	`(a+b)/-1.50>=.5`:                 `(((a + b) / -1.50) >= .5)`,
	`-a- -2`:                          `((0 - a) - -2)`,
	`"Order ""No""" <= 'it''s'`:       `("Order ""No""" <= 'it''s')`,
	`größe$#=@present and 2nd<>@Null`: `((größe$# = @PRESENT) AND (2nd <> @NULL))`,
	`@getEnv("ggheader","optype")`:    `@GETENV ('ggheader', 'optype')`,
	`@coltest(a,null,Missing)`:        `@COLTEST (a, NULL, MISSING)`,
	`@strcat('\u00e9\x41\102\q',a)`:   `@STRCAT ('éAB\q', a)`,
	`@if(a,'\x41',@datenow())`:        `@IF (a, '\x41', @DATENOW ())`,
}

func TestTrees(t *testing.T) {
	for text, want := range trees {
		root, faults := parse(text)
		if faults != nil {
			t.Fatalf("%s: %v", text, faults)
		}
		testkit.Equal(t, want, root.String())
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string][]string{
		`@STRCT (a) + @IF (a, b)`:    {"1: unknown function @STRCT; did you mean @STRCAT?", "14: @IF cannot take 2 arguments; write @IF (condition, a, b)"},
		`@STRSUB (a, 'x', 'y', 'z')`: {"1: @STRSUB cannot take 4 arguments"},
		`@MASK (a, 1)`:               {"1: @MASK cannot take 2 arguments"},
		`@MASK (a, 1, b, 'xx')`:      {"14: @MASK needs a whole number", "17: @MASK needs one character"},
		`a +`:                        {`3: the expression ends too soon, after "+"`},
		`a + * b`:                    {`5: a value must follow "+", but found "*"`},
		`* b`:                        {`1: an expression cannot start with "*"`},
		`@STRCAT (a b)`:              {`12: an operator or a comma is missing before "b"`},
		`@STRCAT (a, )`:              {`13: a value must follow ","`},
		`@STRCAT (a, @STRUP (b +))`:  {`24: a value must follow "+"`},
		`a = 1, b = 2`:               {"6: only the arguments of a function"},
		`a is null`:                  {"3: an expression is not SQL"},
		`strcat (a)`:                 {"1: the name of a function starts with @"},
		`a || b`:                     {`3: "|" is no operator`},
		`t.a`:                        {"2: write a column without its table"},
		`a ! b`:                      {`3: "!" is no operator`},
		`@IF (a, @NULL, 1)`:          {"9: @NULL can only follow = or <>"},
		`@COLTEST (a, MISING)`:       {"14: @COLTEST needs one of PRESENT, NULL, MISSING, INVALID here; did you mean MISSING?"},
		`@BEFORE (a + 1)`:            {"12: @BEFORE needs the name of a column"},
		`@RANGE (3, 2)`:              {"9: @RANGE needs a whole number from 1 to 2"},
		`@TOKEN (a)`:                 {"9: @TOKEN needs text in single quotes"},
		`@HASH (a, 'pepper')`:        {"11 refused: a key of @HASH in the file"},
		`@HASH (a, @GETENV ('OSVARIABLE', 'SALT'))`: {"34 refused: this variable as the key of @HASH"},
		`@DBFUNCTION ('now()')`:                     {"1 refused: @DBFUNCTION is refused"},
		`@DATE ('TTS', 'x', a)`:                     {"8 refused: the date format TTS", "15: this date format has no part"},
		`@GETENV ('GGHEADER', 'OPTYP')`:             {"22 refused: 'OPTYP' in @GETENV is refused: the keys of 'GGHEADER' are"},
		`@GETENV ('RECORD', 'ROWID')`:               {"20 refused: 'ROWID' in @GETENV is refused: no source"},
		`@GETENV ('STATS', 'DML')`:                  {"10 refused: 'STATS' in @GETENV"},
		`@GETENV ('LAG')`:                           {"1: @GETENV needs a key after 'LAG', one of MIN, SEC, MSEC"},
		strings.Repeat("(", 1<<20):                  {"65: parentheses are nested more than 64 deep"},
		strings.Repeat("1+", 1<<20) + "1":           {"20001: this expression has more than 20000 words"},
	} {
		_, faults := parse(text)
		if len(faults) != len(want) {
			t.Errorf("%.40s: got %v, want %q", text, faults, want)
			continue
		}
		for i, fault := range faults {
			got := fmt.Sprintf("%d%s: %s", fault.Pos.Column, map[bool]string{true: " refused"}[fault.Refused], fault.Text)
			if !strings.HasPrefix(got, want[i]) {
				t.Errorf("%.40s: got %q, want %q", text, got, want[i])
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range trees {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, faults := parse(text)
		if (root == nil) == (faults == nil) {
			t.Fatalf("got the tree %v and the faults %v", root, faults)
		}
		// Printing adds parentheses, and does not write escapes back.
		if root == nil || len(text) > 64 || strings.Contains(text, `\`) {
			return
		}
		again, faults := parse(root.String())
		if faults != nil || again.String() != root.String() {
			t.Fatalf("%v is read back as %v, with the faults %v", root, again, faults)
		}
	})
}
