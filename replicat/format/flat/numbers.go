package flat

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"trailgate/dirdat/change"
)

func isNumber(kind change.Kind) bool { return kind >= change.Int && kind <= change.Float64 }

func (e *Encoder) appendLong(dst []byte, _ *column, v change.Value) ([]byte, error) {
	if v.Kind == change.Int {
		return appendWord(dst, uint64(v.Int())), nil
	}
	n, err := e.unscaled(v, 0)
	if err != nil {
		return nil, err
	}
	high, low := n.twosComplement()
	if n.high != 0 || int64(high) != int64(low)>>63 {
		return nil, errRange
	}
	return appendWord(dst, low), nil
}

func (e *Encoder) appendDecimal(dst []byte, c *column, v change.Value) ([]byte, error) {
	n, err := e.unscaled(v, c.Scale)
	if err != nil {
		return nil, err
	}
	if limit := powersOfTen[c.Precision]; n.high > limit.high || n.high == limit.high && n.low >= limit.low {
		return nil, errRange
	}
	high, low := n.twosComplement()
	if c.Precision <= MaxShortPrecision {
		return appendWord(dst, low), nil
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(dst, 16+1), high), low), nil
}

func (e *Encoder) appendDouble(dst []byte, _ *column, v change.Value) ([]byte, error) {
	var f float64
	var err error
	switch v.Kind {
	case change.Float64:
		f = v.Float64()
	case change.Float32:
		f = float64(v.Float32())
	default:
		f, err = e.nearestDouble(v)
	}
	return appendWord(dst, math.Float64bits(f)), err
}

// nearestDouble returns the double whose shortest text is the exact number v, if there is one.
func (e *Encoder) nearestDouble(v change.Value) (float64, error) {
	n, err := e.number(v)
	if err != nil {
		return 0, err
	}
	// Both operands are exact, so the one division rounds correctly.
	const exactPowers, fewDigits = 22, 1e15
	if small, ok := n.Int64(); ok && small > -fewDigits && small < fewDigits && n.Scale >= 0 && n.Scale <= exactPowers {
		return float64(small) / math.Pow10(int(n.Scale)), nil
	}
	e.digits = n.AppendText(e.digits[:0])
	if n.Scale > 0 {
		e.digits = bytes.TrimSuffix(bytes.TrimRight(e.digits, "0"), []byte("."))
	}
	size := len(e.digits)
	f, err := strconv.ParseFloat(string(e.digits), 64)
	if e.digits = strconv.AppendFloat(e.digits, f, 'f', -1, 64); err != nil || !bytes.Equal(e.digits[:size], e.digits[size:]) {
		return 0, errRounded
	}
	return f, nil
}

// number returns a value of any numeric kind as a decimal, which may borrow from e. A float becomes its shortest text.
func (e *Encoder) number(v change.Value) (change.Number, error) {
	switch v.Kind {
	case change.Decimal:
		return v.Decimal(), nil
	case change.Int:
		return change.Number{Unscaled: v.Data}, nil
	case change.Uint:
		e.digits = strconv.AppendUint(e.digits[:0], v.Uint(), 10)
	case change.Float32:
		e.digits = strconv.AppendFloat(e.digits[:0], float64(v.Float32()), 'f', -1, 32)
	case change.Float64:
		e.digits = strconv.AppendFloat(e.digits[:0], v.Float64(), 'f', -1, 64)
	default:
		return change.Number{}, errKind
	}
	var err error
	if e.scratch, err = e.scratch[:0].AppendDecimalText(e.digits); err != nil {
		return change.Number{}, errRange // NaN or an infinity
	}
	v, _, err = e.scratch.Cut()
	return v.Decimal(), err
}

// unscaled returns v times ten to the power of scale, if that is a whole number.
func (e *Encoder) unscaled(v change.Value, scale int) (wide, error) {
	n, err := e.number(v)
	if err != nil {
		return wide{}, err
	}
	shift := scale - int(n.Scale)
	high, low, ok := n.Int128()
	if !ok {
		return shiftHuge(n.Big(), shift)
	}
	w := wide{high: uint64(high), low: low, negative: high < 0}
	w.high, w.low = w.twosComplement()
	for ; shift > 0 && !w.isZero(); shift-- {
		if w, ok = w.timesTen(); !ok {
			return wide{}, errRange
		}
	}
	for ; shift < 0 && !w.isZero(); shift++ {
		var rest uint64
		w.high, rest = bits.Div64(0, w.high, 10)
		if w.low, rest = bits.Div64(rest, w.low, 10); rest != 0 {
			return wide{}, errPlaces
		}
	}
	return w, nil
}

// shiftHuge takes a number beyond 128 bits, which fits only if it sheds enough zeros.
func shiftHuge(z *big.Int, shift int) (wide, error) {
	if shift >= 0 {
		return wide{}, errRange
	}
	var rest big.Int
	if z.QuoRem(z, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(-shift)), nil), &rest); rest.Sign() != 0 {
		return wide{}, errPlaces
	}
	if z.BitLen() > 128 {
		return wide{}, errRange
	}
	b := z.FillBytes(make([]byte, 16))
	return wide{high: binary.BigEndian.Uint64(b), low: binary.BigEndian.Uint64(b[8:]), negative: z.Sign() < 0}, nil
}

// A wide is a whole number as a sign and 128 bits of magnitude.
type wide struct {
	high, low uint64
	negative  bool
}

var powersOfTen = func() (powers [MaxPrecision + 1]wide) {
	powers[0].low = 1
	for i := range MaxPrecision {
		powers[i+1], _ = powers[i].timesTen()
	}
	return powers
}()

func (w wide) isZero() bool { return w.high|w.low == 0 }

func (w wide) timesTen() (_ wide, fits bool) {
	carry, low := bits.Mul64(w.low, 10)
	over, high := bits.Mul64(w.high, 10)
	high, carry = bits.Add64(high, carry, 0)
	return wide{high: high, low: low, negative: w.negative}, over|carry == 0
}

func (w wide) twosComplement() (high, low uint64) {
	if !w.negative {
		return w.high, w.low
	}
	low, borrow := bits.Sub64(0, w.low, 0)
	return -w.high - borrow, low
}
