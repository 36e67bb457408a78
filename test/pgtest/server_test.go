package pgtest_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"trailgate/test/pgtest"
)

func TestServerKeepsItsRowsAcrossACrashAndLeavesNoFiles(t *testing.T) {
	var dir string
	t.Run("life", func(t *testing.T) {
		server := pgtest.New(t, pgtest.Options{Password: "p@ss/word"})
		db := server.Database(t)
		dir = db.Value("SHOW data_directory")
		db.Exec("CREATE TABLE t AS SELECT 7 AS n")
		server.Crash()
		if err := server.Restart("work_mem=9MB"); err != nil {
			t.Fatal(err)
		}
		if got := db.Value("SELECT n || ' ' || current_setting('work_mem') FROM t"); got != "7 9MB" {
			t.Errorf("after the restart: %q", got)
		}
		if _, err := pgconn.Connect(t.Context(), server.URLAs(pgtest.Superuser, "wrong", db.Name)); err == nil {
			t.Error("a wrong password was accepted")
		}
	})
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("%s is still there: %v", dir, err)
	}
}
