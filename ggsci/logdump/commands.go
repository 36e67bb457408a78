package logdump

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"trailgate/dirdat"
	"trailgate/params"
)

// An action is a command whose words have been read and found good.
type action func(context.Context) error

type command struct {
	// names is the name and then its short forms, joined by |.
	names, arguments, help string
	needsFile              bool
	read                   func(*session, *params.Args) action
}

func commands() []command {
	return []command{
		{"OPEN", "file", "Opens a trail file, or the oldest file of a trail.", false, (*session).readOpen},
		{"NEXTTRAIL|NT", "", "Opens the next file of the trail.", true, func(s *session, _ *params.Args) action { return s.nextTrail }},
		{"POSITION|POS", "[rba [EXTINDEX n] | FIRST | EOF | FORWARD | REVERSE]", "Sets or shows the position and the direction.", true, (*session).readPosition},
		{"NEXT|N", "[count]", "Shows the next records.", true, counted((*session).next)},
		{"SKIP", "[count]", "Passes over the next records.", true, counted((*session).skip)},
		{"SCANFORHEADER|SFH", "[PREV]", "Shows the next or the previous record, from any byte of the file.", true, (*session).readScanForHeader},
		{"SCANFORENDTRANS|SFET", "", "Shows the end of the transaction, and where the next one starts.", true, func(s *session, _ *params.Args) action { return s.scanForEnd }},
		{"SCANFORTIME|SCANFORTIMESTAMP|SFTS", "time", "Shows the first record that was committed at that time or later.", true, (*session).readScanForTime},
		{"COUNT", "[DETAIL]", "Counts the records from the position on, by operation and with DETAIL by table.", true, (*session).readCount},
		{"FILTER", filterSyntax, "Limits what NEXT, SKIP, COUNT and SAVE see.", false, (*session).readFilter},
		{"GHDR", "[ON|OFF]", "Shows the header of each record.", false, switched(func(v *view) *level { return &v.header })},
		{"DETAIL", "[ON|DATA|OFF]", "Shows the columns of each record, with DATA also their values.", false, switched(func(v *view) *level { return &v.columns })},
		{"USERTOKEN", "[ON|DETAIL|OFF]", "Shows the names of each record's tokens, with DETAIL also their values.", false, switched(func(v *view) *level { return &v.userTokens })},
		{"GGSTOKEN", "[ON|DETAIL|OFF]", "Shows the CSN, transaction id and pos of each record.", false, switched(func(v *view) *level { return &v.ownTokens })},
		{"FILEHEADER", "[ON|DETAIL|OFF]", "Shows the file's header now, or with ON at RBA 0; DETAIL adds its tables.", false, (*session).readFileHeader},
		{"RECLEN", "n", "Sets how many characters of a value are shown; 0 shows all.", false, (*session).readRecordLength},
		{"SAVE", "trail [n RECORDS]", "Copies the committed records from the position on to a new trail.", true, (*session).readSave},
		{"LOG", "TO file | STOP", "Appends the output to a file as well.", false, (*session).readLog},
		{"ENV", "", "Shows the settings.", false, func(s *session, _ *params.Args) action { return s.showSettings }},
		{"OBEY|O", "file", "Runs the commands in a file.", false, (*session).readObey},
		{"HELP|?", "", "Lists the commands.", false, func(s *session, _ *params.Args) action { return s.help }},
		{"EXIT|QUIT|EX|Q", "", "Leaves.", false, func(s *session, _ *params.Args) action { return do(func() { s.exited = true }) }},
	}
}

func do(effect func()) action {
	return func(context.Context) error {
		effect()
		return nil
	}
}

func (s *session) execute(ctx context.Context, line string) error {
	parsed := params.ParseCommand(line)
	if parsed == nil {
		return nil
	}
	var verb string
	if len(parsed.Words) > 0 {
		verb = parsed.Words[0]
	}
	var known []string
	for _, c := range commands() {
		names := strings.Split(c.names, "|")
		if known = append(known, names[0]); slices.Contains(names, verb) {
			return s.perform(ctx, c, names[0], parsed)
		}
	}
	if suggestion := params.Suggest(verb, known); suggestion != "" {
		return fmt.Errorf("unknown command %s%s", verb, suggestion)
	}
	return fmt.Errorf("unknown command %q; HELP lists the commands", verb)
}

func (s *session) perform(ctx context.Context, c command, name string, parsed *params.Command) error {
	var act action
	if _, err := parsed.Read(name, 1, func(a *params.Args) { act = c.read(s, a) }); err != nil {
		return err
	}
	if c.needsFile && s.cursor == nil {
		return errors.New("no file is open; type OPEN and a path such as ./dirdat/aa000000000")
	}
	if c.needsFile {
		// The file may have grown since the last command.
		if _, err := s.cursor.Size(); err != nil {
			return err
		}
	}
	return act(ctx)
}

