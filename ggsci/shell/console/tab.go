package console

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// A Completer returns the word at the end of a line, and the sorted words that start with it and could stand there.
type Completer func(line string) (partial string, candidates []string)

// mostListed keeps a database's thousands of tables from flooding the screen.
const mostListed = 60

// tab gives the editor one completion at most, and lists the choices itself: the editor's own menu divides by zero
// in a window that is narrower than a word.
type tab struct{ *Terminal }

func (t tab) Do(line []rune, cursor int) (additions [][]rune, _ int) {
	if t.Completer == nil {
		return nil, 0
	}
	partial, candidates := t.Completer(string(line[:cursor]))
	if len(candidates) == 0 {
		return [][]rune{{' '}}, 0 // a tab in pasted text still parts two words
	}
	addition := sharedStart(candidates[0], candidates[len(candidates)-1])[len(partial):]
	if len(candidates) == 1 && !strings.HasSuffix(candidates[0], "/") {
		addition += " "
	}
	if addition == "" {
		_, _ = io.WriteString(t.editor.Stdout(), inColumns(candidates, t.width())) // the next read meets a broken terminal
		return nil, 0
	}
	return [][]rune{[]rune(addition)}, 0
}

func sharedStart(first, last string) string {
	for !strings.HasPrefix(last, first) {
		_, size := utf8.DecodeLastRuneInString(first)
		first = first[:len(first)-size]
	}
	return first
}

func inColumns(words []string, width int) string {
	if more := len(words) - mostListed; more > 0 {
		words = append(words[:mostListed:mostListed], fmt.Sprintf("(%d more)", more))
	}
	widest := 0
	for _, word := range words {
		widest = max(widest, utf8.RuneCountInString(word))
	}
	var text strings.Builder
	perRow := max(width/(widest+2), 1)
	for i, word := range words {
		if i%perRow == perRow-1 || i == len(words)-1 {
			text.WriteString(word + "\n")
		} else {
			fmt.Fprintf(&text, "%-*s", widest+2, word)
		}
	}
	return text.String()
}
