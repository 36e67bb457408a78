package params

import (
	"fmt"
	"testing"
	"time"

	"trailgate/internal/testkit"
)

const replicatStart = "REPLICAT g\nTARGETDB LIBFILE libggjava.so\nMAP a.b, TARGET a.b;\n"

func TestSettingsOfARun(t *testing.T) {
	t.Setenv("TG_SECRET", "hunter2")
	got := testkit.Must(LoadReplicat(t.TempDir(), writeFile(t, replicatStart+`CheckParams
SETENV (A = "x, y")
setenv B=${A}
GETENV (B)
GETENV (TG_SECRET)
GETENV (TG_UNSET)
BEGIN 2026-03-01 09:15
END 2026-03-02
REPORTCOUNT 500
ReportCount Every 15 Minutes, Rate
REPORT AT 6:05
REPORT ON friday AT 23:59
REPORTROLLOVER ON SUNDAY
DISCARDROLLOVER AT 02:00
DISCARDFILE ./dirdsc/g.dsc append megabytes 50
DDLOPTIONS ADDTRANDATA, REPORT
DEFERAPPLYINTERVAL 2 HOURS`), "g"))
	testkit.Equal(t, true, got.CheckOnly)
	testkit.Equal(t, []Variable{{"A", "x, y"}, {"B", "x, y"}}, got.Environment)
	testkit.Equal(t, Bounds{Begin: time.Date(2026, 3, 1, 9, 15, 0, 0, time.Local), End: time.Date(2026, 3, 2, 0, 0, 0, 0, time.Local)}, got.Bounds)
	testkit.Equal(t, Reporting{
		CountInterval: 15 * time.Minute, Rate: true, DDL: true,
		Statistics: []Schedule{{Hour: 6, Minute: 5}, {Hour: 23, Minute: 59, Weekly: true, Day: time.Friday}}, Rollovers: []Schedule{{Weekly: true}},
	}, got.Reporting)
	testkit.Equal(t, DiscardFile{Path: "./dirdsc/g.dsc", Append: true, Megabytes: 50, Rollovers: []Schedule{{Hour: 2}}}, got.DiscardFile)
	testkit.Equal(t, 2*time.Hour, got.Delay)
	testkit.Equal(t, "GETENV: B = x, y|GETENV: TG_SECRET = ******|GETENV: TG_UNSET is not set",
		fmt.Sprintf("%s|%s|%s", got.Notices[0].Text, got.Notices[1].Text, got.Notices[2].Text))
}

func TestBatchRuns(t *testing.T) {
	extract := testkit.Must(LoadExtract(t.TempDir(), writeFile(t,
		"EXTRACT other\nSOURCEDB sqlite:x\nRMTHOST h, MGRPORT 1\nRMTFILE dirdat/ld, PURGE, MEGABYTES 2, MAXFILES 9\nTABLE a.b;\nSOURCEISTABLE"), "g"))
	testkit.Equal(t, BatchFile{Path: "dirdat/ld", Remote: Remote{Host: "h", Port: 1, Timeout: time.Minute}, Purge: true, Megabytes: 2}, extract.Output)
	testkit.Equal(t, "G true", fmt.Sprint(extract.Group, " ", extract.Batch))

	replicat := testkit.Must(LoadReplicat(t.TempDir(), writeFile(t, "SPECIALRUN\nEND RUNTIME\nEXTFILE dirdat/ld\nTARGETDB LIBFILE libggjava.so\nMAP a.b, TARGET a.b;"), "g"))
	testkit.Equal(t, "dirdat/ld dirprm/g.properties true true", fmt.Sprintf("%s %s %t %t", replicat.Input, replicat.Properties, replicat.Batch, replicat.Bounds.EndAtRuntime))
}

func TestFaultsOfARun(t *testing.T) {
	for _, c := range []struct {
		kind       fileKinds
		text, want string
	}{
		{replicatFile, replicatStart + "EXTTRAIL dirdat/aa", "4:1: EXTTRAIL is refused outside a batch run"},
		{replicatFile, replicatStart + "SPECIALRUN", "needs EXTFILE or EXTTRAIL"},
		{replicatFile, "BEGIN 2026-03-02\nEND 2026-03-01", "2:1: END is earlier than BEGIN"},
		{replicatFile, "DEFERAPPLYINTERVAL 10", "DEFERAPPLYINTERVAL needs SECONDS, MINUTES, HOURS or DAYS"},
		{replicatFile, "REPORTCOUNT EVERY 5 MINUETS", "did you mean MINUTES?"},
		{replicatFile, "REPORT AT 24:00", "1:11: AT needs a time of day"},
		{replicatFile, "DISCARDFILE x, APPEND, PURGE", "takes PURGE or APPEND, not both"},
		{extractFile, "EXTFILE dirdat/ld", "EXTFILE is refused outside a batch run"},
		{extractFile, "SOURCEISTABLE\nEXTTRAIL dirdat/aa", "2:1: EXTTRAIL is refused with SOURCEISTABLE"},
		{extractFile, "SOURCEISTABLE\nRMTFILE dirdat/ld", "needs RMTHOST"},
		{extractFile, "SOURCEISTABLE\nEXTFILE aa\nRMTFILE bb", "3:1: a second EXTFILE or RMTFILE"},
	} {
		_, err := parse(c.kind, "g.prm", c.text, "g")
		testkit.ErrorHas(t, err, c.want)
	}
}

func TestDescribe(t *testing.T) {
	var got []string
	for _, help := range Describe("report") {
		got = append(got, help.In+": "+help.Verdict)
	}
	testkit.Equal(t, []string{"an extract, a pump or a replicat: honoured", "DDLOPTIONS: honoured"}, got)
	testkit.Equal(t, "an expression", Describe("@mask")[0].In)
	testkit.Equal(t, nil, Describe("nosuch"))
	for _, name := range ParameterNames() {
		if helps := Describe(name); len(helps) == 0 || helps[0].Meaning == "" {
			t.Errorf("%s has no help", name)
		}
	}
}
