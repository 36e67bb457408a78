package mapping

import (
	"trailgate/dirdat/change"
	"trailgate/internal/expr"
	"trailgate/params"
)

// An Event is one firing of EVENTACTIONS.
type Event struct {
	*params.EventActions
	// Values has the text of each of the SHELL command's Variables. It is empty for one that has no value.
	Values []string
}

// A trigger is EVENTACTIONS, compiled for one table.
type trigger struct {
	values []*expr.Program
	event  Event
}

// newTrigger returns nil if there are no actions.
func newTrigger(actions *params.EventActions, scope expr.Scope) (*trigger, error) {
	if actions == nil {
		return nil, nil //nolint:nilnil // A statement without events has no trigger.
	}
	t := &trigger{event: Event{EventActions: actions}}
	if actions.Shell == nil {
		return t, nil
	}
	for _, node := range actions.Shell.Values {
		program, err := scope.Compile(node)
		if err != nil {
			return nil, err
		}
		t.values = append(t.values, program)
	}
	return t, nil
}

var textType = &change.Type{Kind: change.Text}

// fire returns an event that lasts until the next call.
func (t *trigger) fire(frame *expr.Frame) *Event {
	t.event.Values = t.event.Values[:0]
	for _, program := range t.values {
		text := ""
		if v := frame.Convert(program.Eval(frame), textType); expr.Present(v) {
			text = string(v.Data)
		}
		t.event.Values = append(t.event.Values, text)
	}
	return &t.event
}
