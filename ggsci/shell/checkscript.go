package shell

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"trailgate/params"
)

// CheckScript returns every fault in the text of an obey file, which params.ReadText has read from path. It runs
// nothing and needs no home, so it does not know which groups or files exist.
func CheckScript(path, text string) (faults params.Faults) {
	// Any word may be a group's name in the home that the script is for, unless it is one slip away from a keyword.
	isGroup := func(string) bool { return false }
	mayAsk := false
	for i, line := range strings.Split(text, "\n") {
		if _, isAnswer := readAnswer(line); isAnswer && mayAsk {
			mayAsk = false
			continue
		}
		st := interpret(line, isGroup)
		if st == nil {
			continue
		}
		mayAsk = st.command != nil && (st.command.name == "STOP MANAGER" || strings.HasPrefix(st.command.name, "DELETE"))
		for _, fault := range st.faults() {
			indent := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
			fault.Place = params.Place{File: path, Line: i + 1, Column: max(fault.Place.Column, utf8.RuneCountInString(line[:indent])+1)}
			faults = append(faults, fault)
		}
	}
	return faults
}

func (st *statement) faults() params.Faults {
	if faults, ok := errors.AsType[params.Faults](st.fault); ok || st.fault == nil {
		return faults
	}
	return params.Faults{{Refused: st.command != nil && st.command.refusal != "", Text: st.fault.Error()}}
}
