package paint

import (
	"strings"
	"testing"

	"trailgate/internal/testkit"
)

func TestOnlyTheVerdictOfALineIsPainted(t *testing.T) {
	marks := strings.NewReplacer("\x1b[0m", ">", "\x1b[32m", "<", "\x1b[33m", "<", "\x1b[1;31m", "<")
	for _, want := range []string{
		"MANAGER     <RUNNING>\nEXTRACT     <ABENDED>     STOPPED     00:00:00",
		"REPLICAT   R1        Last Started 2026-03-01 09:00   Status <STOPPED>",
		"Manager is <DOWN!>",
		"  <FAILED>   connection  It is not OK.",
		"2026-03-01 09:00:00  <ERROR>   OGG-01668  PROCESS ABENDING.",
		"Description          RUNNING",
	} {
		plain := strings.NewReplacer("<", "", ">", "").Replace(want)
		testkit.Equal(t, want, marks.Replace(Brush{Wet: true}.Verdicts(plain)))
		testkit.Equal(t, plain, For(&strings.Builder{}).Verdicts(plain))
	}
}
