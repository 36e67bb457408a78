package shell

import (
	"context"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"trailgate/internal/version"
)

// framed runs the desk's standard input, and returns the lines that follow the banner.
func (d *desk) framed() (status int, lines []string) {
	status = d.Run(d.t.Context())
	return status, strings.Split(strings.ReplaceAll(d.taken(), "("+hostName(), "(host"), "\n")[9:]
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFrameHasTheLinesThatMonitorsCount(t *testing.T) {
	for _, input := range []string{"info all", "info all\n", "  INFO ALL;\r\nexit\r\ninfo mgr\r\n"} {
		t.Run(input, func(t *testing.T) {
			d := newDesk(t, input)
			status, lines := d.framed()
			wantLines(t, lines,
				"GGSCI (host) 1> ",
				"Program     Status      Group       Lag at Chkpt  Time Since Chkpt",
				"",
				"MANAGER     STOPPED",
				"",
				"",
				"GGSCI (host) 2> ")
			if files, _ := os.ReadDir(d.home.Dir); status != 0 || len(files) > 0 {
				t.Errorf("status %d, and looking left %v behind", status, files)
			}
		})
	}
}

func TestBanner(t *testing.T) {
	lines := strings.Split(Banner(), "\n")
	if len(lines) != 6 || !strings.Contains(lines[0], " for ") || !strings.HasPrefix(lines[1], "Version "+version.Number+" ") || lines[3] != "" {
		t.Errorf("got %q", lines)
	}
	if word := regexp.MustCompile(`(?i)MANAGER|EXTRACT|REPLICAT|RUNNING|ERROR`).FindString(Banner()); word != "" {
		t.Errorf("monitors look for %s", word)
	}
}

func TestPipeGoesOnAfterAnErrorAndOnlyStrictFails(t *testing.T) {
	for name, want := range map[string]int{"lenient": 0, "strict": 1} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "stats r1\n\n-- note\ndblogin sourcedb fake:shop\nadd replicat r1 exttrail dirdat/aa\ninfo mgr")
			d.strict, d.out.stderr = want == 1, io.Discard
			status, lines := d.framed()
			wantLines(t, lines,
				"GGSCI (host) 1> ERROR: Group R1 does not exist.", "", "",
				"GGSCI (host) 2> ", "", "",
				"GGSCI (host) 2> ", "", "",
				"GGSCI (host) 2> Successfully logged into database.", "", "",
				"GGSCI (host as dba@shop) 3> REPLICAT added.", "", "",
				"GGSCI (host as dba@shop) 4> ", "Manager is DOWN!", "", "",
				"GGSCI (host as dba@shop) 5> ")
			if status != want {
				t.Errorf("status %d", status)
			}
		})
	}
}

func TestCommandsPrintRepliesAndErrorsApart(t *testing.T) {
	d := newDesk(t, "")
	var stderr strings.Builder
	d.out.stderr = &stderr
	status := d.Commands(t.Context(), []string{"status r1", "info mgr", "exit", "help"})
	if stdout := d.taken(); status != 1 || stdout != "Manager is DOWN!\n" || stderr.String() != "ERROR: Group R1 does not exist.\n" {
		t.Errorf("status %d, stdout %q, stderr %q", status, stdout, stderr.String())
	}
}

func TestRunEndsWithItsContextThoughThePipeStaysOpen(t *testing.T) {
	d := newDesk(t, "")
	stdin, typist := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(typist, "half a li")
		cancel()
	}()
	if status := New(Options{Home: d.home, Stdin: stdin, Stdout: io.Discard, Stderr: io.Discard}).Run(ctx); status != 1 {
		t.Errorf("status %d", status)
	}
	must(t, typist.Close())
}

func TestScriptsWorkHoweverTheyWereSaved(t *testing.T) {
	const script = "-- set-up\nadd replicat r1, exttrail ./dirdat/aa\n\n  Status R1;\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(script, "\n", "\r\n"))
	must(t, err)
	for name, text := range map[string]string{
		"plain": script, "CRLF": strings.ReplaceAll(script, "\n", "\r\n"), "CR": strings.ReplaceAll(script, "\n", "\r"),
		"BOM": "\uFEFF" + script, "UTF-16": utf16, "tabs": strings.ReplaceAll(script, " ", "\t"), "no last newline": strings.TrimSpace(script),
	} {
		t.Run(name+" obeyed", func(t *testing.T) {
			d := newDesk(t, "")
			d.write("set up.oby", text)
			d.want(`obey "set up.oby"`, "REPLICAT added.", "REPLICAT R1: STOPPED")
		})
		t.Run(name+" piped", func(t *testing.T) {
			d := newDesk(t, text)
			d.strict = true
			if status, lines := d.framed(); status != 0 || lines[len(lines)-4] != "REPLICAT R1: STOPPED" {
				t.Errorf("status %d: %q", status, lines)
			}
		})
	}
}

