package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"trailgate/internal/testkit"
	"trailgate/test/product"
)

// BenchmarkInfoAll measures what a monitor's call costs in a home of 100 groups, beyond starting the executable.
func BenchmarkInfoAll(b *testing.B) {
	h := testkit.Must(product.At(ggsci, b.TempDir()))
	var commands []string
	for i := range 100 {
		commands = append(commands, fmt.Sprintf("add replicat r%d, exttrail ./dirdat/aa", i))
	}
	testkit.Must(h.Run(b.Context(), commands...))
	timed := func(args ...string) time.Duration {
		command := exec.CommandContext(b.Context(), ggsci, args...)
		command.Stdin = strings.NewReader("info all\n")
		start := time.Now()
		testkit.Must(command.Output())
		return time.Since(start)
	}
	var extra []time.Duration
	for b.Loop() {
		extra = append(extra, timed("--home", h.Dir)-timed("--version"))
	}
	slices.Sort(extra)
	b.ReportMetric(extra[len(extra)/2].Seconds()*1000, "ms-beyond-version")
}
