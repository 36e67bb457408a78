package params

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A Place is a position in a file. Lines and columns count from 1, columns in characters; 0 means the whole file or line.
type Place struct {
	File         string
	Line, Column int
}

func (p Place) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

func (p Place) compare(q Place) int {
	return cmp.Or(cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
}

// A Fault is one reason why a file or a command cannot be used.
type Fault struct {
	Place Place
	// Refused tells a setting that is well formed, but not accepted, from bad syntax.
	Refused bool
	Text    string
}

func (f Fault) Error() string {
	if f.Place.File == "" {
		return f.Text
	}
	return f.Place.String() + ": " + f.Text
}

// Faults is every fault of one file, in the order of its lines. Retrying does not help.
type Faults []Fault

// Error gives one line for each fault.
func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}

// A Notice is something to tell the user once, in the report, about a file that can be used.
type Notice struct {
	Place Place
	// Warning is false for a setting that merely has no effect here.
	Warning bool
	Text    string
}

func (n Notice) String() string { return n.Place.String() + ": " + n.Text }

// findings collects what reading one file or command turns up.
type findings struct {
	faults  Faults
	notices []Notice
}

func (f *findings) malformed(at Place, text string) {
	f.faults = append(f.faults, Fault{Place: at, Text: text})
}

func (f *findings) refuse(at Place, text string) {
	f.faults = append(f.faults, Fault{Place: at, Refused: true, Text: text})
}

func (f *findings) warn(at Place, text string) {
	f.notices = append(f.notices, Notice{Place: at, Warning: true, Text: text})
}

// noEffect reports a setting once, however often it is repeated.
func (f *findings) noEffect(at Place, setting, why string) {
	text := setting + " has no effect here: " + why
	if !slices.ContainsFunc(f.notices, func(n Notice) bool { return n.Text == text }) {
		f.notices = append(f.notices, Notice{Place: at, Text: text})
	}
}

// result puts the findings in the order of the file. The error is Faults, or nil.
func (f *findings) result() ([]Notice, error) {
	slices.SortStableFunc(f.notices, func(a, b Notice) int { return a.Place.compare(b.Place) })
	if len(f.faults) == 0 {
		return f.notices, nil
	}
	slices.SortStableFunc(f.faults, func(a, b Fault) int { return a.Place.compare(b.Place) })
	return f.notices, slices.Compact(f.faults)
}

// Suggest returns "; did you mean X?" for the known word nearest to word, or "" if none is near enough to be a slip.
func Suggest(word string, known []string) string {
	const longestWord = 200
	if len(word) > longestWord {
		return ""
	}
	word = strings.ToUpper(word)
	best, least := "", len(word)/3+2
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(word, strings.ToUpper(candidate)); distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" || least >= len(word) {
		return ""
	}
	return "; did you mean " + best + "?"
}

// oneOf words a choice: "A, B or C".
func oneOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}