func TestObeyGoesOnAndNamesTheLinesThatFailed(t *testing.T) {
	d := newDesk(t, "")
	d.write("outer.oby", "status a\n\nobey dirprm/inner.oby\ninfo mgr\n")
	d.write("dirprm/inner.oby", "obey ./outer.oby\n")
	d.want("obey outer.oby",
		"ERROR: Group A does not exist.",
		"ERROR: ./outer.oby is already being obeyed…",
		"ERROR: dirprm/inner.oby: the command on line 1 failed.",
		"Manager is DOWN!",
		"ERROR: outer.oby: the commands on lines 1, 3 failed.")
	d.want("obey missing.oby", "ERROR: cannot read the obey file: open HOME/missing.oby: no such file or directory; its path is relative to the home.")
}

func TestObeyEchoesInTheFrame(t *testing.T) {
	d := newDesk(t, "obey login.oby")
	d.write("login.oby", "dblogin sourcedb fake:shop userid u password Tiger9\n")
	_, lines := d.framed()
	wantLines(t, lines,
		"GGSCI (host) 1> ", "", "",
		"GGSCI (host) 2> dblogin sourcedb fake:shop userid u password ******", "Successfully logged into database.", "", "",
		"GGSCI (host as dba@shop) 3> ")
}

func TestShellPassesItsLineUntouchedAndLeavesTheScriptAlone(t *testing.T) {
	d := newDesk(t, "sh cat; printf '%s\\n' \"it's\" -- '(' $(basename \"$PWD\") | head -3\nshell exit 3\n")
	_, lines := d.framed()
	wantLines(t, lines,
		"GGSCI (host) 1> ", "it's", "--", "(", "", "",
		"GGSCI (host) 2> ", "ERROR: the SHELL command failed: exit status 3.", "", "",
		"GGSCI (host) 3> ")
}

func TestNoPasswordIsShownOrKept(t *testing.T) {
	const password = "Tiger9"
	d := newDesk(t, "obey logins.oby\nhistory 100\nview ggsevt\nview params e1\nview params dirprm/r1.properties\ninfo credentialstore")
	d.write("dirprm/e1.prm", "EXTRACT e1\nSOURCEDB fake://u:Tiger9@h/d\nNONSENSE (\n)\nUSERID u, PASSWORD Tiger9\n")
	d.write("dirprm/r1.properties", "gg.eventhandler.s3.secretKey=Tiger9\n")
	d.write("logins.oby", `create subdirs
		add credentialstore
		alter credentialstore add user u password Tiger9 alias a
		alter credentialstore add user v pasword Tiger9
		alter credentialstore add user w Tiger9
		alter credentialstore add user x/Tiger9@db
		dblogin sourcedb fake:d userid u password Tiger9
		dblogin sourcedb fake:d userid u password "Tiger9
		dblogin sourcedb fake:d userid u, password a Tiger9
		dblogin sourcedb fake://u:Tiger9@h/d
		dblogin sourcedb "fake://u:a Tiger9@h/d"
		dblogin sourcedb other://h/d?password=Tiger9
		dblogin sourcedb u/Tiger9@d
		dblogin sourcedb u:Tiger9@h/d
		dblogin sourcedb "host=h password=Tiger9"
		dblogin u/Tiger9@d
		dblogin sourcedb fake:d u Tiger9
		dblogin sourcedb fake:d Tiger9
		dblgin usrid u pasword Tiger9
		encrypt password Tiger9
		info mgr -- password Tiger9
		shell PGPASSWORD=Tiger9 true
		Tiger9`)
	_, lines := d.framed()
	for _, line := range lines {
		if strings.Contains(strings.ToUpper(line), strings.ToUpper(password)) {
			t.Error(line)
		}
	}
	if text := strings.Join(lines, "\n"); !strings.Contains(text, "8: dblogin sourcedb fake:d userid u password ******") {
		t.Errorf("the history is missing:\n%s", text)
	}
}

func TestCommandsAreLogged(t *testing.T) {
	d := newDesk(t, "")
	d.do("create subdirs", "info ERROR*", "shell true ABENDED")
	line := regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d  INFO    OGG-00987  Trailgate Command Interpreter for databases:  GGSCI command \(\S+\): `)
	wantLines(t, line.Split(d.read("ggserr.log"), -1), "", "create subdirs.\n", "info error*.\n", "shell.\n")
}

func TestACheckoutIsNotWrittenTo(t *testing.T) {
	d := newDesk(t, "")
	d.write("dirdat/doc.go", "package dirdat")
	for _, line := range []string{"create subdirs", "add replicat r1 exttrail aa", "add credentialstore"} {
		d.want(line, "ERROR: HOME holds Trailgate's source code…")
	}
	if files, _ := os.ReadDir(d.home.Dir); len(files) != 1 {
		t.Errorf("it now holds %v", files)
	}
}

func TestView(t *testing.T) {
	d := newDesk(t, "")
	d.write("dirrpt/E1.rpt", "now \x1b[31m\n")
	d.write("dirrpt/E10.rpt", "before")
	d.write("dirrpt/MGR.rpt", "manager\n")
	d.write("GLOBALS", "ALLOWOUTPUTDIR x\r\n")
	d.want("view report e1", `now \x1b[31m`)
	d.want("view report e10", "before")
	d.want("view report manager", "manager")
	d.want("view report dirrpt/MGR.rpt", "manager")
	d.want("view param ./GLOBALS", "ALLOWOUTPUTDIR x")
	d.want("view report e2", "ERROR: HOME/dirrpt/E2.rpt does not exist; a process writes its report when it starts.")
}
