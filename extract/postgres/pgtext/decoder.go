// Package pgtext turns the text that PostgreSQL prints into typed values.
//
// The stream and COPY print values alike, so one decoder serves both and they
// cannot disagree. The connection must have DateStyle=ISO, IntervalStyle=postgres,
// extra_float_digits=3 and bytea_output=hex. Decoding takes no memory once the
// buffers have grown, except for a decimal of more than 38 digits.
//
// Errors never hold the value, which may be private.
package pgtext

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"trailgate/dirdat/change"
)

// A Format says how to read the text of one column.
type Format struct {
	Kind change.Kind
	// Element and Delimiter are set for an Array. The fields below then describe its elements.
	Element   change.Kind
	Delimiter byte
	// Money marks a Decimal that is printed as an amount with MoneyScale places.
	Money      bool
	MoneyScale int32
	// AnyBytes says that the server does not promise UTF-8. Text that is not is kept as Bytes.
	AnyBytes bool
}

// A Decoder holds working space for one goroutine. The zero Decoder is ready to use.
type Decoder struct {
	field, element []byte
	elements       change.Row
}

var errSyntax = errors.New("unexpected text")

// Append appends the value that text spells. It keeps neither argument.
func (d *Decoder) Append(row change.Row, f *Format, text []byte) (change.Row, error) {
	var ok bool
	if f.Kind == change.Array {
		row, ok = d.appendArray(row, f, text)
	} else {
		row, ok = appendScalar(row, f.Kind, f, text)
	}
	if !ok {
		return nil, fmt.Errorf("%w for a value of kind %v", errSyntax, f.Kind)
	}
	return row, nil
}

// Reuse empties a buffer, and lets go of one that a huge value has left behind.
func Reuse[Buffer ~[]byte](b Buffer) Buffer {
	if cap(b) > 1<<20 && len(b) < cap(b)/4 {
		return nil
	}
	return b[:0]
}

func appendScalar(row change.Row, kind change.Kind, f *Format, text []byte) (change.Row, bool) {
	switch kind {
	case change.Text, change.JSON:
		if f.AnyBytes && !utf8.Valid(text) {
			kind = change.Bytes
		}
		return row.AppendData(kind, text), true
	case change.Int:
		n, err := strconv.ParseInt(string(text), 10, 64)
		return row.AppendInt(n), err == nil
	case change.Uint:
		n, err := strconv.ParseUint(string(text), 10, 64)
		return row.AppendUint(n), err == nil
	case change.Bool:
		return row.AppendBool(string(text) == "t"), string(text) == "t" || string(text) == "f"
	case change.Float32:
		n, err := strconv.ParseFloat(string(text), 32)
		return row.AppendFloat32(float32(n)), err == nil
	case change.Float64:
		n, err := strconv.ParseFloat(string(text), 64)
		return row.AppendFloat64(n), err == nil
	case change.Decimal:
		if f.Money {
			return appendMoney(row, text, f.MoneyScale)
		}
		return appendNumeric(row, text)
	case change.Bytes:
		digits, ok := bytes.CutPrefix(text, []byte(`\x`))
		row, err := hex.AppendDecode(row.AppendHeader(change.Bytes, len(digits)/2), digits)
		return row, ok && err == nil
	case change.UUID:
		return appendUUID(row, text)
	default:
		return appendTemporal(row, kind, text)
	}
}

func appendNumeric(row change.Row, text []byte) (change.Row, bool) {
	switch string(text) {
	case "NaN", "Infinity", "-Infinity":
		return row.AppendData(change.Special, text), true
	}
	row, err := row.AppendDecimalText(text)
	return row, err == nil
}

// appendMoney goes by the digits alone, since each locale has its own symbols and
// separators. They all mark a debt with a minus sign or with parentheses.
func appendMoney(row change.Row, text []byte, scale int32) (change.Row, bool) {
	var amount uint64
	digits := 0
	for _, c := range text {
		if isDigit(c) {
			amount, digits = amount*10+uint64(c-'0'), digits+1
		}
	}
	limit := uint64(math.MaxInt64)
	negative := bytes.ContainsAny(text, "-(\u2212")
	if negative {
		limit++
	}
	if digits == 0 || digits > 19 || amount > limit {
		return row, false
	}
	if negative {
		amount = -amount
	}
	var unscaled [8]byte
	binary.BigEndian.PutUint64(unscaled[:], amount)
	return row.AppendDecimal(change.Number{Scale: scale, Unscaled: unscaled[:]}), true
}

func appendUUID(row change.Row, text []byte) (change.Row, bool) {
	if len(text) != 36 {
		return row, false
	}
	row = row.AppendHeader(change.UUID, 16)
	for _, size := range [...]int{8, 4, 4, 4, 12} {
		var err error
		if row, err = hex.AppendDecode(row, text[:size]); err != nil || len(text) > size && text[size] != '-' {
			return row, false
		}
		text = text[min(size+1, len(text)):]
	}
	return row, true
}

func isDigit(c byte) bool { return c-'0' <= 9 }
