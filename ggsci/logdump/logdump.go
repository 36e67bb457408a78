// Package logdump shows what a trail file holds, record by record, with the commands of GoldenGate's tool of that name.
//
// It only reads the trails that it opens, and may do so while they are written. Each place that it prints is the RBA
// of a block and the index of a record in it, which POS and the shell's ALTER both take.
package logdump

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"trailgate/ggsci/shell/console"
	"trailgate/internal/home"
	"trailgate/internal/report"
)

// Options say what one run of the tool does.
type Options struct {
	// Home is where the relative paths of commands start.
	Home home.Home
	// Files are opened first. With JSON and no Commands, all their records are written, and nothing is read.
	Files []string
	// Commands are run in place of those on Stdin.
	Commands []string
	// JSON writes each record as a line of JSON, and sends all prose to Stderr.
	JSON bool
	// Zone is the one that times are shown in.
	Zone           *time.Location
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// A session is the state of one run.
type session struct {
	Options
	out *bufio.Writer
	// log is the file of LOG TO, and logErr the first failure to write it.
	log    *os.File
	logErr error
	cursor *cursor
	view   view
	filter filter
	// obeying is how many obey files are being read.
	obeying        int
	failed, exited bool
}

// Run runs the tool. It returns 1 if it met damage or a command failed, except on a terminal, and otherwise 0.
func Run(ctx context.Context, options Options) int {
	s := &session{Options: options, out: bufio.NewWriter(options.Stdout), view: view{recordLength: defaultRecordLength}}
	s.complain(s.run(ctx))
	s.closeFile()
	s.complain(s.stopLog())
	if s.complain(s.out.Flush()); s.failed {
		return 1
	}
	return 0
}

func (s *session) run(ctx context.Context) error {
	if s.JSON && len(s.Commands) == 0 && len(s.Files) > 0 {
		for _, path := range s.Files {
			s.complain(s.dump(ctx, path))
		}
		return nil
	}
	if len(s.Files) > 1 {
		return errors.New("only --json takes several files; name one, and go on to the next with NEXTTRAIL")
	}
	for _, path := range s.Files {
		if err := s.open(path); err != nil {
			return err
		}
	}
	keyboard, _ := s.Stdin.(*os.File)
	screen, _ := s.Stdout.(*os.File)
	switch {
	case len(s.Commands) > 0:
		return s.script(ctx, console.Lines(s.Commands))
	case console.IsTerminal(keyboard) && console.IsTerminal(screen):
		return s.converse(ctx, keyboard, screen)
	}
	return s.script(ctx, console.Stream(s.Stdin))
}

func (s *session) dump(ctx context.Context, path string) (err error) {
	if s.cursor, err = s.replaceCursor(path); err != nil {
		return err
	}
	return s.each(ctx, func(it item) (bool, error) { return true, s.show(it) })
}

func (s *session) script(ctx context.Context, lines *console.Script) error {
	for !s.exited {
		line, err := lines.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		s.complain(s.execute(ctx, line))
		if err := s.out.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) converse(ctx context.Context, keyboard, screen *os.File) error {
	terminal, err := console.Open(keyboard, screen, "")
	if err != nil {
		return err
	}
	s.say("Trailgate trail file dump. HELP lists the commands.")
	for number := 1; !s.exited && s.out.Flush() == nil; number++ {
		line, err := terminal.ReadLine(ctx, fmt.Sprintf("Logdump %d >", number))
		if errors.Is(err, context.Canceled) && ctx.Err() == nil {
			continue
		} else if err != nil {
			break
		}
		terminal.Remember(line)
		// Ctrl-C ends a long scan, and not the visit.
		command, stop := signal.NotifyContext(ctx, os.Interrupt)
		s.complain(s.execute(command, line))
		stop()
	}
	s.failed = false
	return terminal.Close()
}

// Write sends a result to the output and to the log. Their errors come with the next Flush, and at LOG STOP.
func (s *session) Write(p []byte) (int, error) {
	if s.log != nil && s.logErr == nil {
		_, s.logErr = s.log.Write(p)
	}
	return s.out.Write(p)
}

// say writes one line of prose. Whatever a trail holds, it cannot drive the terminal.
func (s *session) say(format string, values ...any) {
	to := io.Writer(s)
	if s.JSON {
		to = s.Stderr
	}
	_, _ = fmt.Fprintln(to, report.Printable(fmt.Sprintf(format, values...)))
}

func (s *session) complain(err error) {
	if err == nil {
		return
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	s.failed = true
	_ = s.out.Flush() // only to keep the order; Run reports its error
	_, _ = fmt.Fprintln(s.Stderr, "ERROR:", report.Printable(err.Error()))
}

func (s *session) startLog(path string) (err error) {
	if err := s.stopLog(); err != nil {
		return err
	}
	if isTrail(path) {
		return fmt.Errorf("%s is a trail file, which a log would damage; name another file", path)
	}
	s.log, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}

func (s *session) stopLog() error {
	if s.log == nil {
		return nil
	}
	err := errors.Join(s.logErr, s.log.Close())
	s.log, s.logErr = nil, nil
	return err
}
