package shell

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"trailgate/dirchk"
	"trailgate/dirdat"
	"trailgate/internal/testkit"
	"trailgate/internal/version"
)

// piped returns the lines that a monitor gets from echo command | ggsci.
func (d *desk) piped(command string) []string {
	d.t.Helper()
	var screen strings.Builder
	s := New(Options{Home: d.home, Stdin: strings.NewReader(command), Stdout: &screen, Stderr: &screen})
	testkit.Equal(d.t, 0, s.Run(d.t.Context()))
	return strings.Split(screen.String(), "\n")
}

func grep(pattern string, lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !regexp.MustCompile(pattern).MatchString(line) })
}

// awk returns a word, counted from 1, of each line that matches.
func awk(pattern string, word int, lines []string) string {
	var words []string
	for _, line := range grep(pattern, lines) {
		words = append(words, strings.Fields(line)[word-1])
	}
	return strings.Join(words, " ")
}

// Each case reads the output as a published monitor does. test/e2e has those that need the executable: ps and links.
func TestWhatMonitorsDependOn(t *testing.T) {
	d := newDesk(t, "")
	port := d.startManager("")
	d.do("add extract e1 tranlog desc 'stuck'", "add exttrail dirdat/aa extract e1 megabytes 20", "add extract load sourceistable",
		"add replicat a_very_long_name exttrail dirdat/aa desc 'RBA File Status'", "add replicat bad exttrail dirdat/aa desc 'fails'", "add replicat r1 exttrail dirdat/aa")
	d.change("e1", func(g *dirchk.Group) {
		g.Capture.Position, g.Output.Current.Position = "LSN 0/16B3748", dirdat.Position{Seqno: 3, RBA: 4562355}
	})
	d.change("a_very_long_name", func(g *dirchk.Group) {
		g.Lag, g.Input.Startup, g.Input.Current.Position = 653*time.Hour+5*time.Second, dirdat.Position{RBA: 1111}, dirdat.Position{Seqno: 12, RBA: 277031, Index: 2}
	})
	d.do("start e1", "start r1")
	d.want("start bad", sendingStart, "ERROR: …")
	all := d.piped("info all")
	const row, groupRow = `^(MANAGER|EXTRACT|REPLICAT)\s+(\S+)`, `^(EXTRACT|REPLICAT)`

	for name, check := range map[string]func(*testing.T){
		"rows": func(t *testing.T) {
			testkit.Equal(t, grep(row, all), grep(`(?i)MANAGER|EXTRACT|REPLICAT`, all))
			testkit.Equal(t, "E1 A_VERY_LONG_NAME BAD R1", awk(groupRow, 3, all))
		},
		"word counts": func(t *testing.T) {
			var counts []int
			for _, line := range grep(row, all) {
				counts = append(counts, len(strings.Fields(line)))
			}
			testkit.Equal(t, []int{2, 5, 5, 5, 5}, counts)
		},
		"times": func(t *testing.T) {
			testkit.Equal(t, grep(groupRow, all), grep(` \d{2,}:\d\d:\d\d +\d\d:\d\d:\d\d$`, all))
			testkit.Equal(t, "00:00:00 653:00:05 00:00:00 00:00:00", awk(groupRow, 4, all))
		},
		"header": func(t *testing.T) {
			testkit.Equal(t, all[10:11], grep(`^Program\s+Status\s+Group\s+Lag at Chkpt\s+Time Since Chkpt`, all))
			testkit.Equal(t, grep(row, all), all[12:len(all)-3])
		},
		"status": func(t *testing.T) {
			testkit.Equal(t, "RUNNING RUNNING STOPPED ABENDED RUNNING", awk(row, 2, all))
			testkit.Equal(t, "RUNNING", strings.TrimLeft(strings.TrimPrefix(all[12], "MANAGER"), " "))
		},
		"INFO of a group": func(t *testing.T) {
			stopped, running := d.piped("info a_very_long_name"), d.piped("info e1")
			testkit.Equal(t, "STOPPED RUNNING", awk("Status", 7, stopped)+" "+awk("Status", 8, running))
			testkit.Equal(t, "653:00:05", awk("Checkpoint Lag", 3, stopped))
			testkit.Equal(t, strconv.Itoa(d.status("e1").PID), awk("Process ID", 3, running))
			testkit.Equal(t, "./dirdat/aa000000012", awk("File", 5, stopped))
			testkit.Equal(t, "277031", awk("RBA", 4, stopped))
			testkit.Equal(t, "277031", awk("RBA", 4, d.piped("info a_very_long_name detail")))
		},
		"DETAIL and SHOWCH": func(t *testing.T) {
			detail := d.piped("info e1, detail")
			testkit.Equal(t, []string{"./dirdat/aa", "3", "4562355", "20", "EXTTRAIL"}, strings.Fields(strings.Join(grep("EXTTRAIL", detail), "")))
			testkit.Equal(t, grep("EXTTRAIL", detail)[0], detail[slices.Index(detail, grep("Trail Name", detail)[0])+2])
			checkpoints := d.piped("info a_very_long_name showch")
			startup := slices.Index(checkpoints, grep("Startup Checkpoint", checkpoints)[0])
			testkit.Equal(t, "1111 277031", awk("RBA:", 2, checkpoints[startup:]))
			testkit.Equal(t, "Startup Recovery Current Current", awk(`Checkpoint \(`, 1, d.piped("info e1 showch")))
		},
		"LAG": func(t *testing.T) {
			lag := d.piped("lag r1")
			testkit.Equal(t, "R1 1218", awk("^Sending GETLAG request to", 6, lag[10:11])+" "+awk("^Last record lag ", 4, lag[11:12]))
		},
		"STATS": func(t *testing.T) {
			totals := d.piped("stats r1, totalsonly *.*")
			testkit.Equal(t, "Total Daily Hourly Latest", awk(" statistics since", 2, totals))
			testkit.Equal(t, "7.00 7.00 7.00 7.00", awk("Total operations", 3, totals))
			testkit.Equal(t, "0.00 0.00 0.00 0.00", awk("Total discards", 3, totals))
			tables := d.piped("stats * total table sales.orders")
			testkit.Equal(t, "sales.orders sales.orders", awk("^(Extracting|Replicating) from", 3, tables))
			testkit.Equal(t, "2.00", awk("Total DDLs", 3, d.piped("stats e1 total totalsonly *")))
		},
		"INFO MGR": func(t *testing.T) {
			lines := d.piped("info mgr")
			address := awk("^Manager is running", 6, lines)
			testkit.Equal(t, fmt.Sprint(port, ","), address[strings.LastIndex(address, ".")+1:])
			testkit.Equal(t, 1, len(grep(`Process ID (\d+)`, lines)))
		},
		"banner": func(t *testing.T) {
			testkit.Equal(t, version.Number, awk("^Version", 2, all))
			testkit.Equal(t, all[1:2], grep(` for \w+`, all))
		},
		"ggserr.log": func(t *testing.T) {
			d.piped("info ERROR*")
			log := strings.Split(strings.TrimSpace(d.read("ggserr.log")), "\n")
			testkit.Equal(t, log, grep(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d  (INFO|WARNING|ERROR) +(OGG|TG)-\d+ `, log))
			testkit.Equal(t, "OGG-01668", awk("ABENDING", 4, log))
			testkit.Equal(t, 0, len(grep("INFO .*(ERROR|ABEND)", log)))
		},
	} {
		t.Run(name, check)
	}
}
