package report

import (
	"os"
	"regexp"
	"testing"

	"trailgate/dirchk"
	"trailgate/internal/home"
	"trailgate/internal/message"
	"trailgate/internal/testkit"
)

func newHome(t *testing.T) home.Home {
	h := testkit.Must(home.At(t.TempDir()))
	testkit.Check(h.Prepare())
	return h
}

func TestAnEventIsOneLineThatMonitorsCanSplit(t *testing.T) {
	h := newHome(t)
	log := testkit.Must(Open(h, Delivery, "REP1"))
	log.Abend(message.Finalf(message.TableMissing, "table %s", "a\nb\x1b[2J\u202e"))
	testkit.Check(log.Close())
	text := regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`).ReplaceAllString(string(testkit.Must(os.ReadFile(h.ErrorLog()))), "TIME")
	testkit.Equal(t, `TIME  ERROR   TG-03004  Trailgate Delivery for databases, rep1.prm:  table a\nb\x1b[2J\u202e
TIME  ERROR   OGG-01668  Trailgate Delivery for databases, rep1.prm:  PROCESS ABENDING.
`, text)
}

func TestReportsAgeAndSpareThoseOfOtherGroups(t *testing.T) {
	h := newHome(t)
	testkit.Check(h.Groups().Add(t.Context(), &dirchk.Group{Name: "EXT1", Kind: dirchk.Extract}))
	testkit.Check(os.WriteFile(h.ReportFile("EXT1"), []byte("another group's"), 0o600))
	for range 15 {
		testkit.Check(testkit.Must(Open(h, Capture, "EXT")).Close())
	}
	testkit.Equal(t, 11, len(testkit.Must(os.ReadDir(h.Path("dirrpt")))))
	testkit.Equal(t, "another group's", string(testkit.Must(os.ReadFile(h.ReportFile("EXT1")))))
}
