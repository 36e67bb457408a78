package params

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// A frame is a text that is being scanned: a file, the body of a macro, or a word with something put into it.
// Expansion stacks frames and does not rewrite the file, so that each token keeps the place where it was written.
type frame struct {
	text string
	at   lexer.Position
	// source is the file that text is, or starts. It is nil for text that expansion has made.
	source *source
	// whole is set for a file, whose end also ends a statement.
	whole bool
	// verbatim is set for the value of a variable, which has no comments and is not expanded again.
	verbatim bool
	// In the body of a macro, arguments is by the name of each parameter in upper case.
	macro     *macro
	arguments map[string]string
}

// A language is the state of macros, includes and variables while one parameter file is read.
type language struct {
	found     *findings
	lookUp    func(name string) (string, bool)
	macroChar byte
	macros    map[string]*macro  // by name in upper case
	sources   map[string]*source // the first reading of each file, by its path
	// room is how many more bytes expansion may yield.
	room int
	// incomplete is set once a file could not be included, which may have defined any macro.
	incomplete bool
	tracing    bool
	// passwords are those that reached their place through a macro or a variable.
	passwords []string
	// secretsAt has the values of the secret variables that each line uses.
	secretsAt map[Place][]string
}

// Expansion may yield roomToExpand, and growth times the size of the files. Real files stay far below that, and one
// that doubles itself at each call gets there at once.
const (
	roomToExpand = 128 << 10
	growth       = 100
	frameCost    = 16
	// rereadCost is for the time that it takes to open a file again, however short it is.
	rereadCost = 256
)

// push goes on scanning in f, and afterwards where the scanner is now. Beyond the limits it gives up the whole file.
func (s *scanner) push(f frame) {
	s.outer = append(s.outer, s.frame)
	s.frame = f
	s.language.room -= len(s.rest()) + frameCost
	if len(s.outer) > deepestNesting {
		s.giveUp(s.tooDeep())
	} else if s.language.room <= 0 {
		s.giveUp(tooLong)
	}
}

var tooLong = fmt.Sprintf("macros and includes make this file more than %d times as long as it is written; call them less often", growth)

// giveUp ends the scanning, with a fault at the line of the main file that is being expanded.
func (s *scanner) giveUp(problem string) {
	if len(s.outer) > 0 {
		s.frame, s.outer = s.outer[0], nil
	}
	s.language.found.malformed(Place{File: s.at.Filename, Line: s.lastLine()}, problem)
	s.current, s.open = scanned{}, nil
	findSecrets(s.frame)
	s.at.Offset = len(s.text)
}

func (s *scanner) tooDeep() string {
	for i, f := range s.outer {
		if f.macro != nil && slices.ContainsFunc(s.outer[:i], func(g frame) bool { return g.macro == f.macro }) {
			return fmt.Sprintf("the macro %s, defined at %v, calls itself without end; take that call out", f.macro.name, f.macro.place)
		}
	}
	return fmt.Sprintf("macros and includes are nested more than %d deep; write some of them out", deepestNesting)
}

// lastLine is the line of the last character that was scanned.
func (f *frame) lastLine() int {
	if f.at.Column == 1 {
		return max(f.at.Line-1, 1)
	}
	return f.at.Line
}

// innermostFile is the frame of the file that is being read.
func (s *scanner) innermostFile() *frame {
	f := &s.frame
	for i := len(s.outer) - 1; !f.whole; i-- {
		f = &s.outer[i]
	}
	return f
}

// replace scans text in place of the next size bytes.
func (s *scanner) replace(size int, text string, verbatim bool) {
	at := s.at
	at.Offset = 0
	s.skip(size)
	s.push(frame{text: text, at: at, verbatim: verbatim})
}

// expand replaces the next size bytes, which are a word or a password, if they use a parameter, a macro or a variable.
// After a fault it leaves the word as it is.
func (s *scanner) expand(size int) bool {
	word := s.rest()[:size]
	if s.language == nil || s.verbatim {
		return false
	}
	if strings.IndexByte(word, s.language.macroChar) >= 0 {
		if text := s.withArguments(word, s.arguments); text != word {
			s.replace(size, text, false)
			return true
		}
		if s.expandCall(word) {
			return true
		}
	}
	return (word[0] == '?' || strings.Contains(word, "${")) && s.expandVariables(word)
}

