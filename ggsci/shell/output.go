package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"trailgate/dirchk"
	"trailgate/ggsci/shell/paint"
	"trailgate/ggsci/shell/reply"
	"trailgate/internal/message"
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
//
// A command gives its result twice: as text, and in data. Only one of the two is written.
type output struct {
	stdout, stderr io.Writer
	style          style
	json           bool
	// brush is for stdout, and alertBrush for stderr.
	brush, alertBrush paint.Brush
	// data is the reply of the running command, and about the group that it is working on.
	data  *reply.Reply
	about string
	// begun is set once anything is written, and midLine while the last line lacks its end.
	begun, midLine bool
}

// collect runs a command, and then writes its JSON or adds it to that of the OBEY which ran it.
func (o *output) collect(data *reply.Reply, run func() error) error {
	outer := o.data
	o.data = data
	err := o.fail(run())
	data.OK, o.data = err == nil, outer
	switch {
	case !o.json:
	case outer != nil:
		outer.Replies = append(outer.Replies, data)
	default:
		_ = data.Write(o.stdout) // there is nobody left to tell
	}
	return err
}

func (o *output) print(text string) {
	if text == "" || o.json {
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

// row writes one line whose content is also in data. In the frame it follows the prompt.
func (o *output) row(text string) { o.print(o.brush.Verdicts(report.Printable(text)) + "\n") }

// line writes one sentence, which JSON has among its messages.
func (o *output) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	o.data.Messages = append(o.data.Messages, text)
	o.row(text)
}

// record notes for JSON what became of something.
func (o *output) record(object reply.Object, name string, result reply.Result) {
	o.data.Outcomes = append(o.data.Outcomes, reply.Outcome{Object: object, Name: name, Result: result})
}

// outcome says what became of a group.
func (o *output) outcome(g *dirchk.Group, result reply.Result, format string, args ...any) {
	o.record(reply.AGroup, g.Name, result)
	o.line(format, args...)
}

// beginReport goes before text that must start in the first column.
func (o *output) beginReport() {
	if o.begun {
		o.print("\n")
	}
}

// report writes whole lines that start in the first column. JSON leaves them out.
func (o *output) report(text string) {
	o.beginReport()
	o.print(o.brush.Verdicts(printableLines(text)))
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

func (o *output) warn(text string) { o.alert("WARNING", &o.data.Warnings, text, "") }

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
	code := codeInText.FindString(text) // the error of a process comes as text
	if coded, ok := errors.AsType[*message.Error](err); ok {
		code = string(coded.Code)
	}
	o.alert("ERROR", &o.data.Errors, text, code)
	return shownError{err}
}

var codeInText = regexp.MustCompile(`\bTG-\d{5}\b`)

func (o *output) alert(severity string, list *[]reply.Problem, text, code string) {
	if text = params.MaskURL(strings.TrimSpace(text)); !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	*list = append(*list, reply.Problem{Message: text, Code: code, Group: o.about})
	if !o.json {
		_, _ = io.WriteString(o.stderr, o.alertBrush.In(paint.Of(severity), severity)+printableLines(": "+text))
		o.midLine = false
	}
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
