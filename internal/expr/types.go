package expr

import (
	"unicode/utf8"

	"trailgate/dirdat/change"
)

var (
	textType    = change.Type{Kind: change.Text}
	bytesType   = change.Type{Kind: change.Bytes}
	decimalType = change.Type{Kind: change.Decimal}
)

// A Result is what is known of an expression's values before any record is seen.
type Result struct {
	// declared has the kind Null if there is never a value, as with @COLSTAT.
	declared change.Type
	// whole is the most digits of an integer, where that is fewer than its type holds.
	whole int32
}

// ResultOf returns the result of a column of that type.
func ResultOf(t change.Type) Result { return Result{declared: t} }

// NoResult is that of an expression which never has a value.
func NoResult() Result { return ResultOf(change.Type{Kind: change.Null}) }

// Type returns the type of a column that holds the result.
func (r Result) Type() change.Type {
	if r.declared.Kind == change.Null {
		return textType
	}
	return r.declared
}

// widestDecimal is the most digits that Parquet and its readers agree on.
const widestDecimal = 38

func numberResult(whole, scale int32) Result {
	switch whole = max(whole, 1); {
	case scale == 0 && whole <= smallDigits:
		return Result{declared: change.Type{Kind: change.Int, Size: 64}, whole: whole}
	case whole+scale <= widestDecimal:
		return ResultOf(change.Type{Kind: change.Decimal, Size: whole + scale, Scale: scale})
	}
	return ResultOf(decimalType)
}

var (
	truthResult = numberResult(1, 0)
	countResult = numberResult(10, 0)
	longResult  = numberResult(smallDigits, 0)
)

// digits returns the most digits before the point and after it, if the type bounds them.
func (r Result) digits() (whole, scale int32, bounded bool) {
	switch t := r.declared; {
	case r.whole > 0:
		return r.whole, 0, true
	case t.Kind == change.Bool || t.Kind == change.Null:
		return 1, 0, true
	case t.Kind == change.Decimal:
		return max(t.Size-t.Scale, 0), max(t.Scale, 0), t.Size > 0
	case t.Kind != change.Int && t.Kind != change.Uint:
		return 0, 0, false
	case t.Size > 0 && t.Size <= 32:
		return t.Size*3/10 + 1, 0, true
	case t.Kind == change.Int:
		return 19, 0, true
	}
	return 20, 0, true
}

func isNumeric(kind change.Kind) bool { return kind >= change.Int && kind <= change.Float64 }

// Or returns a result that holds the values of both.
func (r Result) Or(s Result) Result {
	a, b := r.declared, s.declared
	switch {
	case r == s || b.Kind == change.Null || a.Kind == change.Dynamic:
		return r
	case a.Kind == change.Null || b.Kind == change.Dynamic:
		return s
	case a.Kind == b.Kind && a.Kind != change.Decimal && a.Element == b.Element:
		wider := Result{declared: change.Type{Kind: a.Kind, Element: a.Element, Scale: max(a.Scale, b.Scale)}}
		if a.Kind == change.Int || a.Kind == change.Uint {
			wider.declared.Size = 64
		}
		if r.whole > 0 && s.whole > 0 {
			wider.whole = max(r.whole, s.whole)
		}
		return wider
	case isNumeric(a.Kind) && isNumeric(b.Kind):
		return combined(r, s, func(w1, s1, w2, s2 int32) (int32, int32) { return max(w1, w2), max(s1, s2) })
	}
	return ResultOf(textType)
}

func combined(r, s Result, bounds func(w1, s1, w2, s2 int32) (whole, scale int32)) Result {
	w1, s1, bounded1 := r.digits()
	w2, s2, bounded2 := s.digits()
	if !bounded1 || !bounded2 {
		return ResultOf(decimalType)
	}
	whole, scale := bounds(w1, s1, w2, s2)
	// Integers stay integers, as in SQL. The rare result beyond 64 bits is a decimal, which a target refuses or holds exactly.
	if whole > smallDigits && r.declared.Kind == change.Int && s.declared.Kind == change.Int {
		return ResultOf(change.Type{Kind: change.Int, Size: 64})
	}
	return numberResult(whole, scale)
}

// Convert gives v the kind of a column's type, where that loses nothing. Any other value is left for the target to judge.
func (f *Frame) Convert(v change.Value, t *change.Type) change.Value {
	if !Present(v) {
		return v
	}
	if t.Kind == change.Text {
		return f.text(v)
	}
	if isNumeric(v.Kind) && (t.Kind == change.Decimal || t.Kind == change.Int && v.Kind != change.Int) {
		if n, ok := f.number(v); ok && t.Kind == change.Decimal {
			return f.decimal(n.rescaled(t.Scale))
		} else if ok {
			return f.result(n.trimmed())
		}
	}
	return v
}

var notText = invalid("bytes that are used as text are not UTF-8; pass them through @BINTOHEX or @BINTOBASE64")

// text returns the text of a value. The three states stay as they are.
func (f *Frame) text(v change.Value) change.Value {
	switch v.Kind {
	case change.Text, change.Null, change.Absent, Invalid:
		return v
	case change.Bytes:
		if !utf8.Valid(v.Data) {
			return notText
		}
		return textValue(v.Data)
	case change.JSON, change.Special:
		return textValue(v.Data)
	case change.Timestamp:
		return f.built(change.Text, appendTimestamp(f.arena, v))
	default:
		return f.built(change.Text, v.AppendText(f.arena))
	}
}

// appendTimestamp gives the fraction at least six digits, since expressions cut timestamps by position.
func appendTimestamp(dst []byte, v change.Value) []byte {
	const withMicros = len("2006-01-02 15:04:05.000000")
	start := len(dst)
	dst = v.AppendText(dst)
	if dst[start+4] != '-' || dst[len(dst)-1] == 'C' {
		return dst
	}
	if _, nanos := v.Timestamp(); nanos == 0 {
		dst = append(dst, '.')
	}
	return appendRepeated(dst, '0', start+withMicros-len(dst))
}

// bytes returns a binary value, or the text of any other.
func (f *Frame) bytes(v change.Value) change.Value {
	if v.Kind == change.Bytes {
		return v
	}
	return f.text(v)
}

// count returns a position or a length as an Int.
func (f *Frame) count(v change.Value) change.Value {
	if !Present(v) || v.Kind == change.Int {
		return v
	}
	if n, ok := f.number(v); ok {
		if v = f.result(n.trimmed()); v.Kind == change.Int {
			return v
		}
	}
	return notACount
}

var notACount = invalid("a position or a length is no whole number")

func (*Frame) same(v change.Value) change.Value { return v }
