package params

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// An Excerpt is the line of a fault, with its passwords hidden.
type Excerpt struct {
	Text string
	// Column is the place of the fault in Text, or 0 for the whole line.
	Column int
}

// Excerpt returns the line of one of the faults, which may be in an included file.
func (c *Checked) Excerpt(fault Fault) Excerpt {
	l := c.reader.scanner.language
	if src := l.sources[fault.Place.File]; src != nil {
		return src.excerpt(l, fault)
	}
	return Excerpt{}
}

// ExcerptOf returns the line of a fault in the text of an obey file or a properties file.
func ExcerptOf(text string, fault Fault) Excerpt {
	lines := strings.Split(text, "\n")
	if fault.Place.Line < 1 || fault.Place.Line > len(lines) {
		return Excerpt{}
	}
	f := fileFrame("", slashedLogin.ReplaceAllString(maskProperty(lines[fault.Place.Line-1]), "${1}"+Mask))
	findSecrets(f)
	fault.Place.Line = 1
	return f.source.excerpt(nil, fault)
}

// slashedLogin is user/password with no USERID before it, as it is typed for SQL*Plus.
var slashedLogin = regexp.MustCompile(`(?i)(\bDBLOGIN\s+[^\s/:]+/)\S+`)

// loginWord also fits the slips that keep the scanner from seeing a password.
var loginWord = regexp.MustCompile(`(?i)(?:^|[\s,])(?:\w*US?E?RID|\w*USER|\w*PAS+W\w*|PASSORD|PASS|PWD)\b[ \t]*`)

func (src *source) excerpt(l *language, fault Fault) Excerpt {
	if src.shown == nil {
		src.spans, src.starts = src.hidden(l), []int{0}
		src.shown = masked(src.text, src.spans)
		for line := range strings.Lines(src.text) {
			src.starts = append(src.starts, src.starts[len(src.starts)-1]+len(line))
		}
	}
	at := fault.Place
	if at.Line < 1 || at.Line > len(src.shown) {
		return Excerpt{}
	}
	excerpt := Excerpt{Text: src.shown[at.Line-1]}
	if at.Column > 0 {
		excerpt.Column = src.shownColumn(at)
	}
	// In a login that did not parse, any word from the fault on may be the password.
	if word := loginWord.FindStringIndex(excerpt.Text); word != nil && !fault.Refused && !strings.Contains(fault.Text, "unfilled") {
		text := []rune(excerpt.Text)
		keep := max(utf8.RuneCountInString(excerpt.Text[:word[1]]), excerpt.Column-1)
		if keep < len(text) {
			excerpt.Text = string(text[:keep]) + Mask
		}
	}
	return excerpt
}

// shownColumn allows for the masks before a place, which differ in length from what they hide.
func (src *source) shownColumn(at Place) int {
	start := src.starts[at.Line-1]
	line, _, _ := strings.Cut(src.text[start:], "\n")
	before := []rune(line)
	before = before[:min(at.Column-1, len(before))]
	var spans []span
	for _, s := range src.spans {
		if s.end > start {
			spans = append(spans, span{max(s.start-start, 0), s.end - start})
		}
	}
	return utf8.RuneCountInString(masked(string(before), spans)[0]) + 1
}
