package group

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"trailgate/dirchk"
	"trailgate/internal/control"
	"trailgate/internal/home"
)

// ErrNotRunning is returned by Stop and Kill for a group that has no process.
var ErrNotRunning = errors.New("not currently running")

// StatusOf loads a group and asks about its process.
func StatusOf(h home.Home, name string) (dirchk.Status, error) {
	g, err := h.Groups().Load(name)
	if err != nil {
		return dirchk.Status{}, err
	}
	return h.Groups().Status(g)
}

// Stop asks a group to stop, and returns when its process has ended or ctx has. If
// the group abends on the way, the error says why.
func Stop(ctx context.Context, h home.Home, name string) error {
	status, err := StatusOf(h, name)
	if err != nil {
		return err
	}
	if !status.Alive() {
		return ErrNotRunning
	}
	if err := StopProcess(ctx, h, name, h.Groups().LockFile(name, status.Kind)); err != nil {
		return err
	}
	if status, err = StatusOf(h, name); err != nil || status.State != dirchk.Abended {
		return err
	}
	return fmt.Errorf("%s %s abended while it was stopping. %s", status.Kind.Program(), status.Name, status.Run.Failure)
}

// StopProcess asks the holder of lock, a group or home.Manager, to stop, and waits
// until it has let go.
func StopProcess(ctx context.Context, h home.Home, name, lock string) error {
	asked := false
	return awaitRelease(ctx, h, lock, func() error {
		if asked {
			return nil
		}
		// A process that is only just starting has no socket yet.
		_, err := control.Call(ctx, h.Socket(name), control.Request{Command: control.Stop})
		if asked = err == nil; errors.Is(err, control.ErrUnreachable) {
			return nil
		}
		return err
	})
}

// awaitRelease calls meanwhile now and then, until the present holder of lock lets go.
func awaitRelease(ctx context.Context, h home.Home, lock string, meanwhile func() error) error {
	first, held, err := h.FS.Holder(lock)
	for pid := first; err == nil && held && pid == first; pid, held, err = h.FS.Holder(lock) {
		if err := meanwhile(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return err
}

// Kill ends a group's process with SIGKILL, and returns its id. The group is then
// ABENDED, and AUTORESTART leaves it so.
func Kill(ctx context.Context, h home.Home, name string) (pid int, err error) {
	// The manager takes this lock before a restart, and so sees the mark made below.
	all, err := h.Groups().Lock(ctx)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, all.Close()) }()
	status, err := StatusOf(h, name)
	switch {
	case err != nil:
		return 0, err
	case !status.Alive():
		return 0, ErrNotRunning
	case status.PID <= 0:
		return 0, fmt.Errorf("the process of %s is on another machine or in another container; end it there", status.Name)
	}
	if err := syscall.Kill(status.PID, syscall.SIGKILL); err != nil {
		return 0, fmt.Errorf("cannot kill process %d: %w", status.PID, err)
	}
	if err := awaitRelease(ctx, h, h.Groups().LockFile(name, status.Kind), func() error { return nil }); err != nil {
		return 0, err
	}
	g, own, err := h.Groups().LockGroup(name)
	if err != nil {
		return 0, err
	}
	g.Run.Phase, g.Run.Final, g.Run.Failure = dirchk.PhaseAbended, true, "It was ended with the KILL command."
	return status.PID, errors.Join(h.Groups().Save(g), own.Close())
}
