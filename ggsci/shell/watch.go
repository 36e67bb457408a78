package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"trailgate/ggsci/shell/console"
	"trailgate/ggsci/shell/watch"
	"trailgate/params"
)

const (
	interruptKey = "\x03"
	// leavingKeys are q, Ctrl-D and Ctrl-C.
	leavingKeys = "qQ\x04" + interruptKey
	// redrawEvery is how soon the view follows a window that changes its size.
	redrawEvery = 200 * time.Millisecond
	// textWidth is that of a view which is not on a terminal.
	textWidth = 100
)

// A vigil is one run of WATCH.
type vigil struct {
	groups   selection
	interval time.Duration
	// count is the number of views, or 0 for as many as the user wants.
	count int
	board watch.Board
}

func readWatch(a *params.Args) action {
	v := &vigil{groups: named(params.AnyGroup, "*"), interval: time.Second}
	options := params.Options{
		"INTERVAL": func() { v.interval = time.Duration(a.Int(1, 3600)) * time.Second },
		"COUNT":    func() { v.count = a.Int(1, 1_000_000) },
	}
	if a.Accept("ALL") || !a.More() || options[a.Peek(0)] != nil {
		a.Options(options)
	} else {
		v.groups = readSelection(a, options)
	}
	return func(ctx context.Context, s *Shell) error {
		// The first sample has no rates, and a group that does not exist fails here.
		if err := v.sample(ctx, s); err != nil {
			return err
		}
		if screen, _ := s.out.stdout.(*os.File); s.keyboard != nil && console.IsTerminal(screen) && !s.out.json && os.Getenv("TERM") != "dumb" {
			return v.display(ctx, s)
		}
		return v.print(ctx, s)
	}
}

func (v *vigil) sample(ctx context.Context, s *Shell) error {
	manager, err := s.managerState()
	if err != nil {
		return err
	}
	found, err := s.find(v.groups)
	if err != nil && !v.groups.hasWildcard() {
		return err
	}
	surveyor := s.surveyor()
	surveyor.Counting, surveyor.Patience = true, min(surveyor.Patience, v.interval/2)
	sample := watch.Sample{Taken: time.Now(), Manager: manager, Groups: surveyor.All(ctx, found)}
	if err != nil {
		sample.Trouble = err.Error()
	}
	v.board.Add(sample)
	return ctx.Err()
}

func (v *vigil) untilNext() time.Duration { return time.Until(v.board.Latest().Taken.Add(v.interval)) }

// print writes one view after another, for a pipe or a log. JSON gets the last.
func (v *vigil) print(ctx context.Context, s *Shell) error {
	for range max(v.count, 1) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(v.untilNext()):
		}
		if err := v.sample(ctx, s); err != nil {
			return err
		}
		s.out.report(strings.Join(v.board.Lines(watch.Window{Width: textWidth}), "\n"))
	}
	last := v.board.Latest()
	for _, g := range last.Groups {
		described := s.describe(g)
		if rate, known := v.board.Rate(g.Name); known && g.Answered {
			described.Live.OperationsPerSecond = &rate
		}
	}
	if last.Trouble != "" {
		return errors.New(last.Trouble)
	}
	return nil
}

func (v *vigil) display(ctx context.Context, s *Shell) (err error) {
	if err := s.openTerminal(); err != nil {
		return err
	}
	// A shell that is told to end must first give the window back.
	terminated, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM)
	defer stop()
	display, err := s.terminal.Display()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, display.Close()) }()
	for views := 0; v.count == 0 || views < v.count; {
		width, height := display.Size()
		// The last column stays empty, since erasing from there would take the character in it.
		if err := display.Draw(v.board.Lines(watch.Window{Width: width - 1, Height: height, Brush: s.out.brush, Hint: "q leaves"})); err != nil {
			return err
		}
		keys, err := display.Keys(min(v.untilNext(), redrawEvery))
		switch s.leaving = terminated.Err() != nil; {
		case strings.Contains(keys, interruptKey) && len(s.obeying) > 0:
			return context.Canceled // as with any command, it ends the obey file too
		case s.leaving, strings.ContainsAny(keys, leavingKeys), keys == "\x1b", errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case v.untilNext() <= 0:
			if err := v.sample(ctx, s); err != nil {
				return err
			}
			views++
		}
	}
	return nil
}
