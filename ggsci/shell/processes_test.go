package shell

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"trailgate/dirchk"
	"trailgate/internal/testkit"
)

const sendingStart = "Sending START request to MANAGER ..."

func TestManager(t *testing.T) {
	d := newDesk(t, "")
	d.want("stop mgr", "Manager is already stopped.")
	d.write("dirprm/mgr.prm", "PROT 1\n")
	d.want("start manager", "ERROR: MANAGER did not start: TG-01003  HOME/dirprm/mgr.prm:1:1: unknown parameter PROT; did you mean PORT?")
	port := d.startManager("")
	pid, _, err := d.manager().Running()
	must(t, err)
	d.want("start mgr", "MGR is already running.")
	d.want("status mgr", fmt.Sprintf("Manager is running (IP port %s.%d, Process ID %d).", hostName(), port, pid))
	d.want("stop manager\ny",
		"Manager process is required by other GGS processes.", "Are you sure you want to stop it (y/n)? ", "",
		"Sending STOP request to MANAGER ...", "Request processed.", "Manager stopped.")
	d.want("info mgr", "Manager is DOWN!")
}

func TestTheLifeOfAGroup(t *testing.T) {
	d := newDesk(t, "")
	d.do("add extract e1 tranlog", "add exttrail dirdat/aa extract e1", "dblogin sourcedb fake:shop")
	d.want("start e1", "ERROR: Manager not currently running. Run START MANAGER first.")
	for _, line := range []string{"stats e1", "kill e1", "wait e1", "reload extract e1, table s.t"} {
		d.want(line, "ERROR: EXTRACT E1 not currently running.")
	}
	d.startManager("")
	d.want("start e1", sendingStart, "EXTRACT E1 starting")
	d.want("start extract e1", "EXTRACT E1 is already running.")
	d.want("info all", "Program…", "", "MANAGER     RUNNING", "EXTRACT     RUNNING     E1          00:00:00      00:0…")
	d.want("add exttrail dirdat/aa extract e1", "ERROR: EXTTRAIL ./dirdat/aa already exists.")
	for _, line := range []string{"delete e1", "unregister extract e1", "delete exttrail dirdat/aa"} {
		d.want(line, "ERROR: EXTRACT E1 is running; STOP it first.")
	}
	d.want(`reload extract e1, table sales."O ""x"`, "Sending RELOAD request to EXTRACT E1 ...", "Table sales.orders will be loaded again.")
	if report := d.do("view report e1"); !strings.Contains(report, `Asked to reload sales."O ""x".`) {
		t.Error(report)
	}
	d.want("stop e1", "Sending STOP request to EXTRACT E1 ...", "Request processed.")
	d.want("status e1", "EXTRACT E1: STOPPED")
	d.want("stop e1", "EXTRACT E1 is already stopped.")
	d.do("start e1")
	d.want("kill e1", fmt.Sprintf("Killed process (%d) for EXTRACT E1", d.status("e1").PID))
	d.want("status e1", "EXTRACT E1: ABENDED")
}

func TestStartGoesOnAfterAFailure(t *testing.T) {
	d := newDesk(t, "")
	d.startManager("AUTORESTART ER *")
	d.do("add replicat a exttrail aa desc 'fails'", "add replicat b exttrail aa desc 'warns'")
	const cause = "TG-03004  table sales.gone does not exist; create it"
	d.want("start *",
		sendingStart, "ERROR: REPLICAT A did not start: "+cause+".", "",
		sendingStart, "REPLICAT B starting", "WARNING: no table matches yet.")
	d.want("wait *", "ERROR: REPLICAT A not currently running. It abended: "+cause+".")
	if reply := d.do("info a detail"); !strings.Contains(reply, "Abend cause          "+cause) {
		t.Error(reply)
	}
}

func TestStatsOptionsReachTheProcessAndTheLayout(t *testing.T) {
	d := newDesk(t, "")
	d.startManager("")
	d.do("add replicat r1 exttrail aa", "start r1")
	d.want("stats replicat r1, totalsonly *, latest, reset",
		"Sending STATS request to REPLICAT R1 ...", "", "Start of Statistics at …", "", "Cumulative totals for specified table(s):", "",
		"*** Latest statistics since …", "…inserts… 5.00", "…updates… 0.00", "…deletes… 2.00", "…upserts… 0.00", "…discards… 0.00", "…operations… 7.00",
		"", "End of Statistics.")
	d.want("stats r1 table sales.c* latest",
		"Sending…", "", "Start…", "", "Replicating from sales.customer to sales.customer:", "",
		"*** Latest…", "        No database operations have been performed.", "", "End of Statistics.")
}

func TestWaitTakesGroupsUpstreamFirst(t *testing.T) {
	d := newDesk(t, "")
	d.startManager("")
	d.do("add replicat a exttrail dd", "add extract b exttrailsource cc", "add rmttrail dd extract b",
		"add extract c exttrailsource bb", "add rmttrail cc extract c", "add extract d tranlog", "start *")
	d.want("wait er *, timeout 60", "EXTRACT D has caught up.", "EXTRACT C has caught up.", "EXTRACT B has caught up.", "REPLICAT A has caught up.")
}

func TestWaitSaysWhatItTimedOutOn(t *testing.T) {
	d := newDesk(t, "")
	d.startManager("")
	d.do("add extract e1 tranlog desc 'stuck'", "add replicat r1 exttrail aa", "start *")
	d.want("wait *, timeout 1", "ERROR: EXTRACT E1 has not caught up within TIMEOUT 1; it is waiting: Transaction 7 holds up the snapshot.")
	if reply := d.do("info e1"); !strings.HasSuffix(reply, "\nWaiting              Transaction 7 holds up the snapshot.\n") {
		t.Error(reply)
	}
}

func (d *desk) crash(name string) {
	d.t.Helper()
	first := d.status(name).PID
	d.signal(name, syscall.SIGKILL)
	testkit.Eventually(d.t, "the process ends", func() bool { return d.status(name).PID != first })
}

func TestWaitRidesOutARestartButNotAStop(t *testing.T) {
	d := newDesk(t, "")
	d.startManager("AUTORESTART ER quick, WAITSECONDS 1\nAUTORESTART ER slow, WAITMINUTES 60")
	d.do("add replicat quick exttrail aa", "add replicat slow exttrail aa", "add replicat never exttrail aa", "start *")
	for _, name := range []string{"quick", "slow", "never"} {
		d.crash(name)
	}
	d.want("wait quick", "REPLICAT QUICK has caught up.")
	d.want("wait never", "ERROR: REPLICAT NEVER not currently running.")
	d.want("stop slow", "REPLICAT SLOW is already stopped.")
	d.want("wait slow, timeout 30", "ERROR: REPLICAT SLOW not currently running.")
}

func TestAHungProcessDoesNotHangTheShell(t *testing.T) {
	d := newDesk(t, "")
	d.startManager("")
	d.do("add replicat r1 exttrail aa", "start r1")
	d.signal("r1", syscall.SIGSTOP)
	d.patience = 200 * time.Millisecond
	testkit.Eventually(t, "INFO gets no answer", func() bool { return strings.Contains(d.do("info r1"), "\nNo answer") })
	const timeout = "ERROR: sending message to REPLICAT R1 (Timeout waiting for message)."
	d.want("stats r1", "Sending STATS request to REPLICAT R1 ...", timeout)
	d.want("stop r1", "Sending STOP request to REPLICAT R1 ...", timeout)
	if d.do("kill r1"); d.status("r1").State != dirchk.Abended {
		t.Error("KILL left it there")
	}
}
