package shell

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"trailgate/ggsci/shell/reply"
	"trailgate/params"
)

// A memory is a command of the history.
type memory struct {
	shown string
	// whole says that nothing but a password is missing from shown, so that it can be run again.
	whole bool
}

func readHistory(a *params.Args) action {
	count := 10
	if a.More() {
		count = a.Int(1, 1_000_000)
	}
	return func(_ context.Context, s *Shell) error {
		s.out.beginReport()
		for i := max(len(s.history)-count, 0); i < len(s.history); i++ {
			if line := s.history[i].shown; line != "" {
				s.out.data.History = append(s.out.data.History, reply.Recalled{Number: i + 1, Line: line})
				s.out.row(fmt.Sprintf("%d: %s", i+1, line))
			}
		}
		return nil
	}
}

// recall finds a command by its number, by how far back it lies, or by how it starts. With none of these it is the
// last. No error quotes which, since that may be a password that starts with !.
func (s *Shell) recall(which string) (string, error) {
	which = strings.TrimSpace(strings.TrimSuffix(which, ";"))
	index := len(s.history) - 1
	if number, err := strconv.Atoi(which); err == nil && number < 0 {
		index = len(s.history) + number
	} else if err == nil {
		index = number - 1
	} else {
		for index >= 0 && !strings.HasPrefix(strings.ToUpper(s.history[index].shown), strings.ToUpper(which)) {
			index--
		}
	}
	switch {
	case index < 0 || index >= len(s.history):
		return "", errors.New("the history has no such command; HISTORY lists them, and SHELL runs a program")
	case !s.history[index].whole:
		return "", fmt.Errorf("command %d was not kept, since it may have held a password; type it again", index+1)
	}
	return s.history[index].shown, nil
}

func repeatCommand(_ context.Context, s *Shell, which string) (string, error) {
	line, err := s.recall(which)
	if err == nil && s.out.style != repliesOnly {
		s.out.row(line)
	}
	return line, err
}

func fixCommand(ctx context.Context, s *Shell, which string) (string, error) {
	if s.keyboard == nil {
		return "", errors.New("FC needs a terminal to edit on; ! runs a command again as it was")
	}
	line, err := s.recall(which)
	if err == nil {
		err = s.openTerminal()
	}
	if err != nil {
		return "", err
	}
	line, err = s.terminal.EditLine(ctx, s.prompt(), line)
	return line, unanswered(err)
}
