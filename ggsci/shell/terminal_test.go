package shell

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"trailgate/internal/home"
)

const (
	ctrlC = "\x03"
	ctrlD = "\x04"
	up    = "\x1b[A"
	down  = "\x1b[B"
)

// A typist works a shell in another process through a real terminal.
type typist struct {
	t        *testing.T
	child    *exec.Cmd
	terminal *os.File

	mu     sync.Mutex
	screen strings.Builder
	seen   int
}

func (d *desk) sitDown(columns uint16) *typist {
	d.t.Helper()
	p := &typist{t: d.t, child: exec.CommandContext(d.t.Context(), d.executable, "shell")}
	p.child.Env = append(os.Environ(), home.Variable+"="+d.home.Dir)
	var err error
	p.terminal, err = pty.StartWithSize(p.child, &pty.Winsize{Rows: 24, Cols: columns})
	must(d.t, err)
	d.t.Cleanup(func() { _ = p.terminal.Close() })
	go func() { _, _ = io.Copy(p, p.terminal) }()
	p.send("", "to leave.", Prompt)
	return p
}

func (p *typist) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.screen.Write(b)
}

func (p *typist) shown() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.screen.String()
}

// send presses keys, and waits for each text in turn.
func (p *typist) send(keys string, texts ...string) {
	p.t.Helper()
	_, err := p.terminal.WriteString(keys)
	must(p.t, err)
	for _, text := range texts {
		eventually(p.t, func() string { return text + " in " + strconv.Quote(p.shown()[p.seen:]) }, func() bool {
			return strings.Contains(p.shown()[p.seen:], text)
		})
		p.seen += strings.Index(p.shown()[p.seen:], text) + len(text)
	}
}

func (p *typist) leave(keys string) {
	p.t.Helper()
	p.send(keys)
	must(p.t, p.child.Wait())
}

func TestTerminalEditsAndRemembers(t *testing.T) {
	for _, columns := range []uint16{80, 12, 0} {
		t.Run(strconv.Itoa(int(columns)), func(t *testing.T) {
			d := newDesk(t, "")
			d.do("create subdirs")
			p := d.sitDown(columns)
			p.send("delete *"+ctrlC, "^C", Prompt)
			p.send("info mgx\x7fr\r", "Manager is DOWN!", Prompt)
			p.send("history\r", "1: info mgr\r\n2: history", Prompt)
			p.leave(ctrlD)

			p = d.sitDown(columns)
			p.send(up+up+"\r", "Manager is DOWN!", Prompt)
			p.leave("exit\r")
		})
	}
}

func TestCtrlCCancelsTheCommandAndItsObeyFileOnly(t *testing.T) {
	d := newDesk(t, "")
	d.startManager("")
	d.do("add replicat r1 exttrail aa desc 'stuck'", "start r1")
	d.write("slow.oby", "wait r1\nstop r1\n")
	p := d.sitDown(80)
	p.send("obey slow.oby\r", Prompt+"wait r1")
	p.send(ctrlC, "ERROR: Interrupted", Prompt)
	p.send("status r1\r", "REPLICAT R1: RUNNING", Prompt)
	p.send("stop mgr\r", "(y/n)? ")
	p.send(ctrlC, "ERROR: Interrupted", Prompt)
	p.send("stop mgr\r", "(y/n)? ")
	p.send("y\r", "Manager stopped.", Prompt)
	p.leave(ctrlD)
}

func TestTerminalKeepsNoPassword(t *testing.T) {
	d := newDesk(t, "")
	d.do("add credentialstore")
	p := d.sitDown(200)
	p.send("alter credentialstore add user u\r", "Password: ")
	p.send("Hidden7\r", "Credential store altered.", Prompt)
	p.send("dblogin sourcedb fake:shop userid u\r", "Password: ")
	p.send("\r", "Successfully", "(dba@shop) "+Prompt)
	// A line that was recalled and then edited takes another way through the editor.
	p.send(up+" password Typed8\r", "Successfully", Prompt)
	typed := p.seen
	p.send(up+up+up+down+down+"\r", "Password: ")
	p.send(wrongPassword+"\r", "the password was refused", Prompt)
	p.leave(ctrlD)

	kept := p.shown()[typed:] + d.read("dirtmp/ggsci.history") + d.read("ggserr.log")
	if strings.Contains(p.shown()+kept, "Hidden7") || strings.Contains(kept, "Typed8") || strings.Contains(kept, wrongPassword) {
		t.Errorf("a password is in %q", kept)
	}
	if stored, err := d.credentials().List(); err != nil || stored[0].Password != "Hidden7" {
		t.Errorf("stored %v, %v", stored, err)
	}
}
