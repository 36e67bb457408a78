// Package console reads what is typed at the shell: from a terminal, with line editing, or from a script.
//
// It knows nothing of commands. A Script or a Terminal serves one goroutine at a time.
package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// longestLine keeps a file that is no script at all out of memory.
const longestLine = 1 << 20

// A Script is lines that nobody types as they are read: a pipe, an obey file, or the arguments of -c.
type Script struct {
	scanner *bufio.Scanner
	ahead   []string
	taken   int
}

// Lines returns the Script of these lines.
func Lines(lines []string) *Script { return &Script{ahead: lines} }

// Stream returns the Script that r holds, in UTF-8 or, with a byte order mark, UTF-16. It waits for a line only when
// that is asked for, so the writer may wait for each reply.
func Stream(r io.Reader) *Script {
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	scanner.Buffer(nil, longestLine)
	return &Script{scanner: scanner}
}

// Next takes the next line. At the end the error is io.EOF.
func (s *Script) Next(ctx context.Context) (string, error) {
	line, err := s.Peek(ctx)
	if err == nil {
		s.ahead, s.taken = s.ahead[1:], s.taken+1
	}
	return line, err
}

// Line is the number of the line that Next last took.
func (s *Script) Line() int { return s.taken }

// Peek returns the next line and leaves it to be taken. If ctx ends while it waits, so does the Script.
func (s *Script) Peek(ctx context.Context) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if len(s.ahead) == 0 {
		if err := s.fill(ctx); err != nil {
			return "", err
		}
	}
	return s.ahead[0], nil
}

func (s *Script) fill(ctx context.Context) error {
	scanner := s.scanner
	if scanner == nil {
		return io.EOF
	}
	// A read from a pipe cannot be cancelled, only left behind.
	scanned := make(chan bool, 1)
	go func() { scanned <- scanner.Scan() }()
	select {
	case <-ctx.Done():
		s.scanner = nil
		return ctx.Err()
	case more := <-scanned:
		switch err := scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return fmt.Errorf("line %d is longer than %d MB; write one command on a line", s.taken+1, longestLine>>20)
		case err != nil:
			return err
		case !more:
			return io.EOF
		}
	}
	s.ahead = strings.Split(scanner.Text(), "\r")
	return nil
}
