package params

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"
)

// placeholder is a blank in a template that someone forgot to fill.
var (
	placeholder        = regexp.MustCompile(`\{\{[^{}\n]*\}\}|<[\pL_][^<>\n]*>`)
	leadingPlaceholder = regexp.MustCompile(`^(?:` + placeholder.String() + `)`)
	// inlinePassword is the form user/password@database.
	inlinePassword = regexp.MustCompile(`^[^@/:]+/.`)
	afterURL       = regexp.MustCompile(`(?i)^,(?:\s|$|&|--|USERID|PASSWORD)`)
)

// word scans a bare word, with any quoted parts in it, or a literal.
func (s *scanner) word() {
	text, expected := s.rest(), s.expect
	kind := wordToken
	var size int
	if text[0] == '\'' {
		kind, size = literalToken, s.quotedSize(0)
	} else {
		size = s.wordSize()
	}
	word, start := text[:size], s.at
	if kind == wordToken && s.expand(size) {
		return
	}
	if expected == expectUser && inlinePassword.MatchString(unquote(word)) {
		kind = secretToken
		s.hidePassword(size)
	}
	first := len(s.current.tokens) == 0
	if first && strings.EqualFold(word, "COMMENT") {
		s.skipToLineEnd()
		return
	}
	if first && s.passwordDue && kindsOf(strings.ToUpper(word)) == 0 {
		s.hidePassword(size)
		s.fail(start, `this word is no parameter; if it is the password for the line above, end that line with "&"`)
	}
	s.checkCharacters(word)
	s.warnOfQuotedVariable(word, kind)
	s.emit(kind, size)
	s.expect = expectAny
	if expected == expectAny && len(s.open) == 0 && !s.needsSemicolon() {
		s.expect = expectationAfter(strings.ToUpper(word))
	}
	switch {
	case !first || s.language == nil:
	case strings.EqualFold(word, "MACRO"):
		s.defineMacro(start)
	case word[0] == '#' && !strings.HasPrefix(strings.TrimLeft(s.rest(), " \t"), "("):
		// The prose of such a comment may well have an odd quote or parenthesis.
		s.fail(start, hashComment)
		s.skipToLineEnd()
	}
}

func expectationAfter(word string) expectation {
	switch word {
	case "SOURCEDB", "TARGETDB":
		return expectURL
	case "USERID", "USER", "ASMUSER":
		return expectUser
	case "USERIDALIAS", "ALIAS", "DOMAIN":
		return expectName
	case "PASSWORD", "ASMPASSWORD", "MININGPASSWORD":
		return expectPassword
	}
	return expectAny
}

func (s *scanner) wordSize() int {
	text := s.rest()
	size := 0
	for size < len(text) {
		r, width := utf8.DecodeRuneInString(text[size:])
		switch {
		case isBlank(r), size > 0 && s.endsWord(text[size:]):
			return size
		case r == '"':
			width = s.quotedSize(size)
		case (r == '{' || r == '<') && len(s.open) == 0:
			width = max(width, len(leadingPlaceholder.FindString(text[size:])))
		}
		size += width
	}
	return size
}

func (s *scanner) endsWord(text string) bool {
	if s.expect == expectURL {
		// A URL may list hosts with commas, and may hold -- or ; in a password or an option.
		return text[0] == ',' && afterURL.MatchString(text) || text[0] == ';' && endsLine(text[1:])
	}
	switch text[0] {
	case ',', '(', ')', ';':
		return true
	case '=', '\'':
		return len(s.open) > 0
	}
	return !s.verbatim && (strings.HasPrefix(text, "--") || s.continuesLine(text))
}

// quotedSize measures the quoted string at offset in the rest of the text. One that is not closed takes its line.
func (s *scanner) quotedSize(offset int) int {
	text := s.rest()[offset:]
	if size := closingQuote(text); size > 0 {
		return size
	}
	s.fail(s.positionAt(offset), fmt.Sprintf("this %c is not closed on its line; add another", text[0]))
	line, _, _ := strings.Cut(text, "\n")
	return len(line)
}

func (s *scanner) positionAt(offset int) lexer.Position {
	at := s.at
	at.Advance(s.rest()[:offset])
	return at
}

// password scans a password, in which only a blank, a comma or a final ; has a meaning.
func (s *scanner) password() {
	text := s.rest()
	size := strings.IndexFunc(text, func(r rune) bool { return r == ',' || isBlank(r) })
	if size < 0 {
		size = len(text)
	}
	if text[0] == '"' || text[0] == '\'' {
		size = s.quotedSize(0)
	} else if size > 1 && text[size-1] == ';' && endsLine(text[size:]) {
		size--
	}
	if s.expand(size) {
		return
	}
	if at := strings.IndexRune(text[:size], utf8.RuneError); at >= 0 {
		s.fail(s.positionAt(at), notUTF8)
	}
	if r, _ := utf8.DecodeRuneInString(text); plainQuote(r) != 0 {
		s.checkCharacters(string(r))
	}
	s.hidePassword(size)
	s.emit(secretToken, size)
	s.expect = expectAny
}

// checkCharacters looks in the word at the scanner's position for what editors and word processors leave behind.
func (s *scanner) checkCharacters(word string) {
	quoted := word[0] == '\''
	for offset, r := range word {
		switch {
		case r == '"' && word[0] != '\'':
			quoted = !quoted
		case r == utf8.RuneError || r == 0:
			s.fail(s.positionAt(offset), notUTF8)
			return
		case quoted:
		case plainQuote(r) != 0:
			s.fail(s.positionAt(offset), fmt.Sprintf("%c (%U) is a typographic quote; write a plain %c instead", r, r, plainQuote(r)))
			return
		case offset == 0 && (r == '–' || r == '—'):
			s.fail(s.at, fmt.Sprintf("%c (%U) is a typographic dash; a comment starts with two plain hyphens, --", r, r))
			return
		case unicode.IsControl(r):
			s.fail(s.positionAt(offset), fmt.Sprintf("%U is a control character; remove it", r))
			return
		}
	}
}

func plainQuote(r rune) rune {
	switch r {
	case '‘', '’':
		return '\''
	case '“', '”', '„':
		return '"'
	}
	return 0
}
