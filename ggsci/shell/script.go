package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"trailgate/ggsci/shell/console"
	"trailgate/ggsci/shell/reply"
	"trailgate/params"
)

// play runs a script to its end or to EXIT, and returns the numbers of the lines that failed. Announce is given what
// may be shown of each command, before it runs.
func (s *Shell) play(ctx context.Context, script *console.Script, announce func(shown string)) (failed []string, _ error) {
	outer := s.script
	s.script = script
	defer func() { s.script = outer }()
	for !s.leaving {
		line, err := script.Next(ctx)
		if err != nil {
			return failed, unlessEOF(err)
		}
		st, number := s.interpret(line), script.Line()
		if st == nil {
			continue
		}
		announce(st.shown)
		if err := s.execute(ctx, st); errors.Is(err, context.Canceled) || errors.Is(err, errTooDeep) {
			return failed, err
		} else if err != nil {
			failed = append(failed, strconv.Itoa(number))
		}
	}
	return failed, nil
}

const deepestObey = 16

// errTooDeep ends every file that led to it, since files that each obey the next twice would run for ever.
var errTooDeep = fmt.Errorf("obey files are nested more than %d deep; move commands into the files that obey them", deepestObey)

func readObey(a *params.Args) action {
	path := a.Path()
	return func(ctx context.Context, s *Shell) error { return s.obey(ctx, path) }
}

func (s *Shell) obey(ctx context.Context, path string) error {
	switch {
	case s.unnested && len(s.obeying) > 0:
		return errors.New("NOALLOWNESTED keeps an obey file from obeying another; write ALLOWNESTED before it")
	case len(s.obeying) == deepestObey:
		return errTooDeep
	}
	file, err := os.Open(s.home.Path(path))
	if err != nil {
		return fmt.Errorf("cannot read the obey file: %w; its path is relative to the home", err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.obeying, func(outer os.FileInfo) bool { return os.SameFile(outer, info) }) {
		return fmt.Errorf("%s is already being obeyed, and would never end; take out the OBEY that leads back to it", path)
	}
	s.obeying = append(s.obeying, info)
	defer func() { s.obeying = s.obeying[:len(s.obeying)-1] }()

	failed, err := s.play(ctx, console.Stream(file), func(shown string) {
		if s.out.style != repliesOnly {
			s.out.beginCommand(s.prompt())
			s.out.row(shown)
		}
	})
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case len(failed) == 1:
		return fmt.Errorf("%s: the command on line %s failed", path, failed[0])
	case len(failed) > 1:
		return fmt.Errorf("%s: the commands on lines %s failed", path, strings.Join(failed, ", "))
	}
	return nil
}

func readShell(commandLine string) action {
	return func(ctx context.Context, s *Shell) error {
		if commandLine == "" {
			return errors.New("SHELL needs a command to run, as in SHELL ls dirdat")
		}
		child := s.child(ctx, commandLine)
		var stdout, stderr strings.Builder
		if s.out.json {
			child.Stdout, child.Stderr = &stdout, &stderr
		}
		err := child.Run()
		s.out.data.Process = &reply.Process{ExitStatus: child.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
		if err != nil {
			return fmt.Errorf("the SHELL command failed: %w", err)
		}
		return nil
	}
}

// child prepares a line for /bin/sh, to run in the home on the shell's own streams.
func (s *Shell) child(ctx context.Context, commandLine string, arguments ...string) *exec.Cmd {
	if s.keyboard != nil {
		// Ctrl-C reaches the child from the terminal, and a pager or an editor has its own use for it.
		ctx = context.WithoutCancel(ctx)
	}
	child := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", commandLine}, arguments...)...)
	child.Dir, child.Stdout, child.Stderr = s.home.Dir, s.out.stdout, s.out.stderr
	if s.keyboard != nil {
		child.Stdin = s.keyboard // but never a pipe, which holds the rest of the script
	}
	s.out.endLine()
	return child
}

func exit(_ context.Context, s *Shell) error {
	s.leaving = true
	return nil
}

func allowNested(_ context.Context, s *Shell) error {
	s.unnested = false
	s.out.line("Nested OBEY scripts allowed.")
	return nil
}

func forbidNested(_ context.Context, s *Shell) error {
	s.unnested = true
	s.out.line("Nested OBEY scripts not allowed.")
	return nil
}
