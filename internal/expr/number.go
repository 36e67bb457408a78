package expr

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"trailgate/dirdat/change"
)

var (
	notANumber    = invalid("a value that is used as a number is none")
	dividedByZero = invalid("a number is divided by zero")
	outOfRange    = invalid("a number is out of range")
)

// A number is an exact decimal: its digits times ten to the power of -scale. The digits are in small unless they
// need big, so that everyday arithmetic takes no memory.
type number struct {
	small int64
	big   *big.Int
	scale int32
}

func fromBig(digits *big.Int, scale int32) number {
	if digits.IsInt64() {
		return number{small: digits.Int64(), scale: scale}
	}
	return number{big: digits, scale: scale}
}

// digits returns a number that the caller must not change.
func (n number) digits() *big.Int {
	if n.big != nil {
		return n.big
	}
	return big.NewInt(n.small)
}

func (n number) isZero() bool { return n.big == nil && n.small == 0 }

// number reads a present value. A float is the decimal that its shortest text spells.
func (f *Frame) number(v change.Value) (number, bool) {
	switch v.Kind {
	case change.Int:
		return number{small: v.Int()}, true
	case change.Bool:
		return number{small: truth(v.Bool()).Int()}, true
	case change.Decimal:
		d := v.Decimal()
		if small, ok := d.Int64(); ok {
			return number{small: small, scale: d.Scale}, true
		}
		return fromBig(d.Big(), d.Scale), true
	case change.Text, change.JSON:
		return parseNumber(v.Data)
	case change.Uint, change.Float32, change.Float64:
		return parseNumber(f.text(v).Data)
	default:
		return number{}, false
	}
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// wholeNumber reads up to 18 digits, and nothing else.
func wholeNumber(text []byte) (n int64, ok bool) {
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	return n, len(text) > 0 && len(text) <= smallDigits
}

const (
	smallDigits     = 18
	largestExponent = 1000
)

func parseNumber(text []byte) (n number, ok bool) {
	text, negative := cutSign(bytes.Trim(text, " "))
	if e := bytes.IndexAny(text, "eE"); e >= 0 {
		digits, lower := cutSign(text[e+1:])
		exponent, ok := wholeNumber(digits)
		if !ok || exponent > largestExponent {
			return n, false
		}
		if text, n.scale = text[:e], -int32(exponent); lower {
			n.scale = -n.scale
		}
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	count := len(whole) + len(fraction)
	if count == 0 || count > change.MaxScale {
		return n, false
	}
	for i, c := range text {
		if i == len(whole) {
			continue
		}
		if c-'0' > 9 {
			return n, false
		}
		n.small = n.small*10 + int64(c-'0')
	}
	if n.scale += int32(len(fraction)); count > smallDigits {
		digits, _ := new(big.Int).SetString(string(whole)+string(fraction), 10)
		n = fromBig(digits, n.scale)
	}
	if negative {
		n = n.negated()
	}
	return n, true
}

// result encodes n as an integer if it is a small one.
func (f *Frame) result(n number) change.Value {
	if n = n.rescaled(0); n.big == nil && n.scale == 0 {
		return f.integer(n.small)
	}
	return f.decimal(n)
}

func (f *Frame) decimal(n number) change.Value {
	var word [8]byte
	unscaled := binary.BigEndian.AppendUint64(word[:0], uint64(n.small))
	if n.big != nil {
		size := n.big.BitLen()/8 + 1
		modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*size))
		unscaled = modulus.Mod(n.big, modulus).FillBytes(make([]byte, size))
	}
	return f.encoded(f.arena.AppendDecimal(change.Number{Scale: n.scale, Unscaled: unscaled}))
}

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// rescaled returns the same number with at least that many places.
func (n number) rescaled(scale int32) number {
	for n.scale < scale && n.big == nil && n.small < math.MaxInt64/10 && n.small > math.MinInt64/10 {
		n.small, n.scale = n.small*10, n.scale+1
	}
	if n.scale >= scale {
		return n
	}
	return fromBig(new(big.Int).Mul(n.digits(), powerOfTen(int(scale-n.scale))), scale)
}

