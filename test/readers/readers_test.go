package readers_test

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"trailgate/test/readers"
)

func TestBothReadersSpellValuesAsDocumented(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "rows.parquet")
	rows := readers.Query(t, `COPY (FROM (VALUES (1, 'é', 0.10, '\x00a'::BLOB, ['a', 'b']), (2, NULL, NULL, ''::BLOB, NULL)) v(id, name, price, data, list))
		TO '`+path+`'; SELECT id, name, price, id FROM `+readers.Parquet(path)+` ORDER BY 1 DESC`)
	if diff := cmp.Diff([][]string{{"2", "NULL", "NULL", "2"}, {"1", "é", "0.10", "1"}}, rows); diff != "" {
		t.Errorf("DuckDB (-want +got):\n%s", diff)
	}
	if count := readers.Count(t, dir+"/**/*.parquet"); count != 2 {
		t.Errorf("counted %d rows, want 2", count)
	}
	want := [][]string{{"1", "é", "0.10", "0061", "[a,b]"}, {"2", "NULL", "NULL", "", "NULL"}}
	if diff := cmp.Diff(want, readers.Read(t, path)[0].Rows); diff != "" {
		t.Errorf("pyarrow (-want +got):\n%s", diff)
	}
}
