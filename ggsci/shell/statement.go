package shell

import (
	"context"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"trailgate/ggsci/shell/layout"
	"trailgate/ggsci/shell/reply"
	"trailgate/internal/message"
	"trailgate/internal/report"
	"trailgate/params"
)

// An action is a command whose arguments have been read.
type action func(context.Context, *Shell) error

// A statement is one line, understood or not.
type statement struct {
	// command is nil if the line names none.
	command *command
	// One of act, substitute and fault is set.
	substitute func(context.Context, *Shell) (string, error)
	act        action
	fault      error
	notices    []params.Notice
	// memory is as much of the line as is sure to hold no password.
	memory
}

// mayHoldPassword finds the lines in which a password could follow a word that the scanner does not know.
var mayHoldPassword = regexp.MustCompile(`(?i)user|pass|pasw|pwd|secret|token|logi|cred|alias|sourcedb|sqlplus|@|://| -p`)

// interpret reads a line, and changes nothing. It returns nil for a blank line or a comment.
func (s *Shell) interpret(line string) *statement {
	return interpret(line, func(name string) bool {
		_, err := s.home.Groups().Load(name)
		return err == nil
	})
}

func interpret(line string, isGroup func(name string) bool) *statement {
	parsed := params.ParseCommand(line)
	if parsed == nil {
		return nil
	}
	c, nameWords := lookUp(parsed.Words)
	st := &statement{command: c, memory: memory{shown: parsed.Masked, whole: true}}
	switch {
	case c == nil:
		st.fault = unknownCommand(parsed.Words)
	case c.refusal != "":
		st.fault = refusal(c.name + " " + c.refusal)
	case c.substitute != nil:
		rest := parsed.Rest
		if c.name == "!" { // it may be joined to what follows
			_, rest, _ = strings.Cut(line, "!")
		}
		st.substitute = func(ctx context.Context, s *Shell) (string, error) {
			return c.substitute(ctx, s, strings.TrimSpace(rest))
		}
		st.memory = memory{shown: strings.ToLower(c.name)}
		return st
	case c.verbatim != nil:
		st.act = c.verbatim(parsed.Rest)
	default:
		st.notices, st.fault = parsed.Read(c.name, nameWords, func(a *params.Args) { st.act = c.read(a) })
		if st.fault == nil {
			return st
		}
		st.act, st.fault = nil, blameSecondWord(parsed.Words, nameWords, st.fault, isGroup)
	}
	switch {
	case c == nil && !resemblesCommand(parsed.Words):
		st.memory = memory{} // it may be a password, pasted at the wrong moment
	case mayHoldPassword.MatchString(line):
		st.memory = memory{shown: strings.ToLower(strings.Join(parsed.Words[:max(nameWords, 1)], " "))}
	}
	return st
}

// blameSecondWord puts a fault down to a misspelt keyword that was taken for the name of a group.
func blameSecondWord(words []string, nameWords int, fault error, isGroup func(name string) bool) error {
	if nameWords > 1 || len(words) < 3 || slices.Contains(secondWords(words[0]), canonical(words[1])) {
		return fault
	}
	if !isGroup(words[1]) && params.Suggest(words[1], secondWords(words[0])) != "" {
		return unknownCommand(words)
	}
	return fault
}

// Execute runs one line, and shows its reply or its error, which it also returns.
func (s *Shell) Execute(ctx context.Context, line string) error {
	if st := s.interpret(line); st != nil {
		return s.execute(ctx, st)
	}
	return nil
}

func (s *Shell) execute(ctx context.Context, st *statement) error {
	if st.substitute != nil {
		return s.executeSubstitute(ctx, st)
	}
	s.history = append(s.history, st.memory)
	if s.out.style == conversing && s.script == nil {
		s.terminal.Remember(st.shown)
	}
	data := reply.New("", reply.Messages)
	if st.command != nil {
		data = reply.New(st.command.name, st.command.yields)
	}
	return s.out.collect(data, func() error { return s.perform(ctx, st) })
}

// executeSubstitute leaves only the command that runs in the history, so ! can never recall itself.
func (s *Shell) executeSubstitute(ctx context.Context, st *statement) error {
	line, err := st.substitute(ctx, s)
	if next := s.interpret(line); err == nil && next != nil {
		return s.execute(ctx, next)
	}
	return s.out.collect(reply.New(st.command.name, st.command.yields), func() error { return err })
}

func (s *Shell) perform(ctx context.Context, st *statement) error {
	if st.command != nil && st.command.name == "DBLOGIN" {
		// If this one fails in any way, the rest of a script must not act on the database of the one before.
		s.logOut()
	}
	if st.fault != nil {
		return st.fault
	}
	for _, notice := range st.notices {
		s.out.warn(notice.Text)
	}
	// The command that makes the home can be logged only afterwards.
	if !s.logCommand(st) {
		defer s.logCommand(st)
	}
	return st.act(ctx, s)
}

func (s *Shell) logCommand(st *statement) (logged bool) {
	if !s.inHome() {
		return false
	}
	who := strconv.Itoa(os.Getuid())
	if current, err := user.Current(); err == nil {
		who = current.Username
	}
	text := layout.Hushed(st.shown)
	if st.command.verbatim != nil {
		text = strings.ToLower(st.command.name) // the log is kept and shipped, and there is no telling what the rest holds
	}
	report.ForShell(s.home).Infof(message.CommandTyped, "GGSCI command (%s): %s.", who, text)
	return true
}