// trimmed returns the same number without zeros at the end of its fraction.
func (n number) trimmed() number {
	for n.big != nil && n.scale > 0 {
		shorter, digit := new(big.Int).QuoRem(n.big, big.NewInt(10), new(big.Int))
		if digit.Sign() != 0 {
			return n
		}
		n = fromBig(shorter, n.scale-1)
	}
	for n.big == nil && n.scale > 0 && n.small%10 == 0 {
		n.small, n.scale = n.small/10, n.scale-1
	}
	return n
}

func aligned(a, b number) (_, _ number, small bool) {
	a, b = a.rescaled(b.scale), b.rescaled(a.scale)
	return a, b, a.big == nil && b.big == nil
}

func (n number) compare(m number) int {
	a, b, small := aligned(n, m)
	if small {
		return cmp.Compare(a.small, b.small)
	}
	return a.digits().Cmp(b.digits())
}

func (n number) negated() number {
	if n.big == nil && n.small != math.MinInt64 {
		return number{small: -n.small, scale: n.scale}
	}
	return fromBig(new(big.Int).Neg(n.digits()), n.scale)
}

func (n number) plus(m number) number {
	a, b, small := aligned(n, m)
	if sum := a.small + b.small; small && (sum > a.small) == (b.small > 0) {
		return number{small: sum, scale: a.scale}
	}
	return fromBig(new(big.Int).Add(a.digits(), b.digits()), a.scale)
}

func (n number) minus(m number) number { return n.plus(m.negated()) }

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

func (n number) times(m number) number {
	if high, low := bits.Mul64(magnitude(n.small), magnitude(m.small)); n.big == nil && m.big == nil && high == 0 && low <= math.MaxInt64 {
		return number{small: n.small * m.small, scale: n.scale + m.scale}
	}
	return fromBig(new(big.Int).Mul(n.digits(), m.digits()), n.scale+m.scale)
}

// remainder has the sign of n. m is not zero.
func (n number) remainder(m number) number {
	a, b, small := aligned(n, m)
	if small {
		return number{small: a.small % b.small, scale: a.scale}
	}
	return fromBig(new(big.Int).Rem(a.digits(), b.digits()), a.scale)
}

// quotientDigits is where a quotient that goes on is rounded, half away from zero.
const quotientDigits = 38

// over divides by m, which is not zero.
func (n number) over(m number) number {
	for a := n; a.big == nil && m.big == nil && magnitude(a.small) < math.MaxInt64/10; a = a.rescaled(a.scale + 1) {
		if a.small%m.small == 0 {
			return number{small: a.small / m.small, scale: a.scale - m.scale}.trimmed()
		}
	}
	a, b := new(big.Int).Abs(n.digits()), new(big.Int).Abs(m.digits())
	above, below := a.String(), b.String()
	// A dividend with more digits than that keeps them all.
	shift := max(quotientDigits, len(above)) + len(below) - len(above)
	if above+string(bytes.Repeat([]byte("0"), len(below))) >= below {
		shift--
	}
	quotient, rest := a.QuoRem(a.Mul(a, powerOfTen(shift)), b, new(big.Int))
	if rest.Lsh(rest, 1).Cmp(b) >= 0 {
		quotient.Add(quotient, big.NewInt(1))
	}
	if n.digits().Sign() != m.digits().Sign() {
		quotient.Neg(quotient)
	}
	return fromBig(quotient, n.scale-m.scale+int32(shift)).trimmed()
}

func appendPadded(dst []byte, n int64, width int) []byte {
	var buf [20]byte
	digits := strconv.AppendInt(buf[:0], n, 10)
	return append(appendRepeated(dst, '0', width-len(digits)), digits...)
}

func appendRepeated(dst []byte, c byte, count int) []byte {
	for range count {
		dst = append(dst, c)
	}
	return dst
}
