package replicat

import (
	"context"

	"trailgate/dirdat/change"
	"trailgate/internal/mapping"
	"trailgate/internal/message"
	"trailgate/internal/stats"
	"trailgate/replicat/target"
)

// A lane is all that the records of one definition need, worked out once.
type lane struct {
	definition *change.Table
	// outlets is empty for a table that is not mapped.
	outlets []outlet
	// warned says that the user has been told of a truncate that was left out.
	warned bool
}

// An outlet leads to one target table.
type outlet struct {
	route   *mapping.Route
	writer  target.Writer
	counter *stats.Counter
}

func (a *applier) apply(ctx context.Context, record *change.Record) error {
	if record.Table != a.latest.definition {
		if err := a.changeLane(ctx, record); err != nil {
			return err
		}
	}
	l := a.latest
	a.recounting = a.recounting && a.in.Position().Compare(a.counted) < 0
	for i := range l.outlets {
		o := &l.outlets[i]
		outcome, err := o.route.Apply(record)
		if err != nil {
			return err
		}
		if len(outcome.Records) == 0 {
			if record.Op == change.Truncate {
				a.warnOfTruncate(l)
			}
			continue
		}
		mapped := outcome.Records[0]
		if err := o.writer.Apply(ctx, mapped); err != nil {
			return err
		}
		if !a.recounting {
			o.counter.Count(mapped)
		}
	}
	return nil
}

func (a *applier) changeLane(ctx context.Context, record *change.Record) error {
	definition := record.Table
	if a.latest = a.lanes[definition]; a.latest != nil {
		return nil
	}
	routes, err := a.mapping.Routes(definition)
	if err != nil {
		return err
	}
	l := &lane{definition: definition}
	for _, route := range routes {
		writer, err := a.target.Writer(ctx, target.Table{Source: definition.Name, Definition: route.Target})
		if err != nil {
			return err
		}
		l.outlets = append(l.outlets, outlet{route, writer, a.process.Stats.Counter(definition.Name, route.Target.Name)})
	}
	// A table may go back to an earlier definition, whose writers the target has forgotten.
	if earlier := a.names[definition.Name]; earlier != nil {
		delete(a.lanes, earlier.definition)
	}
	a.latest, a.lanes[definition], a.names[definition.Name] = l, l, l
	a.skips.Meet(definition, len(routes) > 0, a.in.Position())
	return nil
}

func (a *applier) warnOfTruncate(l *lane) {
	if !l.warned {
		l.warned = true
		a.process.Log.Warnf(message.TruncateDropped, "A truncate of %v was not applied, so the target keeps the old rows; if it should not, "+
			"put GETTRUNCATES before the MAP statement and run RELOAD EXTRACT <group>, TABLE %[1]v at the source.", l.definition.Name)
	}
}
