package expr

import (
	"bytes"
	"cmp"

	"trailgate/dirdat/change"
)

var unordered = invalid("two values cannot be put in order, since they are not both numbers, both times or both text")

func trimRight(text []byte) []byte { return bytes.TrimRight(text, " ") }

func compareText(a, b []byte) int { return bytes.Compare(trimRight(a), trimRight(b)) }

// equal compares two present values. Those that have no order, such as 5 and 'five', are equal only as text.
func (f *Frame) equal(a, b change.Value, csn bool) bool {
	if a.Kind == change.Text && b.Kind == change.Text && !csn {
		return compareText(a.Data, b.Data) == 0
	}
	if order, ok := f.order(a, b, csn); ok {
		return order == 0
	}
	return compareText(f.bytes(a).Data, f.bytes(b).Data) == 0
}

// order returns -1, 0 or 1 for two present values, if they have an order. Text takes the type of the other side.
func (f *Frame) order(a, b change.Value, csn bool) (order int, ok bool) {
	if a.Kind == change.Int && b.Kind == change.Int {
		return cmp.Compare(a.Int(), b.Int()), true
	}
	if csn && (isHalved(a) || isHalved(b)) {
		if order, ok = change.CompareCSN(f.text(a).Data, f.text(b).Data); ok {
			return order, true
		}
	}
	either := func(is func(change.Kind) bool) bool { return is(a.Kind) || is(b.Kind) }
	switch {
	case a.Kind == change.Text && b.Kind == change.Text:
		if order, ok = f.orderNumbers(a, b); ok && order != 0 {
			return order, true
		}
		return compareText(a.Data, b.Data), true
	case f.infinity(a) != 0 || f.infinity(b) != 0:
		return cmp.Compare(f.infinity(a), f.infinity(b)), true
	case either(func(k change.Kind) bool { return k == change.Bool }):
		return f.orderNumbers(spelledTruth(a), spelledTruth(b))
	case either(isNumeric):
		return f.orderNumbers(a, b)
	case either(isMoment):
		x, okA := momentOf(a)
		y, okB := momentOf(b)
		seconds, nanos := x.since(y)
		return cmp.Or(cmp.Compare(seconds, 0), cmp.Compare(nanos, 0)), okA && okB
	case either(func(k change.Kind) bool { return k == change.Time }):
		x, okA := timeOfDay(a)
		y, okB := timeOfDay(b)
		return cmp.Compare(x, y), okA && okB
	case either(func(k change.Kind) bool { return k == change.UUID }):
		return bytes.Compare(f.upper(f.text(a).Data).Data, f.upper(f.text(b).Data).Data), true
	case either(func(k change.Kind) bool { return k == change.Bytes }):
		return bytes.Compare(f.bytes(a).Data, f.bytes(b).Data), true
	}
	return 0, false
}

// isHalved reports whether v may be a CSN in PostgreSQL's form. Any other is a plain number.
func isHalved(v change.Value) bool { return v.Kind == change.Text && bytes.IndexByte(v.Data, '/') > 0 }

func (f *Frame) orderNumbers(a, b change.Value) (order int, ok bool) {
	x, okA := f.number(a)
	y, okB := f.number(b)
	if !okA || !okB {
		return 0, false
	}
	return x.compare(y), true
}

// infinity returns 1 for a value above all others of its type, and -1 for one below them.
func (f *Frame) infinity(v change.Value) int {
	if v.Kind != change.Special && v.Kind != change.Text && v.Kind != change.Float32 && v.Kind != change.Float64 {
		return 0
	}
	switch text, negative := cutSign(f.text(v).Data); {
	case !bytes.EqualFold(text, []byte("infinity")):
		return 0
	case negative:
		return -1
	}
	return 1
}

// spelledTruth reads the words that SQL has for a boolean.
func spelledTruth(v change.Value) change.Value {
	if v.Kind != change.Text {
		return v
	}
	for i, word := range [...]string{"false", "true", "f", "t", "no", "yes", "n", "y"} {
		if bytes.EqualFold(v.Data, []byte(word)) {
			return truths[i%2]
		}
	}
	return v
}
