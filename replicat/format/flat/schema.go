// Package flat turns changes into rows of typed fields, for the formats that store columns and so cannot be appended
// to. It chooses each column's type, checks every value against it, and owns the row encoding that is staged.
//
// A staged row is one cell for each field of its [Schema]:
//
//	uvarint 0           NULL
//	uvarint n+1, data   a value of n bytes, in the form that its [Kind] gives
//
// docs/staging-format.md has the whole of it.
package flat

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
)

// A Kind is the type of a field. The names are stored in staged files.
type Kind string

// The kinds of field, with the data of their cells. Numbers of fixed size are little-endian.
const (
	Boolean    Kind = "boolean"   // one byte, 0 or 1
	Long       Kind = "long"      // 8 bytes
	Double     Kind = "double"    // 8 bytes of IEEE 754
	Decimal    Kind = "decimal"   // the unscaled number: 8 bytes up to MaxShortPrecision, above it 16 big-endian ones
	Date       Kind = "date"      // 8 bytes: days since 1970, within 32 bits
	Timestamp  Kind = "timestamp" // 8 bytes: units since 1970
	String     Kind = "string"    // UTF-8
	Bytes      Kind = "bytes"     // the bytes themselves
	StringList Kind = "strings"   // one or more cells of kind String, none of them NULL
)

// The bounds of a decimal's precision. Query engines stop at MaxPrecision, and some misread wider columns.
const (
	MaxShortPrecision = 18
	MaxPrecision      = 38
)

// A Type is the kind of a field, with its parameters.
type Type struct {
	Kind Kind `json:"type"`
	// Precision is the digits of a Decimal.
	Precision int `json:"precision,omitempty"`
	// Scale is the places of a Decimal, or those of a Timestamp's second: 3, 6 or 9.
	Scale int `json:"scale,omitempty"`
	// UTC marks a Timestamp that is an instant, not a reading of some wall clock.
	UTC bool `json:"utc,omitempty"`
}

func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case Timestamp:
		return "timestamp(" + strconv.Itoa(t.Scale) + ")"
	default:
		return string(t.Kind)
	}
}

// CellSize returns the bytes of each value, or 0 if they vary.
func (t Type) CellSize() int {
	switch t.Kind {
	case Boolean:
		return 1
	case Long, Double, Date, Timestamp:
		return 8
	case Decimal:
		if t.Precision > MaxShortPrecision {
			return 16
		}
		return 8
	default:
		return 0
	}
}

// A Field is one column of the output.
type Field struct {
	Name string `json:"name"`
	Type
	// Required marks a field that is never NULL.
	Required bool `json:"required,omitempty"`
}

// A Schema lists the fields of a row.
type Schema []Field

// ErrMalformed says that staged bytes are not rows of their schema.
var ErrMalformed = errors.New("the staged rows do not fit their schema")

// CutCell returns the first cell of staged and the rest, which both borrow from it. The cell is nil for NULL.
func CutCell(staged []byte) (cell, rest []byte, err error) {
	var size uint64
	var n int
	if len(staged) > 0 && staged[0] < 0x80 { // most cells are short, and this runs for each
		size, n = uint64(staged[0]), 1
	} else {
		size, n = binary.Uvarint(staged)
	}
	if n <= 0 || size > uint64(len(staged)-n)+1 {
		return nil, nil, ErrMalformed
	}
	if size == 0 {
		return nil, staged[n:], nil
	}
	end := n + int(size) - 1
	return staged[n:end:end], staged[end:], nil
}

func appendNull(dst []byte) []byte { return append(dst, 0) }

func appendCell[T string | []byte](dst []byte, data T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))+1), data...)
}

func appendWord(dst []byte, word uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, 8+1), word)
}

// openCell starts a cell whose size is not yet known. The caller appends its data, and calls closeCell with the
// length that dst had before.
func openCell(dst []byte) []byte { return append(dst, 0) }

func closeCell(dst []byte, start int) []byte {
	size := len(dst) - start - 1
	if size+1 < 0x80 {
		dst[start] = byte(size + 1)
		return dst
	}
	var prefix [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(prefix[:], uint64(size)+1)
	dst = append(dst, prefix[1:n]...)
	copy(dst[start+n:], dst[start+1:start+1+size])
	copy(dst[start:], prefix[:n])
	return dst
}
