package params

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"
)

// A scanner cuts text into statements and their tokens. It is written by hand because what ends a word depends on
// the word before it, and what ends a statement on its first word.
type scanner struct {
	frame
	// outer has the frames that go on when this one ends, the file itself first.
	outer []frame
	// language is nil where nothing is expanded.
	language *language
	// command is set for one line typed at the shell, which has no & and no statements that span lines.
	command bool

	current scanned
	open    []int // the index in current.tokens of each ( that is not yet closed
	expect  expectation
	// passwordDue is set if the statement before this one ended in PASSWORD.
	passwordDue bool
}

// scanned is one statement. If it has a fault, its tokens are good only for naming it.
type scanned struct {
	tokens []lexer.Token
	fault  *Fault
}

// An expectation is what the last word makes of the next.
type expectation uint8

const (
	expectAny expectation = iota
	expectName
	expectUser
	expectPassword
	expectURL
)

// deepestNesting keeps a hostile file from exhausting the parser's stack.
const deepestNesting = 64

func newScanner(file, text string) *scanner { return &scanner{frame: fileFrame(file, text)} }

// viaSeparator parts the file from Place.Via in the position of a token, which has no field for it.
const viaSeparator = "\x00"

func placeOf(at lexer.Position) Place {
	file, via, _ := strings.Cut(at.Filename, viaSeparator)
	return Place{File: file, Line: at.Line, Column: at.Column, Via: via}
}

func (f *frame) rest() string { return f.text[f.at.Offset:] }

func (s *scanner) skip(size int) { s.at.Advance(s.rest()[:size]) }

func (s *scanner) skipToLineEnd() {
	line, _, _ := strings.Cut(s.rest(), "\n")
	s.skip(len(line))
}

func (s *scanner) emit(kind lexer.TokenType, size int) {
	s.current.tokens = append(s.current.tokens, lexer.Token{Type: kind, Value: s.rest()[:size], Pos: s.at})
	s.skip(size)
}

// fail keeps the first fault of a statement, since the later ones tend to follow from it.
func (s *scanner) fail(at lexer.Position, text string) {
	if s.current.fault == nil {
		s.current.fault = &Fault{Place: placeOf(at), Text: text}
	}
}

// refuse records something that is missing, and spoils the statement without hiding more of the same.
func (s *scanner) refuse(at lexer.Position, text string) {
	fault := Fault{Place: placeOf(at), Refused: true, Text: text}
	if s.current.fault == nil {
		s.current.fault = &fault
	} else if s.current.fault.Refused {
		s.language.found.faults = append(s.language.found.faults, fault)
	}
}

// statement returns the next statement, or false at the end of the text.
func (s *scanner) statement() (scanned, bool) {
	s.passwordDue = s.expect == expectPassword
	s.current, s.open, s.expect = scanned{tokens: make([]lexer.Token, 0, len(s.current.tokens))}, nil, expectAny
	for {
		if s.rest() != "" {
			if ended := s.step(); ended && len(s.current.tokens) > 0 {
				return s.current, true
			}
			continue
		}
		last := len(s.outer) - 1
		if last < 0 || s.whole && len(s.current.tokens) > 0 {
			break
		}
		s.frame, s.outer = s.outer[last], s.outer[:last]
	}
	s.checkClosed("the end")
	if s.needsSemicolon() {
		s.lacksSemicolon()
	}
	return s.current, len(s.current.tokens) > 0
}

// step scans one token or gap, and reports whether it ended the statement.
func (s *scanner) step() (ended bool) {
	rest := s.rest()
	r, size := utf8.DecodeRuneInString(rest)
	switch {
	case r == '\n':
		s.skip(size)
		return s.lineEnded()
	case isBlank(r):
		s.skip(size)
	case r == ',':
		s.emit(symbolToken, size)
	case strings.HasPrefix(rest, "--") && !s.verbatim && (s.expect != expectPassword || strings.HasPrefix(rest, "-- ")):
		s.skipToLineEnd()
	case s.continuesLine(rest):
		s.skipToLineEnd()
		s.skip(min(1, len(s.rest())))
	case r == ';' && (s.expect != expectPassword || endsLine(rest[1:])):
		s.checkClosed(fmt.Sprintf(`the ";" on line %d`, s.at.Line))
		s.skip(size)
		return true
	case s.expect == expectPassword:
		s.password()
	case r == '(' || r == ')':
		s.parenthesis(r)
	case r == '=' && len(s.open) > 0:
		s.emit(symbolToken, size)
	default:
		s.word()
	}
	return false
}

// isBlank includes the marks of no width that come along with text pasted from a web page.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200B' || r == '\uFEFF' }

func endsLine(text string) bool {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r != '\n' && isBlank(r) })
	return text == "" || text[0] == '\n' || strings.HasPrefix(text, "--")
}

func (s *scanner) continuesLine(text string) bool {
	return !s.command && text[0] == '&' && endsLine(text[1:])
}

func (s *scanner) needsSemicolon() bool {
	if s.command || len(s.current.tokens) == 0 {
		return false
	}
	name := strings.ToUpper(s.current.tokens[0].Value)
	return name == "TABLE" || name == "MAP" || name == "SEQUENCE"
}

func (s *scanner) lacksSemicolon() {
	first := s.current.tokens[0]
	s.fail(first.Pos, fmt.Sprintf(`this %s statement lacks its ";"; end it with one`, strings.ToUpper(first.Value)))
}

var leadingWord = regexp.MustCompile(`^[ \t]*(\w+)(?:[\s,(;]|$)`)

// lineEnded reports whether the statement ends with its line. One that lacks its ; ends where another parameter
// starts a line, so that the fault is reported where it is and the rest of the file is still checked.
func (s *scanner) lineEnded() bool {
	if len(s.open) > 0 {
		return false
	}
	if !s.needsSemicolon() {
		return true
	}
	if next := leadingWord.FindStringSubmatch(s.rest()); next != nil && startsStatement(strings.ToUpper(next[1])) {
		s.lacksSemicolon()
		return true
	}
	return false
}

func (s *scanner) parenthesis(r rune) {
	switch {
	case r == '(':
		if s.open = append(s.open, len(s.current.tokens)); len(s.open) > deepestNesting {
			s.fail(s.at, fmt.Sprintf("parentheses are nested more than %d deep", deepestNesting))
		}
	case len(s.open) == 0:
		s.fail(s.at, `this ")" closes no "("; remove it`)
	default:
		s.open = s.open[:len(s.open)-1]
	}
	s.expect = expectAny
	s.emit(symbolToken, 1)
}

func (s *scanner) checkClosed(where string) {
	if len(s.open) == 0 {
		return
	}
	index := s.open[len(s.open)-1]
	subject := `this "("`
	if index > 0 && s.current.tokens[index-1].Type == wordToken {
		subject = `the "(" of ` + MaskURL(s.current.tokens[index-1].Value)
	}
	s.fail(s.current.tokens[index].Pos, subject+" is still open at "+where+`; add a ")"`)
}