func (s *session) help(context.Context) error {
	for _, c := range commands() {
		s.say("%s", strings.TrimSpace(c.names+" "+c.arguments))
		s.say("    %s", c.help)
	}
	return nil
}

func (s *session) readOpen(a *params.Args) action {
	path := s.Home.Path(a.Path())
	return func(context.Context) error { return s.open(path) }
}

func (s *session) readPosition(a *params.Args) action {
	move := func(*cursor) error { return nil }
	switch {
	case !a.More():
	case a.Accept("FIRST"):
		move = func(c *cursor) error { return c.seek(0, 0) }
	case a.Accept("EOF", "LAST"):
		move = func(c *cursor) (err error) {
			c.index = 0
			c.rba, err = c.Size()
			return err
		}
	case a.Accept("FORWARD", "FOR", "REVERSE", "REV"):
		reverse := strings.HasPrefix(a.Subject(), "REV")
		move = func(c *cursor) error {
			c.reverse = reverse
			return nil
		}
	default:
		rba, index := dirdat.RBA(a.Int(0, math.MaxInt)), 0
		if a.Accept("EXTINDEX", "INDEX") {
			index = a.Int(0, math.MaxInt32)
		}
		move = func(c *cursor) error { return c.seek(rba, uint32(index)) }
	}
	return func(context.Context) error {
		err := move(s.cursor)
		if err == nil {
			s.sayPosition()
		}
		return err
	}
}

func counted(run func(*session, context.Context, int) error) func(*session, *params.Args) action {
	return func(s *session, a *params.Args) action {
		count := 1
		if a.More() {
			count = a.Int(1, math.MaxInt)
		}
		return func(ctx context.Context) error { return run(s, ctx, count) }
	}
}

func (s *session) readScanForHeader(a *params.Args) action {
	previous := a.Accept("PREV", "PREVIOUS")
	return func(ctx context.Context) error { return s.scanForHeader(ctx, previous) }
}

func (s *session) readScanForTime(a *params.Args) action {
	at := a.Time()
	return func(ctx context.Context) error { return s.scanForTime(ctx, at) }
}

func readLevel(a *params.Args) level {
	if !a.More() {
		return on
	}
	return map[string]level{"ON": on, "OFF": off, "DETAIL": full, "DATA": full}[a.Keyword("ON", "OFF", "DETAIL", "DATA")]
}

func switched(setting func(*view) *level) func(*session, *params.Args) action {
	return func(s *session, a *params.Args) action {
		chosen := readLevel(a)
		return do(func() { *setting(&s.view) = chosen })
	}
}

func (s *session) readFileHeader(a *params.Args) action {
	if a.More() || s.cursor == nil {
		return switched(func(v *view) *level { return &v.fileHeader })(s, a)
	}
	return do(s.showFileHeader)
}

func (s *session) readRecordLength(a *params.Args) action {
	length := a.Int(0, math.MaxInt32)
	return do(func() {
		s.view.recordLength = length
		s.say("Reclen set to %d", length)
	})
}

func (s *session) readLog(a *params.Args) action {
	if a.Keyword("TO", "STOP") == "STOP" {
		return func(context.Context) error { return s.stopLog() }
	}
	path := s.Home.Path(a.Path())
	return func(context.Context) error { return s.startLog(path) }
}

func (s *session) readObey(a *params.Args) action {
	const deepest = 16
	path := s.Home.Path(a.Path())
	return func(ctx context.Context) error {
		text, err := params.ReadText(path)
		if err != nil {
			return err
		}
		if s.obeying == deepest {
			return fmt.Errorf("obey files are nested more than %d deep; see whether %s obeys itself", deepest, path)
		}
		s.obeying++
		defer func() { s.obeying-- }()
		for i, line := range strings.Split(text, "\n") {
			if s.exited {
				break
			}
			if err := s.execute(ctx, line); err != nil && s.obeying == 1 {
				return fmt.Errorf("%s:%d: %w", path, i+1, err)
			} else if err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *session) showSettings(context.Context) error {
	if s.cursor != nil {
		s.say("Current LogTrail is %s", s.cursor.path)
		s.sayPosition()
	}
	v := s.view
	s.say("GHDR %v, DETAIL %v, USERTOKEN %v, GGSTOKEN %v, FILEHEADER %v, RECLEN %d", v.header, strings.Replace(v.columns.String(), "DETAIL", "DATA", 1),
		v.userTokens, v.ownTokens, v.fileHeader, v.recordLength)
	if s.log != nil {
		s.say("Logging to %s", s.log.Name())
	}
	s.showFilter()
	return nil
}
