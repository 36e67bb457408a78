package replicat

import (
	"trailgate/dirdat/change"
	"trailgate/internal/mapping"
)

type soonRoute interface {
	EventOnly() bool
	Exceptions() []*mapping.Route
	ApplyFailed(*change.Record, mapping.Failure) (mapping.Outcome, error)
}
type noRoute struct{ soonRoute }

func (noRoute) EventOnly() bool              { return false }
func (noRoute) Exceptions() []*mapping.Route { return nil }
func soon(r *mapping.Route) soonRoute {
	if s, ok := any(r).(soonRoute); ok {
		return s
	}
	return noRoute{}
}
