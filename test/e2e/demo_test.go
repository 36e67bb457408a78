package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"trailgate/internal/testkit"
	"trailgate/test/product"
)

// demoCommand has the demo make its home in a directory of the test, and returns a way to find it.
func demoCommand(t *testing.T, args ...string) (_ *exec.Cmd, home func() string) {
	dir := t.TempDir()
	t.Cleanup(func() { product.KillAll(dir) })
	demo := exec.CommandContext(t.Context(), ggsci, append([]string{"demo"}, args...)...)
	demo.Env = append(os.Environ(), "TMPDIR="+dir)
	return demo, func() string { return testkit.Must(filepath.Glob(dir + "/trailgate-demo-*"))[0] }
}

func TestDemoChecksItsFilesAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"plain": nil, "with a shell": {"--shell"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			demo, home := demoCommand(t, args...)
			demo.Stdin = strings.NewReader("status rlake\nstop pshop\nstop manager!\nexit\n")
			output, err := demo.CombinedOutput()
			text := string(output)
			if err != nil || strings.Count(text, "all equal to the database") != 2 || !strings.Contains(text, "EXTRACT     ABENDED     ESHOP") ||
				strings.Contains(text, "REPLICAT RLAKE: RUNNING") != (args != nil) {
				t.Fatalf("%v\n%s", err, output)
			}
			noProcessIn(t, home())
		})
	}
}

func TestAnInterruptedDemoLeavesNoProcess(t *testing.T) {
	t.Parallel()
	demo, home := demoCommand(t)
	lines := bufio.NewScanner(testkit.Must(demo.StdoutPipe()))
	testkit.Check(demo.Start())
	for lines.Scan() {
		if lines.Text() == "ggsci> START ER *" {
			testkit.Check(demo.Process.Signal(os.Interrupt))
		}
	}
	testkit.ErrorHas(t, demo.Wait(), "exit status 1")
	noProcessIn(t, home())
}
