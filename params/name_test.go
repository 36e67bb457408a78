package params

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNameMatches(t *testing.T) {
	for _, c := range []struct {
		pattern, catalog, schema, table string
		want                            bool
	}{
		{"SALES.ORDERS", "", "sales", "Orders", true},
		{`sales."Orders"`, "", "sales", "orders", false},
		{`sales."a*"`, "", "sales", "ab", false},
		{`sales."a*"`, "", "sales", "a*", true},
		{"s.é?", "", "s", "É林", true},
		{"s.*", "", "s", `a/b\[`, true},
		{"*.*.*", "", "s", "t", true},
		{"*.*", "pdb", "s", "t", true},
		{"pdb.s.t", "", "s", "t", false},
		{"pdb.s.t", "other", "s", "t", false},
	} {
		if got := name(t, c.pattern).Matches(c.catalog, c.schema, c.table); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestWildcardsAgreeWithRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[abA*?]{0,7}`).Draw(t, "pattern")
		text := rapid.StringMatching(`[abB*]{0,8}`).Draw(t, "text")
		want := regexp.MustCompile("(?i)^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$").MatchString(text)
		if got := MatchWildcard(pattern, text); got != want {
			t.Fatalf("got %t", got)
		}
	})
}

func TestAnyNameCanBeQuoted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		part := rapid.StringMatching(`[a."' ;,()&#?*<>{}$林-]{1,8}`)
		want := Name{Schema: NamePart{part.Draw(t, "schema"), true}, Table: NamePart{part.Draw(t, "table"), true}}
		r, err := parse(pumpFile, "g.prm", "EXTRACT g\nRMTHOST h MGRPORT 1\nRMTTRAIL aa\nTABLE "+want.String()+";", "g")
		if err != nil || r.tables.Rules[0].Source != want {
			t.Fatalf("%v did not come back: %v", want, err)
		}
	})
}