var variableUse = regexp.MustCompile(`^\?[A-Za-z_]\w*|\$\{\w+\}`)

func (s *scanner) expandVariables(word string) bool {
	var text strings.Builder
	done, allSet := 0, true
	for _, use := range variableUse.FindAllStringIndex(blankQuoted(word), -1) {
		written := word[use[0]:use[1]]
		name := strings.Trim(written, "?${}")
		value, set := s.language.lookUp(name)
		switch {
		case !set && s.expect == expectPassword:
			// What looks like a variable may be the password itself.
			s.refuse(s.at, "the variable in this password is not set; set it, or put double quotes around a password that is meant as written")
		case !set:
			s.refuse(s.positionAt(use[0]), "the variable "+written+" is not set; set it before you start the manager, or above this line with SETENV")
		case secretName.MatchString(name) || s.isPassword(word, written) || s.language.holdsPassword(value):
			s.language.addPassword(value)
			line := Place{File: placeOf(s.at).File, Line: s.at.Line}
			s.language.secretsAt[line] = append(s.language.secretsAt[line], value)
		}
		text.WriteString(word[done:use[0]] + value)
		done, allSet = use[1], allSet && set
	}
	if done == 0 || !allSet {
		return false
	}
	value := text.String() + word[done:]
	switch {
	case s.expect == expectPassword:
		value = quote(value)
	case value == "" && !s.needsSemicolon():
		value = `""` // or the next word would take its place
	case len(s.current.tokens) > 0 && !s.needsSemicolon() && !strings.ContainsAny(word, `"'`) && strings.ContainsAny(value, " \t\n,;()='"):
		value = quote(value) // a path, a URL or a time stays one word
	}
	s.replace(len(word), value, true)
	return true
}

var bracedVariable = regexp.MustCompile(`\$\{\w+\}`)

// warnOfQuotedVariable keeps WHERE (site = '${SITE}') from dropping every row without a word.
func (s *scanner) warnOfQuotedVariable(word string, kind lexer.TokenType) {
	if s.language == nil || s.verbatim || s.current.fault != nil || kind == secretToken || !strings.Contains(word, "${") {
		return
	}
	// The command of a SHELL action has variables of its own.
	isShell := slices.ContainsFunc(s.current.tokens, func(t lexer.Token) bool { return strings.EqualFold(t.Value, "SHELL") })
	if name := bracedVariable.FindString(MaskURL(word)); name != "" && !isShell {
		s.language.found.warn(placeOf(s.at), name+" is in quotes, and so is taken as written; to use the variable, take the quotes off or put them into its value")
	}
}

// isPassword reports whether part of the word at the scanner's position is, or is in, a password.
func (s *scanner) isPassword(word, part string) bool {
	return s.expect == expectPassword || strings.ContainsAny(word, ":=") && strings.Count(MaskURL(word), part) < strings.Count(word, part) ||
		s.expect == expectUser && strings.Contains(word, "/"+part)
}

func quote(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

var quotedText = regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'`)

// blankQuoted returns text with a quote for each byte in quotes, so that a search finds only what is outside them.
func blankQuoted(text string) string {
	if !strings.ContainsAny(text, `"'`) {
		return text
	}
	return quotedText.ReplaceAllStringFunc(text, func(quoted string) string { return strings.Repeat(`"`, len(quoted)) })
}

// inertSize measures the comment or quoted string that starts text, if one does.
func inertSize(text string) int {
	switch {
	case text[0] == '"' || text[0] == '\'':
		return max(closingQuote(text), 0)
	case strings.HasPrefix(text, "--"):
		line, _, _ := strings.Cut(text, "\n")
		return len(line)
	}
	return 0
}

// withoutComments returns text with no comments, and no blanks around it.
func withoutComments(text string) string {
	var kept strings.Builder
	for text != "" {
		size := inertSize(text)
		if size == 0 || text[0] != '-' {
			size = max(size, 1)
			kept.WriteString(text[:size])
		}
		text = text[size:]
	}
	return strings.TrimFunc(kept.String(), isBlank)
}
