package params

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Args reads the words of one statement from left to right, on behalf of its row in a table.
//
// No method fails. The first word that does not fit is recorded as a fault, after which there are no more words and
// every method returns a zero value.
type Args struct {
	found *findings
	rest  []*argument
	// name is the parameter or command, and subject the keyword whose values are being read.
	name, subject string
	// at is the place of the last word taken, and subjectAt that of the subject.
	at, subjectAt Place
	// inFile tells a parameter file from a command.
	inFile bool
	// zone is that of a time which names none. Nil is the local one.
	zone *time.Location
	// discreet is set once a login is being read, where a stray word may be a password.
	discreet bool
	forced   bool
	failed   bool
}

// Options says, for each keyword in upper case, how to read its values.
type Options map[string]func()

// More reports whether any word is left.
func (a *Args) More() bool { return len(a.rest) > 0 }

// Forced reports whether a command ends in the ! that means "do not ask".
func (a *Args) Forced() bool { return a.forced }

// Faulty reports whether a fault has been found, after which what seems to be missing may well be in the faulty part.
func (a *Args) Faulty() bool { return len(a.found.faults) > 0 }

// Peek returns in upper case the bare word that follows the next skip words, or "" if there is none.
func (a *Args) Peek(skip int) string {
	if skip >= len(a.rest) {
		return ""
	}
	return strings.ToUpper(a.rest[skip].Word)
}

// Accept takes the next word if it is one of keywords, which are in upper case.
func (a *Args) Accept(keywords ...string) bool {
	word := a.Peek(0)
	if !slices.Contains(keywords, word) {
		return false
	}
	a.take()
	a.subject, a.subjectAt = word, a.at
	a.discreet = a.discreet || word == "USERID" || word == "USER" || word == "PASSWORD"
	return true
}

// Keyword takes one of keywords, which must come next, and returns it.
func (a *Args) Keyword(keywords ...string) string {
	if a.Accept(keywords...) {
		return a.subject
	}
	a.mismatch(oneOf(keywords), Suggest(a.Peek(0), keywords))
	return ""
}

// Options reads all the words that are left as options, in any order.
func (a *Args) Options(options Options) {
	if a.knownOptions(options); a.More() {
		a.unexpected(slices.Sorted(maps.Keys(options)))
	}
}

// knownOptions reads options up to the first word that is none.
func (a *Args) knownOptions(options Options) {
	for read := options[a.Peek(0)]; read != nil; read = options[a.Peek(0)] {
		a.Accept(a.Peek(0))
		faults := len(a.found.faults)
		read()
		// The values of a refused option are passed over, so that the options after it are still checked.
		for len(a.found.faults) > faults && a.More() && options[a.Peek(0)] == nil {
			a.take()
		}
	}
}

// End checks that no word is left.
func (a *Args) End() {
	if a.More() {
		a.unexpected(nil)
	}
}

// Skip passes over the next value, if there is one.
func (a *Args) Skip() {
	if a.More() {
		a.take()
	}
}

// SkipList passes over a list in parentheses, if one comes next.
func (a *Args) SkipList() {
	if a.More() && a.rest[0].List != nil {
		a.take()
	}
}

// Subject is the last keyword taken.
func (a *Args) Subject() string { return a.subject }

// Fail records that the statement is malformed at the last word taken, and ends the reading.
func (a *Args) Fail(text string) {
	if !a.failed {
		a.found.malformed(a.at, text)
	}
	a.failed, a.rest = true, nil
}

// Decline is Fail for a statement that is well formed, but cannot be honoured.
func (a *Args) Decline(text string) {
	if !a.failed {
		a.found.refuse(a.at, text)
	}
	a.failed, a.rest = true, nil
}

// NotBuilt refuses the last keyword as not supported in this release.
func (a *Args) NotBuilt() { a.refuse(a.qualifiedSubject() + " " + NotBuilt) }

// Refuse refuses the last keyword, with the reason and what to write instead.
func (a *Args) Refuse(why string) { a.refuse(a.qualifiedSubject() + " is refused: " + why) }

// NoEffect reports that the last keyword has no effect here.
func (a *Args) NoEffect(why string) { a.found.noEffect(a.subjectAt, a.qualifiedSubject(), why) }

func (a *Args) refuse(text string) {
	if !a.failed {
		a.found.refuse(a.subjectAt, text)
	}
}

func (a *Args) qualifiedSubject() string {
	if a.subject == a.name {
		return a.name
	}
	return a.subject + " in " + a.name
}

func (a *Args) take() *argument {
	next := a.rest[0]
	a.rest, a.at = a.rest[1:], placeOf(next.Pos)
	return next
}

// mismatch fails on the next word, or the lack of one, where the subject needs something else.
func (a *Args) mismatch(want, remedy string) {
	if !a.More() {
		a.Fail(fmt.Sprintf("%s needs %s", a.subject, want))
		return
	}
	next := a.take()
	a.Fail(fmt.Sprintf("%s needs %s but found %s%s", a.subject, want, next.describe(), remedy))
}

func (a *Args) unexpected(known []string) {
	word := a.Peek(0)
	next := a.take()
	suggestion := Suggest(word, known)
	switch {
	case a.discreet && suggestion == "":
		a.Fail(fmt.Sprintf("%s does not take the word at column %d; put a password after PASSWORD, in double quotes if it holds a blank or a comma",
			a.name, a.at.Column))
	case a.inFile && startsStatement(word):
		a.Fail(fmt.Sprintf("%s does not take %s; start each parameter on a line of its own", a.name, word))
	case len(known) == 0:
		a.Fail(fmt.Sprintf("%s takes nothing more but found %s", a.name, next.describe()))
	case suggestion != "":
		a.Fail(fmt.Sprintf("%s does not take %s%s", a.name, next.describe(), suggestion))
	default:
		a.Fail(fmt.Sprintf("%s does not take %s; it knows %s", a.name, next.describe(), strings.Join(known, ", ")))
	}
}

func (arg *argument) describe() string {
	text := MaskURL(arg.Word + arg.Literal)
	switch {
	case arg.List != nil:
		return `"("`
	case arg.Secret != "":
		return "a password"
	case placeholder.MatchString(text):
		return fmt.Sprintf("an unfilled %q", placeholder.FindString(text))
	}
	return fmt.Sprintf("%q", unquote(text))
}
