package params

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"
)

// A macro is one MACRO … END; definition.
type macro struct {
	name  string // as written, with its #
	place Place
	// parameters are in upper case, without their #.
	parameters []string
	// body starts at its first word and ends with its last.
	body frame
}

const macroSyntax = "MACRO #name [PARAMS (#parameter, …)] BEGIN text END;"

func isNameByte(c byte) bool {
	return c >= utf8.RuneSelf || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// macroName returns the name that follows the macro character at the start of text, or "".
func (l *language) macroName(text string) string {
	if text == "" || text[0] != l.macroChar {
		return ""
	}
	end := 1
	for end < len(text) && text[end] != l.macroChar && (isNameByte(text[end]) || text[end] == '-' && !strings.HasPrefix(text[end:], "--")) {
		end++
	}
	return text[1:end]
}

func startsWithKeyword(text, keyword string) bool {
	return hasPrefixFold(text, keyword) && (len(text) == len(keyword) || !isNameByte(text[len(keyword)]))
}

// skipGap passes over blanks, line ends, comments and any of the characters in also.
func (s *scanner) skipGap(also string) {
	for s.rest() != "" {
		switch r, size := utf8.DecodeRuneInString(s.rest()); {
		case isBlank(r) || strings.ContainsRune(also, r):
			s.skip(size)
		case strings.HasPrefix(s.rest(), "--"):
			s.skipToLineEnd()
		default:
			return
		}
	}
}

// take passes over a keyword or a parenthesis, if it comes next.
func (s *scanner) take(word string) bool {
	s.skipGap(",&")
	found := startsWithKeyword(s.rest(), word) || !isNameByte(word[0]) && strings.HasPrefix(s.rest(), word)
	if found {
		s.skip(len(word))
	}
	return found
}

// defineMacro reads what follows the word MACRO, up to its final ";".
func (s *scanner) defineMacro(start lexer.Position) {
	m := &macro{place: placeOf(start)}
	s.macroHeading(m)
	s.skipGap("")
	size, end, closed := bodySize(s.rest())
	if !closed {
		s.fail(start, `this macro lacks its "END;"; add that after its last line`)
	}
	m.body = frame{at: s.at, source: s.source, macro: m}
	m.body.text = s.text[:s.at.Offset+len(strings.TrimRightFunc(s.rest()[:size], isBlank))]
	findSecrets(m.body)
	s.skip(end)
	key := strings.ToUpper(s.language.macroName(m.name))
	if first := s.language.macros[key]; first != nil && first.place != m.place {
		s.fail(start, fmt.Sprintf("the macro %s is defined at %v already; give one of them another name", m.name, first.place))
	} else if key != "" {
		s.language.macros[key] = m
	}
	if !closed {
		s.language.found.faults = append(s.language.found.faults, *s.current.fault)
		s.current = scanned{}
	}
}

func (s *scanner) macroHeading(m *macro) {
	name := func(whose string) string {
		s.skipGap(",&")
		name := s.language.macroName(s.rest())
		if name == "" {
			s.fail(s.at, fmt.Sprintf("the name of %s starts with %c; write %s", whose, s.language.macroChar, macroSyntax))
			return ""
		}
		s.skip(1 + len(name))
		return name
	}
	m.name = string(s.language.macroChar) + name("a macro")
	if s.take("PARAMS") {
		if !s.take("(") {
			s.fail(s.at, "PARAMS needs its names in parentheses; write "+macroSyntax)
		}
		for s.current.fault == nil && !s.take(")") {
			at := s.at
			parameter := strings.ToUpper(name("a parameter"))
			if slices.Contains(m.parameters, parameter) {
				s.fail(at, "PARAMS has this name already; give each parameter its own")
			}
			m.parameters = append(m.parameters, parameter)
		}
	}
	if !s.take("BEGIN") {
		s.fail(s.at, "MACRO needs BEGIN here; write "+macroSyntax)
	}
}

// bodySize measures a macro's body, and the text up to the ";" of its END. One that lacks it ends before the next MACRO.
func bodySize(text string) (size, end int, closed bool) {
	lineStart := true
	for i := 0; i < len(text); i += max(inertSize(text[i:]), 1) {
		rest := text[i:]
		if lineStart && startsWithKeyword(rest, "MACRO") {
			return i, i, false
		}
		if startsWithKeyword(rest, "END") && (i == 0 || strings.IndexByte(" \t\n;),'\"", text[i-1]) >= 0) {
			if after := strings.TrimLeftFunc(rest[len("END"):], isBlank); strings.HasPrefix(after, ";") {
				return i, len(text) - len(after), true
			}
		}
		lineStart = text[i] == '\n' || lineStart && (text[i] == ' ' || text[i] == '\t')
	}
	return len(text), len(text), false
}

// macroDefined is left nothing to do, since the scanner reads a definition: its body need not be whole statements.
func (r *reader) macroDefined(*Args) {}

func (r *reader) macroChar(a *Args) {
	const allowed = "#$!%^~|:+\\`"
	char := a.Text("one character")
	if len(char) == 1 && strings.IndexByte(allowed, char[0]) >= 0 {
		r.scanner.language.macroChar = char[0]
	} else if char != "" {
		a.Fail("MACROCHAR needs one character that names and expressions do not start with, such as $, % or !")
	}
}
