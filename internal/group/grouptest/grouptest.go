// Package grouptest runs a group's process inside a test, in a home whose trails and
// checkpoints lie on a disk that can fail and lose power.
package grouptest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"trailgate/dirchk"
	"trailgate/internal/control"
	"trailgate/internal/group"
	"trailgate/internal/home"
	"trailgate/internal/testkit"
	"trailgate/internal/vfs/vfstest"
)

// A Home keeps its parameter files, reports and sockets in a temporary directory, and
// all else on Disk.
type Home struct {
	home.Home
	Disk *vfstest.FS
	t    testing.TB
}

// NewHome returns an empty home.
func NewHome(t testing.TB) *Home {
	onDisk := testkit.Must(home.At(t.TempDir()))
	h := &Home{Home: onDisk, Disk: vfstest.New(), t: t}
	h.FS = h.Disk
	testkit.Check(errors.Join(onDisk.Prepare(), h.Prepare()))
	return h
}

// CutPower leaves the disk as a power cut could. No process may be running.
func (h *Home) CutPower(random *rand.Rand) {
	h.Disk = h.Disk.CutPower(random)
	h.FS = h.Disk
}

// Add registers a group with its parameter file.
func (h *Home) Add(g dirchk.Group, parameters string) {
	testkit.Check(h.Groups().Add(h.t.Context(), &g))
	h.Edit(g.Name, parameters)
}

// Edit replaces the parameter file of a group.
func (h *Home) Edit(name, parameters string) {
	testkit.Check(os.WriteFile(h.ParamFile(name), []byte(parameters), 0o600))
}

// Log returns ggserr.log.
func (h *Home) Log() string {
	text, _ := os.ReadFile(h.ErrorLog()) // there is none until something is logged
	return string(text)
}

// A Process is one run of a group.
type Process struct {
	// Started is what START would have heard.
	Started control.Response

	socket string
	stop   context.CancelFunc
	life   context.Context // ends with the process
	err    error
}

// Start returns when the group runs or has failed to start. The test's end stops it.
func (h *Home) Start(kind dirchk.Kind, name string, setup group.Setup) *Process {
	ctx, stop := context.WithCancel(context.Background())
	life, ended := context.WithCancel(context.Background())
	p := &Process{socket: h.Socket(name), stop: stop, life: life}
	heard, pipe := io.Pipe()
	options := group.Options{Home: h.Home, Kind: kind, Name: name, Readiness: &control.Readiness{Pipe: pipe, Attended: true}}
	go func() {
		defer ended()
		p.err = group.Run(ctx, options, setup)
	}()
	h.t.Cleanup(func() { _ = p.Stop() })
	testkit.Check(json.Unmarshal(testkit.Must(io.ReadAll(heard)), &p.Started))
	return p
}

// Call sends a request as the shell does.
func (p *Process) Call(request control.Request) (control.Response, error) {
	return control.Call(p.life, p.socket, request)
}

// Wait is WAIT.
func (p *Process) Wait() error {
	_, err := p.Call(control.Request{Command: control.Wait})
	return err
}

// Activity is what INFO would show.
func (p *Process) Activity() control.Activity {
	return testkit.Must(p.Call(control.Request{Command: control.Status})).Activity
}

// Stop asks for a clean stop, and is then End.
func (p *Process) Stop() error {
	p.stop()
	return p.End()
}

// End waits for the process to end, and returns why it abended, if it did.
func (p *Process) End() error {
	<-p.life.Done()
	return p.err
}
