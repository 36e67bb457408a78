package change

import (
	"bytes"
	"encoding/binary"
	"math"
)

// A Value is one column of a Row, and borrows from it. Data is the value itself
// for Text, Bytes, JSON, Special and UUID. For the other kinds, call the method
// that Kind names; on a value from Row.Cut or Row.Split it cannot fail.
//
// A value's Kind is nearly always its column's, Null or Absent. It may also be
// Special, and a loosely typed source such as SQLite may give any kind in any
// column: a target checks Kind before it decodes.
type Value struct {
	Kind Kind
	Data []byte
}

// A Span is an interval. Months, days and time are independent, each with its
// own sign; Seconds and Nanos never have opposite signs.
type Span struct {
	Months  int64
	Days    int32
	Seconds int64
	Nanos   int32
}

const nanosPerSecond = 1_000_000_000

// Equal reports whether v and w are the same value, or in the same state.
func (v Value) Equal(w Value) bool { return v.Kind == w.Kind && bytes.Equal(v.Data, w.Data) }

// Bool returns a Bool.
func (v Value) Bool() bool { return v.Data[0] != 0 }

// Int returns an Int, the days of a Date or the nanoseconds of a Time.
func (v Value) Int() int64 { return signed(v.Data) }

// Uint returns a Uint.
func (v Value) Uint() uint64 { return binary.BigEndian.Uint64(v.Data) }

// Float32 returns a Float32.
func (v Value) Float32() float32 { return math.Float32frombits(binary.BigEndian.Uint32(v.Data)) }

// Float64 returns a Float64.
func (v Value) Float64() float64 { return math.Float64frombits(binary.BigEndian.Uint64(v.Data)) }

// TimeTZ returns a TimeTZ, as Row.AppendTimeTZ takes it.
func (v Value) TimeTZ() (nanos int64, offset int32) { return v.int64At(0), v.int32At(8) }

// Timestamp returns the seconds and nanoseconds of a Timestamp or TimestampTZ.
func (v Value) Timestamp() (seconds int64, nanos int32) { return v.int64At(0), v.int32At(8) }

// Offset returns the seconds east of UTC of a TimestampTZ.
func (v Value) Offset() int32 { return v.int32At(12) }

// Interval returns an Interval.
func (v Value) Interval() Span {
	return Span{Months: v.int64At(0), Days: v.int32At(8), Seconds: v.int64At(12), Nanos: v.int32At(20)}
}

func (v Value) int64At(i int) int64 { return int64(binary.BigEndian.Uint64(v.Data[i:])) }
func (v Value) int32At(i int) int32 { return int32(binary.BigEndian.Uint32(v.Data[i:])) }

func signed(b []byte) int64 {
	n := int64(int8(b[0]))
	for _, c := range b[1:] {
		n = n<<8 | int64(c)
	}
	return n
}

// wellFormed reports whether the method that decodes v can do so.
func (v Value) wellFormed() bool {
	size := len(v.Data)
	switch v.Kind {
	case Text, Bytes, JSON, Special:
		return true
	case Int, Date, Time:
		return size >= 1 && size <= 8
	case Bool:
		return size == 1
	case Float32:
		return size == 4
	case Uint, Float64:
		return size == 8
	case TimeTZ:
		return size == 12
	case Timestamp:
		return size == 12 && uint32(v.int32At(8)) < nanosPerSecond
	case TimestampTZ:
		return size == 16 && uint32(v.int32At(8)) < nanosPerSecond
	case UUID:
		return size == 16
	case Interval:
		return size == 24
	case Decimal:
		scale, n := binary.Varint(v.Data)
		return n > 0 && n < size && scale >= -MaxScale && scale <= MaxScale
	case Array:
		return wellFormedArray(v.Data)
	default:
		return false
	}
}
