package extract

import (
	"trailgate/dirdat/change"
	"trailgate/internal/mapping"
)

type soonRoute interface{ Fetched() []int }
type noRoute struct{}

func (noRoute) Fetched() []int { return nil }
func soon(r *mapping.Route) soonRoute {
	if s, ok := any(r).(soonRoute); ok {
		return s
	}
	return noRoute{}
}
func soonPredicate(m *mapping.Mapping) func(change.TableName) (string, error) {
	if s, ok := any(m).(interface {
		Predicate(change.TableName) (string, error)
	}); ok {
		return s.Predicate
	}
	return nil
}
