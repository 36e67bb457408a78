// Package complete finds the words that can go on a command line, from the syntax that HELP shows.
//
// In that syntax a keyword is in upper case, a placeholder in lower case, and A|B a choice. A word that follows a
// keyword with only a blank between them is that keyword's value.
package complete

import (
	"slices"
	"strings"
)

// A Command is the name of a command, and the syntax of what follows it.
type Command struct{ Name, Arguments string }

// A Grammar is what can be typed.
type Grammar struct {
	Commands []Command
	// Canonical spells out a short form, which is in upper case.
	Canonical func(word string) string
	// Values lists what a placeholder stands for, given the words before it in their canonical form and the start of
	// the word itself. It may list more than starts that way.
	Values func(placeholder string, before []string, partial string) Values
}

// Values are words that a placeholder stands for. Unless they are Exact, their case does not matter.
type Values struct {
	Words []string
	Exact bool
}

// Candidates returns the word at the end of line, and the whole words that it can become, sorted. Each starts with
// that word as it was typed.
func (g Grammar) Candidates(line string) (partial string, candidates []string) {
	partial = line[strings.LastIndexAny(line, " \t,")+1:]
	before := strings.Fields(strings.ReplaceAll(strings.ToUpper(line[:len(line)-len(partial)]), ",", " "))
	for i, word := range before {
		before[i] = g.Canonical(word)
	}
	// Keywords take the case of the word so far, or else that of the line.
	inCase, model := strings.ToLower, partial
	if model == "" {
		model, _, _ = strings.Cut(strings.TrimSpace(line), " ")
	}
	if model != strings.ToLower(model) {
		inCase = strings.ToUpper
	}
	for _, word := range g.expected(before) {
		values := Values{Words: []string{word}}
		if word != strings.ToUpper(word) {
			values = g.Values(word, before, partial)
		}
		for _, value := range values.Words {
			switch {
			case values.Exact && strings.HasPrefix(value, partial):
				candidates = append(candidates, value)
			case !values.Exact && len(value) >= len(partial) && strings.EqualFold(value[:len(partial)], partial):
				candidates = append(candidates, partial+inCase(value[len(partial):]))
			}
		}
	}
	slices.Sort(candidates)
	return partial, slices.Compact(candidates)
}

// expected lists the keywords and placeholders that can follow the typed words.
func (g Grammar) expected(typed []string) (words []string) {
	var found Command
	foundWords := 0
	for _, c := range g.Commands {
		shown := strings.Fields(c.Name)
		shared := min(len(shown), len(typed))
		switch {
		case !slices.EqualFunc(shown[:shared], typed[:shared], func(word, typed string) bool { return g.Canonical(word) == typed }):
		case len(shown) > len(typed):
			words = append(words, shown[len(typed)])
		case len(shown) > foundWords:
			found, foundWords = c, len(shown)
		}
	}
	if found.Arguments == "[topic]" {
		if words = g.expected(typed[foundWords:]); len(typed) == foundWords {
			words = append(words, "parameter")
		}
		return words
	}
	return append(words, parse(found.Arguments).expected(typed[foundWords:])...)
}

// A term is one word of a syntax, or a choice of several.
type term struct {
	choices []string
	// isValue says that it belongs to the term before it.
	isValue, optional bool
}

type syntax []term

func parse(arguments string) (terms syntax) {
	afterKeyword := false
	for _, field := range strings.Fields(arguments) {
		word := strings.Trim(field, "[]{},|…!'")
		opens := strings.ContainsAny(field[:1], "[{")
		if word != "" {
			terms = append(terms, term{strings.Split(word, "|"), afterKeyword && !opens, field[0] == '['})
		}
		afterKeyword = word != "" && word == strings.ToUpper(word) && strings.HasSuffix(field, word)
	}
	return terms
}

func (terms syntax) expected(typed []string) (words []string) {
	// A command starts with its subject, which an optional type word may precede.
	if len(terms) > 1 && terms[0].optional && terms[1].choices[0] == "group" {
		if len(typed) == 0 {
			return slices.Concat(terms[0].choices, terms[1].choices)
		} else if slices.Contains(terms[0].choices, typed[0]) {
			typed = typed[1:]
		}
		terms = terms[1:]
	}
	if len(terms) > 0 && len(typed) == 0 && !terms[0].optional {
		return terms[0].choices
	}
	for i, t := range terms {
		if t.isValue && len(typed) > 0 && slices.Contains(terms[i-1].choices, typed[len(typed)-1]) {
			return t.choices
		}
		if !t.isValue && (i > 0 || t.optional) {
			words = append(words, t.choices...)
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return slices.Contains(typed, word) })
}
