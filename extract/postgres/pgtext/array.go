package pgtext

import "trailgate/dirdat/change"

// A shape is what an array's text has shown of its dimensions so far.
type shape struct {
	dimensions [change.MaxDimensions]change.Dimension
	rank       int
}

// appendArray reads the likes of {{1,NULL},{"a b",4}} and [0:1]={1,2}.
func (d *Decoder) appendArray(row change.Row, f *Format, text []byte) (change.Row, bool) {
	if string(text) == "{}" {
		return row.AppendArray(nil, nil), true
	}
	s := scanner{rest: text}
	var array shape
	for axis := range array.dimensions {
		array.dimensions[axis].Lower = 1
		if s.take("[") {
			lower := s.sign() * s.number()
			s.expect(":")
			upper := s.sign() * s.number()
			s.expect("]")
			array.dimensions[axis] = change.Dimension{Lower: int32(lower), Length: int32(upper - lower + 1)}
		}
	}
	s.take("=")
	for array.rank < len(s.rest) && s.rest[array.rank] == '{' {
		array.rank++
	}
	if array.rank == 0 || array.rank > change.MaxDimensions {
		return row, false
	}
	d.elements = Reuse(d.elements)
	d.readAxis(&s, f, &array, 0)
	return row.AppendArray(array.dimensions[:array.rank], d.elements), s.done()
}

func (d *Decoder) readAxis(s *scanner, f *Format, array *shape, axis int) {
	s.expect("{")
	var length int32
	for !s.failed {
		if length++; axis+1 < array.rank {
			d.readAxis(s, f, array, axis+1)
		} else {
			d.readElement(s, f)
		}
		if len(s.rest) == 0 || s.rest[0] != f.Delimiter {
			break
		}
		s.rest = s.rest[1:]
	}
	s.expect("}")
	known := &array.dimensions[axis].Length
	s.require(*known == 0 || *known == length)
	*known = length
}

func (d *Decoder) readElement(s *scanner, f *Format) {
	var text []byte
	if s.take(`"`) {
		text = d.unquote(s)
	} else {
		end := 0
		for end < len(s.rest) && s.rest[end] != f.Delimiter && s.rest[end] != '}' {
			end++
		}
		if text, s.rest = s.rest[:end], s.rest[end:]; string(text) == "NULL" {
			d.elements = d.elements.AppendNull()
			return
		}
		s.require(end > 0)
	}
	var ok bool
	d.elements, ok = appendScalar(d.elements, f.Element, f, text)
	s.require(ok)
}

// unquote reads up to the closing quote. The result is valid until the next call.
func (d *Decoder) unquote(s *scanner) []byte {
	d.element = Reuse(d.element)
	i := 0
	for ; i < len(s.rest) && s.rest[i] != '"'; i++ {
		if s.rest[i] == '\\' && i+1 < len(s.rest) {
			i++
		}
		d.element = append(d.element, s.rest[i])
	}
	s.rest = s.rest[i:]
	s.expect(`"`)
	return d.element
}
