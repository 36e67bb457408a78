package mapping_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"trailgate/dirdat/change"
	"trailgate/internal/mapping"
	"trailgate/internal/testkit"
	"trailgate/params"
)

func load(b *testing.B, statements string) params.Tables {
	path := filepath.Join(b.TempDir(), "g.prm")
	testkit.Check(os.WriteFile(path, []byte("REPLICAT g\nTARGETDB LIBFILE libggjava.so\n"+statements), 0o600))
	return testkit.Must(params.LoadReplicat(b.TempDir(), path, "g")).Tables
}

// manyMaps has a wildcard in every other statement.
func manyMaps(count int, clauses string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "MAP a.t%d_%s, TARGET b.*%s;\n", i, [2]string{"x", "*"}[i%2], clauses)
	}
	return text.String()
}

const someClauses = ", COLMAP (USEDEFAULTS, total = qty * 2, label = @STRCAT (@STRUP (name), '-', id)), WHERE (qty > 0)"

func BenchmarkReadTenThousandMapsWithClauses(b *testing.B) {
	text := manyMaps(10_000, someClauses)
	for b.Loop() {
		load(b, text)
	}
}

func BenchmarkResolveTenThousandTables(b *testing.B) {
	statements := load(b, manyMaps(10_000, someClauses))
	tables := make([]*change.Table, len(statements.Rules))
	for i := range tables {
		tables[i] = people()
		tables[i].Name.Name = fmt.Sprintf("t%d_x", i)
	}
	for b.Loop() {
		m := mapping.New(statements, mapping.FromTrail)
		for _, table := range tables {
			if len(testkit.Must(m.Routes(table))) != 1 {
				b.Fatalf("%v has not one route", table.Name)
			}
		}
	}
}

func BenchmarkInsert(b *testing.B) {
	for _, c := range []struct{ name, statements string }{
		{"OneMap", manyMaps(1, "")},
		{"TenThousandMaps", manyMaps(10_000, "")},
		{"Where", manyMaps(1, ", WHERE (qty > 0)")},
		{"Range", manyMaps(1, ", FILTER (@RANGE (1, 1))")},
		{"WhereAndColmap", manyMaps(1, someClauses)},
		{"Hash", manyMaps(1, ", COLMAP (USEDEFAULTS, name = @HASH (name))")},
	} {
		b.Run(c.name, func(b *testing.B) {
			m, record := mapping.New(load(b, c.statements), mapping.FromTrail), recordOf(people(), "I 1234,somebody,20")
			record.Table.Name.Name = "t0_x"
			b.ReportAllocs()
			for b.Loop() {
				testkit.Must(testkit.Must(m.Routes(record.Table))[0].Apply(record))
			}
		})
	}
}
