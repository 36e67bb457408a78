package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"trailgate/ggsci/shell/reply"
	"trailgate/internal/home"
	"trailgate/params"
)

// viewed returns the file that VIEW names: by its path if that has a / or a dot, and otherwise by its process.
func (s *Shell) viewed(name string, fileOf func(process string) string) string {
	switch {
	case strings.ContainsAny(name, "/."), name == "GLOBALS":
		return s.home.Path(name)
	case strings.EqualFold(name, "MANAGER"):
		return fileOf(home.Manager)
	}
	return fileOf(name)
}

func readViewReport(a *params.Args) action {
	name := a.Text("a group, MGR or a path")
	return func(ctx context.Context, s *Shell) error {
		return s.view(ctx, s.viewed(name, s.home.ReportFile), "a process writes its report when it starts")
	}
}

func viewEvents(ctx context.Context, s *Shell) error {
	return s.view(ctx, s.home.ErrorLog(), "nothing has happened in this home yet")
}

// view goes line by line, since a log may be larger than memory.
func (s *Shell) view(ctx context.Context, path, ifMissing string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist; %s", path, ifMissing)
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	s.out.beginReport()
	lines, shown := bufio.NewScanner(file), reply.File{Path: path, Lines: []string{}}
	for lines.Buffer(nil, 16<<20); ctx.Err() == nil && lines.Scan(); {
		if s.out.row(lines.Text()); s.out.json {
			shown.Lines = append(shown.Lines, lines.Text())
		}
	}
	s.out.data.Files = append(s.out.data.Files, shown)
	if err := lines.Err(); err != nil {
		return fmt.Errorf("cannot show %s: %w", path, err)
	}
	return ctx.Err()
}

func readViewParams(a *params.Args) action {
	name := a.Text("a group, MGR or a path")
	return func(_ context.Context, s *Shell) error {
		path := s.viewed(name, s.home.ParamFile)
		text, err := params.ReadMasked(s.home.Dir, path)
		if err != nil {
			return fmt.Errorf("cannot read the parameter file: %w", err)
		}
		s.showText(path, text)
		return nil
	}
}

func (s *Shell) showText(path, text string) {
	shown := reply.File{Path: path, Lines: []string{}}
	for line := range strings.Lines(text) {
		shown.Lines = append(shown.Lines, strings.TrimSuffix(line, "\n"))
	}
	s.out.data.Files = append(s.out.data.Files, shown)
	s.out.report(text)
}
