package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"trailgate/internal/report"
	"trailgate/params"
)

// A style is what surrounds the replies.
type style uint8

const (
	repliesOnly style = iota
	framed            // GoldenGate's numbered prompts, for piped input
	conversing        // a person at a terminal
)

// An output writes replies. All text but that of print is escaped, so that it cannot drive a terminal.
type output struct {
	stdout, stderr io.Writer
	style          style
	// begun is set once anything is written, and midLine while the last line lacks its end.
	begun, midLine bool
}

func (o *output) print(text string) {
	if text == "" {
		return
	}
	_, _ = io.WriteString(o.stdout, text) // there is nobody left to tell
	o.begun, o.midLine = true, !strings.HasSuffix(text, "\n")
}

func (o *output) endLine() {
	if o.midLine {
		o.print("\n")
	}
}

// beginCommand shows a prompt that the line editor does not.
func (o *output) beginCommand(prompt string) {
	o.endLine()
	if o.style == framed {
		o.print("\n")
	}
	o.print("\n" + prompt)
}

// line writes one line, which in the frame follows the prompt.
func (o *output) line(format string, args ...any) {
	o.print(report.Printable(fmt.Sprintf(format, args...)) + "\n")
}

// beginReport goes before text that must start in the first column.
func (o *output) beginReport() {
	if o.begun {
		o.print("\n")
	}
}

// report writes whole lines that start in the first column.
func (o *output) report(text string) {
	o.beginReport()
	o.print(printableLines(text))
}

// sentences writes a report of one line for each sentence, whatever that holds.
func (o *output) sentences(sentences []string) {
	if len(sentences) > 0 {
		o.beginReport()
	}
	for _, sentence := range sentences {
		o.line("%s", sentence)
	}
}

func (o *output) warn(text string) { o.alert("WARNING", text) }

// fail shows err, unless it has been shown, and returns it marked as shown.
func (o *output) fail(err error) error {
	if _, done := errors.AsType[shownError](err); done || err == nil {
		return err
	}
	text := err.Error()
	if errors.Is(err, context.Canceled) {
		if o.style == conversing {
			o.print("\n") // after the terminal's ^C
		}
		text = "Interrupted; a request that was already sent still takes effect"
	}
	o.alert("ERROR", text)
	return shownError{err}
}

func (o *output) alert(severity, text string) {
	if text = strings.TrimSpace(text); !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	_, _ = io.WriteString(o.stderr, printableLines(severity+": "+params.MaskURL(text)))
	o.midLine = false
}

func printableLines(text string) string {
	var safe strings.Builder
	for line := range strings.Lines(text) {
		safe.WriteString(report.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return safe.String()
}

// A shownError is one that the user has been told of.
type shownError struct{ error }

func (e shownError) Unwrap() error { return e.error }

// A refusal is an error in GoldenGate's own words, which scripts look for.
type refusal string

func (r refusal) Error() string { return string(r) }
