package params

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
)

// uses yields the offset and the name of what may be a call or a parameter in text, which has no comments. A macro
// character inside a name, as in c##gg, is neither.
func (l *language) uses(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		plain := blankQuoted(text)
		for i := range len(plain) {
			name := l.macroName(plain[i:])
			if name != "" && (i == 0 || !isNameByte(plain[i-1]) && plain[i-1] != l.macroChar) && !yield(i, name) {
				return
			}
		}
	}
}

// longestKnown finds name in known. A hyphen may be part of a name, or a minus after one.
func longestKnown[V any](known map[string]V, name string) (value V, size int) {
	for {
		if value, found := known[strings.ToUpper(name)]; found {
			return value, len(name)
		}
		hyphen := strings.LastIndexByte(name, '-')
		if hyphen < 0 {
			return value, 0
		}
		name = name[:hyphen]
	}
}

// withArguments returns text with each parameter replaced. It stops short of more than there is room for.
func (s *scanner) withArguments(text string, arguments map[string]string) string {
	if len(arguments) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for at, name := range s.language.uses(text) {
		argument, size := longestKnown(arguments, name)
		if size == 0 || out.Len() > s.language.room {
			continue
		}
		if s.isPassword(text, text[at:at+1+size]) {
			s.language.addPassword(argument)
		}
		out.WriteString(text[done:at] + argument)
		done = at + 1 + size
	}
	return out.String() + text[done:]
}

// expandCall replaces the first call in the word at the scanner's position, and reports whether it did.
func (s *scanner) expandCall(word string) bool {
	for at, name := range s.language.uses(word) {
		if m, size := longestKnown(s.language.macros, name); m != nil {
			return s.call(m, at, at+1+size)
		}
		if s.expect != expectPassword && (at == 0 || word[at-1] == '.' && s.expect == expectAny) {
			s.undefined(at, word[at:at+1+len(name)])
			break
		}
	}
	return false
}

// mostSuggestions bounds the searches through all the macros of a file.
const mostSuggestions = 50

func (s *scanner) undefined(at int, name string) {
	_, size, _ := s.language.splitArguments(s.rest()[at+len(name):])
	s.hideArguments(at+len(name), size)
	var known []string
	if s.current.fault == nil && len(s.language.found.faults) < mostSuggestions {
		for _, key := range slices.Sorted(maps.Keys(s.language.macros)) {
			known = append(known, s.language.macros[key].name)
		}
	}
	text, suggestion := "the macro "+name+" is not defined above this line", Suggest(name, known)
	switch {
	case s.language.incomplete:
		s.refuse(s.positionAt(at), text+"; it may be in the file that could not be read")
	case suggestion != "":
		s.fail(s.positionAt(at), text+suggestion)
	case size == 0 && len(s.current.tokens) == 0:
		s.fail(s.at, hashComment)
	default:
		s.fail(s.positionAt(at), text+`; define it with MACRO or INCLUDE its file, or start a comment with "--"`)
	}
}

// hideArguments is for a call that fails, since only its expansion would tell which of them is a password.
func (s *scanner) hideArguments(at, size int) {
	list := s.rest()[at : at+size]
	s.hide(at+strings.IndexByte(list, '(')+1, at+len(strings.TrimSuffix(list, ")")))
}

const hashComment = `"#" starts a macro name; comments start with "--"`

// call expands m, whose name lies from start to end in the rest of the text.
func (s *scanner) call(m *macro, start, end int) bool {
	rest, at := s.rest(), s.positionAt(start)
	given, size, closed := s.language.splitArguments(rest[end:])
	if s.language.room <= 0 {
		s.giveUp(tooLong)
		return true
	}
	if !closed || len(given) != len(m.parameters) {
		problem := fmt.Sprintf("takes %d arguments, but this call gives %d; put { } around one that holds a comma", len(m.parameters), len(given))
		problem = strings.Replace(problem, " 1 arguments", " 1 argument", 1)
		if !closed {
			problem = `is called with a "(" that is never closed; add a ")"`
		}
		s.hideArguments(end, size)
		s.fail(at, fmt.Sprintf("the macro %s, defined at %v, %s", m.name, m.place, problem))
		return false
	}
	arguments := make(map[string]string, len(given))
	for i, argument := range given {
		arguments[m.parameters[i]] = s.withArguments(argument, s.arguments)
		s.language.room -= len(arguments[m.parameters[i]])
	}
	if s.source != nil && size > 0 {
		s.source.carriers[span{s.at.Offset + end, s.at.Offset + end + size}] = true
	}
	end += size
	body := m.body
	text := func() string { return s.withArguments(withoutComments(body.rest()), arguments) }
	if s.language.tracing {
		defer s.trace(m, text())
	}
	tail := s.tailSize(end)
	if s.isPassword(rest[:end+tail], rest[start:end]) {
		s.language.addPassword(text())
	}

	// A call that is part of a word gives text to that word.
	if start > 0 || tail > 0 {
		s.replace(end+tail, rest[:start]+text()+s.withArguments(rest[end:end+tail], s.arguments), false)
		return true
	}
	s.skip(end)
	body.arguments, body.at.Filename = arguments, s.language.via(m, placeOf(at))
	s.language.found.anchor(placeOf(body.at), placeOf(at))
	s.push(body)
	return true
}

// tailSize measures what is left of a word that goes on at offset in the rest of the text.
func (s *scanner) tailSize(offset int) int {
	tail := scanner{frame: s.frame, expect: s.expect, open: s.open}
	tail.at.Offset += offset
	if tail.rest() == "" || tail.endsWord(tail.rest()) {
		return 0
	}
	return tail.wordSize()
}

// via returns the file name for the tokens of one call of m. It also tells of the call, for placeOf.
func (l *language) via(m *macro, call Place) string {
	note := "in " + m.name + ", called at " + call.position()
	if call.Via != "" {
		note += " " + call.Via
	}
	return m.place.File + viaSeparator + note
}

// splitArguments reads the arguments in parentheses that start text, if there are any.
func (l *language) splitArguments(text string) (arguments []string, size int, closed bool) {
	open := len(text) - len(strings.TrimLeft(text, " \t"))
	if !strings.HasPrefix(text[open:], "(") {
		return nil, 0, true
	}
	start, depth, braces := open+1, 0, 0
	// Each call that is never closed is searched to the end of the file, so the search too needs room.
	for i := start; i < len(text) && l.room > 0 && (text[i] != ';' || braces > 0); i += max(inertSize(text[i:]), 1) {
		l.room--
		switch c := text[i]; {
		case c == '{':
			braces++
		case c == '}':
			braces--
		case braces > 0:
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case c == ')' || c == ',' && depth == 0:
			argument := withoutComments(text[start:i])
			if c == ',' || argument != "" || len(arguments) > 0 {
				arguments = append(arguments, withoutBraces(argument))
			}
			if start = i + 1; c == ')' {
				return arguments, start, true
			}
		}
	}
	line, _, _ := strings.Cut(text, "\n")
	return nil, len(line), false
}

func withoutBraces(argument string) string {
	if strings.HasPrefix(argument, "{") && strings.HasSuffix(argument, "}") && !placeholder.MatchString(argument) {
		return strings.TrimSpace(argument[1 : len(argument)-1])
	}
	return argument
}
