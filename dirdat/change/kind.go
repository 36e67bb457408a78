package change

import "strconv"

// A Kind says how a value is encoded. The numbers are stored in trails.
type Kind uint8

// The kinds of value.
const (
	Absent      Kind = 0 // not logged by the source: unknown, and not NULL
	Null        Kind = 1
	Bool        Kind = 2
	Int         Kind = 3
	Uint        Kind = 4
	Decimal     Kind = 5
	Float32     Kind = 6
	Float64     Kind = 7
	Text        Kind = 8 // UTF-8
	Bytes       Kind = 9
	Date        Kind = 10
	Time        Kind = 11
	TimeTZ      Kind = 12
	Timestamp   Kind = 13 // a wall clock reading in no zone
	TimestampTZ Kind = 14 // an instant
	Interval    Kind = 15
	UUID        Kind = 16
	JSON        Kind = 17 // the source's own text
	Array       Kind = 18

	// Special is a value that a database holds and its column's kind cannot,
	// in the source's spelling: a decimal NaN, the date infinity or 2031-00-15.
	Special Kind = 19

	// Dynamic is never a value's kind. It is the type of a column that declares
	// none, whose values each have their own.
	Dynamic Kind = 20
)

var kindNames = [...]string{
	Absent: "absent", Null: "null", Bool: "boolean", Int: "integer", Uint: "unsigned integer",
	Decimal: "decimal", Float32: "float32", Float64: "float64", Text: "text", Bytes: "bytes",
	Date: "date", Time: "time", TimeTZ: "time with zone", Timestamp: "timestamp",
	TimestampTZ: "timestamp with zone", Interval: "interval", UUID: "uuid", JSON: "json",
	Array: "array", Special: "special value", Dynamic: "dynamic",
}

func (k Kind) String() string {
	if int(k) < len(kindNames) {
		return kindNames[k]
	}
	return "kind " + strconv.Itoa(int(k))
}
