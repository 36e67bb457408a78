// Package paint colours text for a terminal. The text must have been escaped before.
package paint

import (
	"io"
	"os"
	"regexp"
	"sync"

	"golang.org/x/term"
)

// A Colour is the parameter of an ANSI escape sequence.
type Colour string

// The colours.
const (
	Bold   Colour = "1"
	Dim    Colour = "2"
	Red    Colour = "1;31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// A Brush paints. The zero Brush leaves text as it is.
type Brush struct{ Wet bool }

// For returns a Brush that is wet if w is a terminal that wants colour.
func For(w io.Writer) Brush {
	file, ok := w.(*os.File)
	return Brush{Wet: ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// In returns text in a colour.
func (b Brush) In(colour Colour, text string) string {
	if !b.Wet || colour == "" || text == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

var verdicts = map[string]Colour{
	"RUNNING": Green, "STARTING": Cyan, "STOPPED": Yellow, "ABENDED": Red,
	"OK": Green, "WARNING": Yellow, "FAILED": Red, "ERROR": Red, "DOWN!": Red,
}

// Of returns the colour of a state or a severity, or "" for any other word.
func Of(verdict string) Colour { return verdicts[verdict] }

// verdictInLine finds the state in a process's line, and the severity in a finding, an alert or a line of a log.
var verdictInLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^((?:MANAGER|EXTRACT|REPLICAT) (?:.*? )??|Manager is |  |[\d-]{10} [\d:]{8}  |)` +
		`(RUNNING\b|STARTING\b|STOPPED\b|ABENDED\b|OK\b|WARNING\b|FAILED\b|ERROR\b|DOWN!)`)
})

// Verdicts colours the first state or severity of each line, where a layout has one.
func (b Brush) Verdicts(text string) string {
	if !b.Wet {
		return text
	}
	return verdictInLine().ReplaceAllStringFunc(text, func(match string) string {
		parts := verdictInLine().FindStringSubmatch(match)
		return parts[1] + b.In(Of(parts[2]), parts[2])
	})
}
