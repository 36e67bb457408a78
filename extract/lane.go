package extract

import (
	"trailgate/dirdat/change"
	"trailgate/internal/mapping"
	"trailgate/internal/message"
	"trailgate/internal/stats"
)

// A lane is all that a record of one definition needs on its way to the trail, so
// that nothing is looked up by name for each record.
type lane struct {
	definition *change.Table
	table      *table
	bearer     *bearer
	routes     []*mapping.Route
	counters   []*stats.Counter
	// warned says that a dropped truncate has been told of.
	warned bool
}

// lanesKept bounds the cache, which gains an entry with each new definition.
const lanesKept = 1 << 16

func (c *capture) lane(definition *change.Table) (*lane, error) {
	if c.lastLane != nil && c.lastLane.definition == definition {
		return c.lastLane, nil
	}
	l := c.lanes[definition]
	if l == nil {
		routes, err := c.mapping.Routes(definition)
		if err != nil {
			return nil, err
		}
		l = &lane{definition: definition, table: c.tables.get(definition.Name), bearer: c.tables.bearerOf(definition.Identity), routes: routes}
		for _, route := range routes {
			l.counters = append(l.counters, c.process.Stats.Counter(definition.Name, route.Target.Name))
		}
		if len(c.lanes) >= lanesKept {
			clear(c.lanes)
		}
		c.lanes[definition] = l
	}
	c.lastLane = l
	return l, nil
}

// change writes a record of the stream, unless its table is still to be loaded.
func (c *capture) change(r *change.Record) error {
	l, err := c.lane(r.Table)
	if err != nil {
		return err
	}
	if l.bearer.table != l.table {
		c.tables.seenAs(l.bearer, l.table)
	}
	if len(l.routes) == 0 && c.mapping.PassesUnmapped(r) {
		return c.out.append(r)
	}
	if !l.table.streams(r.Table) {
		return nil
	}
	if l.table.Definition != r.Table {
		if err := c.redefine(l, r.Op != change.DDL); err != nil {
			return err
		}
	}
	return c.write(l, r)
}

// redefine makes the lane's definition its table's own. With announce, it writes the
// DDL record that the source's log lacks.
func (c *capture) redefine(l *lane, announce bool) error {
	old := l.table.Definition
	if l.table.Definition = l.definition; old.Equal(l.definition) {
		return nil
	}
	c.tables.touch(l.table)
	if old == nil || !announce {
		return nil
	}
	text := describeAlteration(old, l.definition)
	if text == "" {
		return nil
	}
	c.process.Log.Infof(message.DefinitionChanged, "Table %v has a new definition: %s", l.table.Name, text)
	return c.write(l, &change.Record{
		Op: change.DDL, Table: l.definition, Statement: change.Statement{Verb: "ALTER", ObjectType: "TABLE", Text: text},
	})
}

func (c *capture) write(l *lane, r *change.Record) error {
	for i, route := range l.routes {
		outcome, err := route.Apply(r)
		if err != nil {
			return err
		}
		if len(outcome.Records) == 0 {
			if r.Op == change.Truncate && !l.warned {
				l.warned = true
				c.process.Log.Warnf(message.TruncateDropped,
					"A truncate of %v was not captured, so its targets keep the old rows; if they should not, add GETTRUNCATES and run RELOAD EXTRACT %s, TABLE %[1]v.",
					l.table.Name, c.process.Name)
			}
			continue
		}
		mapped := outcome.Records[0]
		if err := c.out.append(mapped); err != nil {
			return err
		}
		l.counters[i].Count(mapped)
	}
	return nil
}
