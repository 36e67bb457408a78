package shell

import (
	"context"
	"errors"
	"fmt"

	"trailgate/internal/control"
	"trailgate/internal/home"
	"trailgate/manager"
	"trailgate/params"
)

func (s *Shell) manager() manager.Client {
	return manager.Client{Home: s.home, Executable: s.executable}
}

func createSubdirs(_ context.Context, s *Shell) error {
	if err := s.home.Check(); err != nil {
		return err
	}
	s.out.report("Creating subdirectories under " + s.home.Dir + "\n\n")
	for _, subdir := range home.Subdirs {
		existed, err := s.home.Create(subdir)
		if err != nil {
			return err
		}
		outcome := "created"
		if existed {
			outcome = "already exists"
		}
		s.out.line("%-30s %s: %s", subdir.Purpose, s.home.Path(subdir.Name), outcome)
	}
	return nil
}

func startManager(ctx context.Context, s *Shell) error {
	warnings, err := s.manager().Start(ctx)
	switch {
	case errors.Is(err, manager.ErrRunning):
		s.out.line("MGR is already running.")
		return nil
	case err == nil:
		s.out.line("Manager started.")
	}
	return s.afterStart("MANAGER", warnings, err)
}

// afterStart passes on what a process said while it started.
func (s *Shell) afterStart(who string, warnings []string, err error) error {
	for _, warning := range warnings {
		s.out.warn(warning)
	}
	if err != nil {
		return fmt.Errorf("%s did not start: %w", who, err)
	}
	return nil
}

func readStopManager(a *params.Args) action {
	forced := a.Forced()
	return func(ctx context.Context, s *Shell) error {
		if _, running, err := s.manager().Running(); err != nil {
			return err
		} else if !running {
			s.out.line("Manager is already stopped.")
			return nil
		}
		if !forced {
			s.out.line("Manager process is required by other GGS processes.")
			if agreed, err := s.confirm(ctx, "Are you sure you want to stop it"); !agreed {
				return err
			}
		}
		s.out.report("Sending STOP request to MANAGER ...")
		if err := s.checkAnswers(ctx, nil); err != nil {
			return err
		}
		if err := s.manager().Stop(ctx); err != nil && !errors.Is(err, manager.ErrNotRunning) {
			return err
		}
		s.out.line("Request processed.")
		s.out.line("Manager stopped.")
		return nil
	}
}

func infoManager(ctx context.Context, s *Shell) error {
	pid, running, err := s.manager().Running()
	if err != nil {
		return err
	}
	if !running {
		s.out.report("Manager is DOWN!")
		return nil
	}
	response, err := s.ask(ctx, nil, control.Request{Command: control.Status})
	if err != nil {
		return err
	}
	s.out.report(fmt.Sprintf("Manager is running (IP port %s.%d, Process ID %d).", hostName(), response.Port, pid))
	return nil
}
