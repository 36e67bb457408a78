package pgtext

import (
	"bytes"
	"time"

	"trailgate/dirdat/change"
)

const (
	secondsPerDay  = 86400
	nanosPerSecond = int64(time.Second)
)

func appendTemporal(row change.Row, kind change.Kind, text []byte) (change.Row, bool) {
	if string(text) == "infinity" || string(text) == "-infinity" {
		return row.AppendData(change.Special, text), true
	}
	text, beforeChrist := bytes.CutSuffix(text, []byte(" BC"))
	s := scanner{rest: text}
	switch kind {
	case change.Date:
		row = row.AppendDate(s.midnight(beforeChrist) / secondsPerDay)
	case change.Time:
		row = row.AppendTime(s.timeOfDay())
	case change.TimeTZ:
		row = row.AppendTimeTZ(s.timeOfDay(), s.offset())
	case change.Timestamp:
		row = row.AppendTimestamp(s.timestamp(beforeChrist))
	case change.TimestampTZ:
		// PostgreSQL keeps the instant only: the offset is the connection's.
		seconds, nanos := s.timestamp(beforeChrist)
		row = row.AppendTimestampTZ(seconds-int64(s.offset()), nanos, 0)
	case change.Interval:
		row = row.AppendInterval(s.interval())
	default:
		return row, false
	}
	return row, s.done()
}

// midnight reads a date as the Unix time at which it begins.
func (s *scanner) midnight(beforeChrist bool) int64 {
	year := s.number()
	s.expect("-")
	month := s.number()
	s.expect("-")
	day := s.number()
	if beforeChrist {
		year = 1 - year
	}
	s.require(month >= 1 && month <= 12 && day >= 1 && day <= 31)
	return time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC).Unix()
}

func (s *scanner) timestamp(beforeChrist bool) (seconds int64, nanos int32) {
	midnight := s.midnight(beforeChrist)
	s.expect(" ")
	seconds, nanos = s.clock(s.number())
	return midnight + seconds, nanos
}

func (s *scanner) timeOfDay() int64 {
	seconds, nanos := s.clock(s.number())
	return seconds*nanosPerSecond + int64(nanos)
}

// clock reads the :mm:ss.ffffff that follows hours.
func (s *scanner) clock(hours int64) (seconds int64, nanos int32) {
	s.expect(":")
	seconds = hours*3600 + s.number()*60
	s.expect(":")
	seconds += s.number()
	if !s.take(".") {
		return seconds, 0
	}
	before := len(s.rest)
	fraction := s.number()
	places := before - len(s.rest)
	s.require(places <= 9)
	for ; places < 9; places++ {
		fraction *= 10
	}
	return seconds, int32(fraction)
}

// offset reads +hh[:mm[:ss]] as seconds east of UTC.
func (s *scanner) offset() int32 {
	sign := s.sign()
	seconds := s.number() * 3600
	if s.take(":") {
		seconds += s.number() * 60
	}
	if s.take(":") {
		seconds += s.number()
	}
	return int32(sign * seconds)
}

// interval reads the likes of "-1 years -2 mons +3 days -04:05:06.5".
func (s *scanner) interval() (span change.Span) {
	for {
		sign := s.sign()
		n := s.number()
		switch {
		case s.take(" year"):
			span.Months += sign * n * 12
		case s.take(" mon"):
			span.Months += sign * n
		case s.take(" day"):
			span.Days = int32(sign * n)
		default:
			seconds, nanos := s.clock(n)
			span.Seconds, span.Nanos = sign*seconds, int32(sign)*nanos
			return span
		}
		if s.take("s"); !s.take(" ") {
			return span
		}
	}
}
