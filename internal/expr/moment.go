package expr

import (
	"bytes"
	"time"

	"trailgate/dirdat/change"
	syntax "trailgate/params/expr"
)

const (
	secondsPerDay  = 86400
	nanosPerSecond = 1_000_000_000

	// beforeTime is what may stand between a date and its time. Old files have the colon.
	beforeTime = " :T"
)

// A moment is a reading of a wall clock, in seconds since 1970 on that clock, perhaps with the clock's offset from UTC.
type moment struct {
	wall, nanos, offset int64
	zoned               bool
}

func localMoment(t time.Time) moment {
	_, offset := t.Local().Zone()
	return moment{wall: t.Unix() + int64(offset), nanos: int64(t.Nanosecond()), offset: int64(offset), zoned: true}
}

// calendar returns the reading as a time in UTC, for its date and its clock.
func (m moment) calendar() time.Time { return time.Unix(m.wall, m.nanos).UTC() }

// unix takes a moment without a zone to be local.
func (m moment) unix() int64 {
	if m.zoned {
		return m.wall - m.offset
	}
	t := m.calendar()
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, time.Local).Unix()
}

// since subtracts instants if both have a zone, and else readings. The nanoseconds may have the other sign.
func (m moment) since(earlier moment) (seconds, nanos int64) {
	if m.zoned && earlier.zoned {
		return m.unix() - earlier.unix(), m.nanos - earlier.nanos
	}
	return m.wall - earlier.wall, m.nanos - earlier.nanos
}

func isMoment(kind change.Kind) bool {
	return kind == change.Date || kind == change.Timestamp || kind == change.TimestampTZ
}

func momentOf(v change.Value) (moment, bool) {
	switch v.Kind {
	case change.Date:
		return moment{wall: v.Int() * secondsPerDay}, true
	case change.Timestamp:
		seconds, nanos := v.Timestamp()
		return moment{wall: seconds, nanos: int64(nanos)}, true
	case change.TimestampTZ:
		seconds, nanos := v.Timestamp()
		return moment{wall: seconds + int64(v.Offset()), nanos: int64(nanos), offset: int64(v.Offset()), zoned: true}, true
	case change.Text:
		return parseMoment(v.Data)
	default:
		return moment{}, false
	}
}

// A cursor reads text from left to right, and remembers if any of it did not fit.
type cursor struct {
	rest []byte
	bad  bool
}

// accept takes the next byte if it is one of these.
func (c *cursor) accept(oneOf string) bool {
	found := len(c.rest) > 0 && bytes.IndexAny(c.rest[:1], oneOf) == 0
	if found {
		c.rest = c.rest[1:]
	}
	return found
}

func (c *cursor) expect(oneOf string) { c.bad = !c.accept(oneOf) || c.bad }

// digits takes from least to most digits, and returns their number and how many they are.
func (c *cursor) digits(least, most int) (n int64, count int) {
	for ; count < min(most, len(c.rest)) && c.rest[count]-'0' <= 9; count++ {
		n = n*10 + int64(c.rest[count]-'0')
	}
	c.rest, c.bad = c.rest[count:], c.bad || count < least
	return n, count
}

func (c *cursor) number(least, most int) int64 {
	n, _ := c.digits(least, most)
	return n
}

// fraction takes the digits after a point, as nanoseconds.
func (c *cursor) fraction(most int) int64 {
	nanos, count := c.digits(1, most)
	for ; count < 9; count++ {
		nanos *= 10
	}
	return nanos
}

// clock takes HH:MI[:SS[.F]], as nanoseconds.
func (c *cursor) clock() int64 {
	hour := c.number(1, 2)
	c.expect(":")
	minute, second, nanos := c.number(2, 2), int64(0), int64(0)
	if c.accept(":") {
		if second = c.number(2, 2); c.accept(".") {
			nanos = c.fraction(9)
		}
	}
	c.bad = c.bad || hour > 24 || minute > 59 || second > 59
	return (hour*3600+minute*60+second)*nanosPerSecond + nanos
}

func (c *cursor) done() bool { return !c.bad && len(trimRight(c.rest)) == 0 }

// midnight returns the start of a day, if the calendar has it.
func midnight(year, month, day int64) (wall int64, ok bool) {
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	return t.Unix(), int64(t.Month()) == month && int64(t.Day()) == day
}

// parseMoment reads YYYY-MM-DD, then perhaps a time after a space, a colon or a T, then perhaps a zone.
func parseMoment(text []byte) (m moment, ok bool) {
	c := cursor{rest: trimRight(text)}
	year := c.number(4, 4)
	c.expect("-")
	month := c.number(2, 2)
	c.expect("-")
	if m.wall, ok = midnight(year, month, c.number(2, 2)); !c.accept(beforeTime) {
		return m, ok && c.done()
	}
	nanos := c.clock()
	m.wall, m.nanos = m.wall+nanos/nanosPerSecond, nanos%nanosPerSecond
	c.accept(" ")
	if west := c.accept("-"); west || c.accept("+") {
		m.offset, m.zoned = c.number(2, 2)*3600, true
		c.accept(":")
		if m.offset += c.number(0, 2) * 60; west {
			m.offset = -m.offset
		}
	} else {
		m.zoned = c.accept("Z")
	}
	return m, ok && c.done()
}

func timeOfDay(v change.Value) (nanos int64, ok bool) {
	if v.Kind == change.Time {
		return v.Int(), true
	}
	c := cursor{rest: v.Data}
	nanos = c.clock()
	return nanos, v.Kind == change.Text && c.done()
}

var notADate = invalid("a value that is used as a date is none, or does not fit its format")

func dateNow(f *Frame, _ []change.Value) change.Value {
	return f.built(change.Text, f.clock().AppendFormat(f.arena, time.DateTime))
}

func (c *compiler) dateDifference(n *syntax.Node) term {
	unit := int64(1)
	if n.Args[0].Text == "DD" {
		unit = secondsPerDay
	}
	return strict(c.terms(n.Args[1:]), longResult, func(f *Frame, v []change.Value) change.Value {
		a, okA := momentOf(v[0])
		b, okB := momentOf(v[1])
		if !okA || !okB {
			return notADate
		}
		seconds, nanos := a.since(b)
		if seconds > 0 && nanos < 0 {
			seconds--
		} else if seconds < 0 && nanos > 0 {
			seconds++
		}
		return f.integer(seconds / unit)
	}, (*Frame).same)
}
