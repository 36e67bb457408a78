package params

import (
	"cmp"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// A source is one reading of a file, with what is needed to show it.
type source struct {
	path, text string
	info       fs.FileInfo
	// secrets are the places of passwords, and carriers those of arguments, which may turn out to hold one.
	secrets, carriers map[span]bool
	marks             []mark
	// For excerpts: all that is hidden, the masked lines, and the offset of each line.
	spans  []span
	shown  []string
	starts []int
}

type span struct{ start, end int }

// A mark is something that happens to the echo after a line: a file, a trace, NOLIST, or else LIST.
type mark struct {
	line     int
	noList   bool
	included *source
	// traced is the expansion of a call of the macro that is named.
	traced *source
}

func fileFrame(path, text string) frame {
	return frame{
		text: text, at: lexer.Position{Filename: path, Line: 1, Column: 1}, whole: true,
		source: &source{path: path, text: text, secrets: map[span]bool{}, carriers: map[span]bool{}},
	}
}

// findSecrets notes the passwords of text that may never be expanded.
func findSecrets(f frame) {
	s := scanner{frame: f}
	for _, more := s.statement(); more; {
		_, more = s.statement()
	}
}

// hide notes that a part of the rest of the text is not to be shown.
func (s *scanner) hide(start, end int) {
	if s.source != nil && start < end {
		s.source.secrets[span{s.at.Offset + start, s.at.Offset + end}] = true
	}
}

// hidePassword hides the next size bytes, and also wherever expansion took them from.
func (s *scanner) hidePassword(size int) {
	if s.hide(0, size); s.source == nil && s.language != nil {
		s.language.addPassword(s.rest()[:size])
	}
}

func (l *language) addPassword(password string) {
	if password = unquote(password); password != "" && !slices.Contains(l.passwords, password) {
		l.passwords = append(l.passwords, password)
	}
}

func (l *language) holdsPassword(text string) bool {
	return l != nil && slices.ContainsFunc(l.passwords, func(password string) bool {
		return strings.Contains(text, password) || strings.Contains(text, quote(password))
	})
}

// scrub hides the values of secret variables that a message about their line quotes.
func (l *language) scrub(at Place, text string) string {
	for _, value := range l.secretsAt[Place{File: at.File, Line: at.Line}] {
		parts := strings.FieldsFunc(value, func(r rune) bool { return isBlank(r) || strings.ContainsRune(`,;()="'\`, r) })
		for _, part := range parts {
			// A short part would be found all over the message's own words.
			pattern := regexp.QuoteMeta(strings.ToValidUTF8(part, ""))
			if len(part) < 4 {
				pattern = `\B"` + pattern + `"\B`
			}
			text = regexp.MustCompile("(?i)"+pattern).ReplaceAllLiteralString(text, Mask)
		}
	}
	return text
}

func (s *scanner) mark(m mark) {
	file := s.innermostFile()
	m.line = file.lastLine()
	file.source.marks = append(file.source.marks, m)
}

func (s *scanner) trace(m *macro, text string) {
	f := fileFrame(m.name, text)
	findSecrets(f)
	start := 0
	for line := range strings.SplitSeq(text, "\n") {
		f.source.carriers[span{start, start + len(line)}] = true
		start += len(line) + 1
	}
	s.mark(mark{traced: f.source})
	s.language.room -= len(text)
}

func (r *reader) list(a *Args) { r.scanner.mark(mark{noList: a.name == "NOLIST"}) }

func (r *reader) cmdTrace(a *Args) {
	r.scanner.language.tracing = !a.More() || a.Keyword("ON", "OFF", "DETAIL") != "OFF"
}

var setEnvValue = regexp.MustCompile(`(?i)\bSETENV[\s(&]*["']?(\w+)["']?[\s&]*=[\s&]*((?:"[^"\n]*")+|(?:'[^'\n]*')+|[^\n]*[^\s)])`)

// hidden lists, in order, all that is not to be shown.
func (src *source) hidden(l *language) []span {
	spans := slices.Collect(maps.Keys(src.secrets))
	for carrier := range src.carriers {
		if l.holdsPassword(src.text[carrier.start:carrier.end]) {
			spans = append(spans, carrier)
		}
	}
	for _, m := range setEnvValue.FindAllStringSubmatchIndex(src.text, -1) {
		if secretName.MatchString(src.text[m[2]:m[3]]) || l.holdsPassword(src.text[m[4]:m[5]]) {
			spans = append(spans, span{m[4], m[5]})
		}
	}
	if l != nil {
		for _, m := range l.macros {
			if m.body.source == src && slices.Contains(l.passwords, unquote(withoutComments(m.body.rest()))) {
				spans = append(spans, span{m.body.at.Offset, len(m.body.text)})
			}
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

var commentedPassword = regexp.MustCompile(`(?i)(--.*?PASSWORD\b|^\s*(?:COMMENT\b|#).*?PASSWORD\b)[ \t=:]+\S.*`)

// masked returns the lines of text with the spans hidden, and also the passwords that are commented out.
func masked(text string, spans []span) []string {
	var shown strings.Builder
	done := 0
	for _, secret := range spans {
		if secret.start >= len(text) {
			break
		}
		if secret.start >= done {
			shown.WriteString(text[done:secret.start] + Mask)
			done = secret.start
		}
		end := min(max(secret.end, done), len(text))
		shown.WriteString(strings.Repeat("\n", strings.Count(text[done:end], "\n")))
		done = end
	}
	shown.WriteString(text[done:])
	lines := strings.Split(shown.String(), "\n")
	for i, line := range lines {
		if upper := strings.ToUpper(line); strings.Contains(upper, "PASSWORD") || strings.Contains(line, ":") {
			lines[i] = MaskURL(commentedPassword.ReplaceAllString(line, "${1} "+Mask))
		}
	}
	return lines
}

func (src *source) masked(l *language) []string { return masked(src.text, src.hidden(l)) }

// masked returns the text that has been scanned with its passwords hidden.
func (s *scanner) masked() string { return strings.Join(s.source.masked(s.language), "\n") }

// An echo is a file as the report shows it: with the files that it includes, and without what NOLIST hides.
type echo struct {
	language *language
	lines    []string
	muted    bool
}

func (e *echo) show(lines ...string) {
	if !e.muted {
		e.lines = append(e.lines, lines...)
	}
}

func (e *echo) file(src *source) {
	// The bodies of a file's macros are known by its first reading.
	lines, done := e.language.sources[src.path].masked(e.language), 0
	for _, m := range src.marks {
		e.show(lines[done:max(done, m.line)]...)
		done = max(done, m.line)
		switch {
		case m.included != nil:
			e.file(m.included)
			e.show("-- end of " + m.included.path)
		case m.traced != nil:
			for _, line := range m.traced.masked(e.language) {
				e.show("-- " + m.traced.path + ": " + line)
			}
		default:
			e.muted = m.noList
		}
	}
	e.show(lines[done:]...)
}
