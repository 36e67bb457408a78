package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"trailgate/internal/testkit"
	"trailgate/test/pgtest"
	"trailgate/test/product"
	"trailgate/test/readers"
)

// TestWalkthrough runs the commands of the manual's walkthrough, changing only the ports.
func TestWalkthrough(t *testing.T) {
	t.Parallel()
	readers.Require(t)
	server, dir := pgtest.New(t, pgtest.Options{}), t.TempDir()
	t.Cleanup(func() { product.KillAll(dir) })
	testkit.Check(os.CopyFS(dir, os.DirFS("../../docs/walkthrough")))
	for old, port := range map[string]string{"PORT 7809": testkit.Must(product.FreePort()), "PORT 7909": testkit.Must(product.FreePort())} {
		replaceInFiles(dir, old, "PORT "+port)
	}
	replaceInFiles(dir, ":5432/", fmt.Sprintf(":%d/", server.Port))

	_, commands, _ := strings.Cut(string(testkit.Must(os.ReadFile(filepath.Join(dir, "README.md")))), "```sh\n")
	commands, _, _ = strings.Cut(commands, "```")
	sh := exec.CommandContext(t.Context(), "sh", "-ec", commands)
	sh.Dir, sh.Env = dir, append(os.Environ(),
		"PATH="+searchPath(filepath.Dir(server.Program("psql")), filepath.Dir(os.Getenv(readers.Variable))),
		"PGHOST=127.0.0.1", fmt.Sprint("PGPORT=", server.Port), "PGUSER="+pgtest.Superuser)
	output, err := sh.CombinedOutput()
	if err != nil || strings.Contains(string(output), "WARNING") || !strings.Contains(string(output), "sales.customer") {
		t.Fatalf("%v\n%s", err, output)
	}

	files := func(table string) string {
		return readers.Parquet(dir + "/target/dirout/sales." + table + "/**/*.parquet")
	}
	testkit.Equal(t, [][]string{{"I1 I2 I3 I4 U2 D3 I30"}}, readers.Query(t, "SELECT string_agg(op_type || id, ' ' ORDER BY pos) FROM "+files("customer")))
	testkit.Equal(t, 1010, readers.Count(t, dir+"/target/dirout/sales.orders/**/*.parquet"))
	for table, columns := range map[string][]string{
		"customer": {"id", "name", "state", "city", "credit", "since"},
		"orders":   {"id", "customer_id", "total", "placed", "note"},
	} {
		list := "coalesce(" + strings.Join(columns, "::text, '<null>'), coalesce(") + "::text, '<null>')"
		testkit.Equal(t,
			testkit.Must(server.Exec("shop", "SET TimeZone = UTC; SELECT "+list+" FROM sales."+table+" ORDER BY id")),
			readers.Query(t, "SELECT "+list+" FROM (FROM "+files(table)+" QUALIFY row_number() OVER (PARTITION BY id ORDER BY pos DESC) = 1) WHERE op_type <> 'D' ORDER BY id"))
	}

	testkit.Equal(t, [][]string{{"0", "0", "dd"}}, testkit.Must(server.Exec("shop", `
		SELECT (SELECT count(*) FROM pg_replication_slots), (SELECT count(*) FROM pg_publication), string_agg(relreplident::text, '')
		FROM pg_class WHERE relnamespace = 'sales'::regnamespace AND relkind = 'r'`)))
	for _, name := range []string{"source", "target"} {
		noProcessIn(t, filepath.Join(dir, name))
	}
}

func noProcessIn(t *testing.T, dir string) {
	t.Helper()
	info := testkit.Must(testkit.Must(product.At(ggsci, dir)).Run(t.Context(), "info all"))
	if strings.Contains(info, "RUNNING") || strings.Contains(info, "STARTING") {
		t.Errorf("%s still has processes:\n%s", dir, info)
	}
}
