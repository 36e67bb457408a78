package shell

import (
	"context"
	"errors"

	"trailgate/dirchk"
	"trailgate/internal/control"
	"trailgate/internal/group"
	"trailgate/params"
)

func readStart(a *params.Args) action {
	sel := readSelection(a, notBuilt(a, nil, "ATCSN", "AFTERCSN", "SKIPTRANSACTION", "FILTERDUPTRANSACTIONS", "NOFILTERDUPTRANSACTIONS"))
	return func(ctx context.Context, s *Shell) error {
		found, unreadable := s.findSome(sel)
		return s.each(ctx, found, unreadable, func(g dirchk.Status) error { return s.start(ctx, g) })
	}
}

func (s *Shell) start(ctx context.Context, g dirchk.Status) error {
	if g.Alive() {
		s.out.line("%s is already running.", title(g.Group))
		return nil
	}
	if _, running, err := s.manager().Running(); err != nil {
		return err
	} else if !running {
		return refusal("Manager not currently running. Run START MANAGER first")
	}
	s.out.report("Sending START request to MANAGER ...")
	if err := s.checkAnswers(ctx, nil); err != nil {
		return err
	}
	warnings, err := s.manager().StartGroup(ctx, g.Name)
	if err == nil {
		s.out.line("%s starting", title(g.Group))
	}
	return s.afterStart(title(g.Group), warnings, err)
}

// checkAnswers goes before a request that may rightly take long, so that a hung process does not hang a script.
func (s *Shell) checkAnswers(ctx context.Context, g *dirchk.Group) error {
	if _, err := s.ask(ctx, g, control.Request{Command: control.Status}); errors.Is(err, errSilent) {
		return err
	}
	return nil // the request itself meets any other error
}

func readStop(a *params.Args) action {
	sel := readSelection(a, nil)
	return func(ctx context.Context, s *Shell) error {
		return s.eachGroup(ctx, sel, func(g dirchk.Status) error { return s.stop(ctx, g) })
	}
}

func (s *Shell) stop(ctx context.Context, g dirchk.Status) error {
	if !g.Alive() {
		s.out.line("%s is already stopped.", title(g.Group))
		return s.holdBackRestart(ctx, g)
	}
	s.out.report("Sending STOP request to " + title(g.Group) + " ...")
	if err := s.checkAnswers(ctx, g.Group); err != nil {
		return err
	}
	if err := group.Stop(ctx, s.home, g.Name); err != nil && !errors.Is(err, group.ErrNotRunning) {
		return err
	}
	s.out.line("Request processed.")
	return nil
}

// holdBackRestart keeps AUTORESTART from bringing back a group that was told to stop between two of its attempts.
func (s *Shell) holdBackRestart(ctx context.Context, g dirchk.Status) error {
	if g.State != dirchk.Abended || g.Run.Final {
		return nil
	}
	err := s.home.Groups().Change(ctx, g.Name, func(g *dirchk.Group) error {
		g.Run.Final = true
		return nil
	})
	if errors.Is(err, dirchk.ErrRunning) {
		g.State = dirchk.Running
		return s.stop(ctx, g)
	}
	return err
}

func readKill(a *params.Args) action {
	sel := readSelection(a, nil)
	return func(ctx context.Context, s *Shell) error {
		return s.eachGroup(ctx, sel, func(g dirchk.Status) error {
			pid, err := group.Kill(ctx, s.home, g.Name)
			if errors.Is(err, group.ErrNotRunning) {
				return notRunning(g.Group)
			} else if err == nil {
				s.out.line("Killed process (%d) for %s", pid, title(g.Group))
			}
			return err
		})
	}
}

func readReload(a *params.Args) action {
	sel := selection{Type: params.ExtractGroup, Name: readOneGroup(a)}
	a.Keyword("TABLE")
	tables := a.TableName()
	return func(ctx context.Context, s *Shell) error {
		return s.eachGroup(ctx, sel, func(g dirchk.Status) error { return s.reload(ctx, g, tables) })
	}
}

func (s *Shell) reload(ctx context.Context, g dirchk.Status, tables params.Name) error {
	switch {
	case g.Kind != dirchk.Extract:
		return refusal(title(g.Group) + " is a pump; send RELOAD to the extract that captures the table")
	case !g.Alive():
		return notRunning(g.Group)
	}
	s.out.report("Sending RELOAD request to " + title(g.Group) + " ...")
	if err := s.checkAnswers(ctx, g.Group); err != nil {
		return err
	}
	response, err := control.Call(ctx, s.home.Socket(g.Name), control.Request{Command: control.Reload, Table: tables.String()})
	if errors.Is(err, control.ErrUnreachable) {
		return refusal(title(g.Group) + " ended before it answered; repeat the command once it runs")
	}
	for _, table := range response.Tables {
		s.out.line("Table %v will be loaded again.", table)
	}
	return err
}
