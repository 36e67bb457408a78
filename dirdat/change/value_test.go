package change_test

import (
	"math"
	"math/big"
	"testing"
	"time"

	"pgregory.net/rapid"

	"trailgate/dirdat/change"
	"trailgate/internal/testkit"
)

func only(row change.Row) change.Value {
	values := make([]change.Value, 1)
	testkit.Check(row.Split(values))
	return values[0]
}

func TestTextOfEachKind(t *testing.T) {
	var r change.Row
	ides := time.Date(-43, 3, 15, 12, 0, 0, 0, time.UTC).Unix()
	grid := r.AppendText("").AppendText(`a"\`).AppendText("null").AppendNull()
	for want, row := range map[string]change.Row{
		"(absent)":                             r.AppendAbsent(),
		"NULL":                                 r.AppendNull(),
		"":                                     r.AppendText(""),
		"false":                                r.AppendBool(false),
		"-9223372036854775808":                 r.AppendInt(math.MinInt64),
		"18446744073709551615":                 r.AppendUint(math.MaxUint64),
		"0.1":                                  r.AppendFloat32(0.1),
		"-0":                                   r.AppendFloat64(math.Copysign(0, -1)),
		"5e-324":                               r.AppendFloat64(math.SmallestNonzeroFloat64),
		"-Infinity":                            r.AppendFloat64(math.Inf(-1)),
		"NaN":                                  r.AppendFloat64(math.NaN()),
		"1200":                                 r.AppendDecimal(change.Number{Scale: -2, Unscaled: []byte{0, 0, 12}}),
		`\x00ff`:                               r.AppendData(change.Bytes, []byte{0, 255}),
		"1969-12-31":                           r.AppendDate(-1),
		"0001-12-31 BC":                        r.AppendDate(-719163),
		"-838:59:59.01":                        r.AppendTime(-(838*3600+3599)*1e9 - 1e7),
		"24:00:00-00:00:30":                    r.AppendTimeTZ(24*3600e9, -30),
		"1969-12-31 23:59:59.000000001":        r.AppendTimestamp(-1, 1),
		"0044-03-15 17:30:00+05:30 BC":         r.AppendTimestampTZ(ides, 0, 19800),
		"PT0S":                                 r.AppendInterval(change.Span{}),
		"P-1Y-2M3DT-0.5S":                      r.AppendInterval(change.Span{Months: -14, Days: 3, Nanos: -5e8}),
		"PT25H1M":                              r.AppendInterval(change.Span{Seconds: 25*3600 + 60}),
		"30313233-3435-3637-3839-616263646566": r.AppendData(change.UUID, []byte("0123456789abcdef")),
		"{}":                                   r.AppendArray(nil, nil),
		`[0:1][1:2]={{"","a\"\\"},{"null",NULL}}`: r.AppendArray([]change.Dimension{{Lower: 0, Length: 2}, {Lower: 1, Length: 2}}, grid),
	} {
		testkit.Equal(t, want, only(row).String())
	}
}

func TestNumbersComeBackExactly(t *testing.T) {
	texts := rapid.StringMatching(`-?(0|[1-9][0-9]{0,45})(\.[0-9]{1,45})?`)
	for seed := range 3000 {
		text := texts.Example(seed)
		want, _ := new(big.Rat).SetString(text)
		if want.Sign() == 0 && text[0] == '-' {
			continue
		}
		n := only(testkit.Must(change.Row{}.AppendDecimalText([]byte(text)))).Decimal()
		testkit.Equal(t, text, string(n.AppendText(nil)))
		if got := new(big.Rat).SetFrac(n.Big(), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n.Scale)), nil)); got.Cmp(want) != 0 {
			t.Fatalf("%s has the value %v", text, got)
		}
		integer := rapid.Int64().Example(seed)
		testkit.Equal(t, integer, only(change.Row{}.AppendInt(integer)).Int())
	}
	for _, text := range []string{"", "-", ".", "1.2.3", "1e5", " 1", "NaN"} {
		if _, err := (change.Row{}).AppendDecimalText([]byte(text)); err == nil {
			t.Errorf("%q passed for a decimal", text)
		}
	}
}

func TestSplitRefusesARowOfAnotherWidth(t *testing.T) {
	row := change.Row{}.AppendInt(1).AppendNull()
	testkit.ErrorHas(t, row.Split(make([]change.Value, 1)), "more than the 1 columns")
	testkit.ErrorHas(t, row.Split(make([]change.Value, 3)), "column 3 of 3")
}

func TestValuesAllocateNothing(t *testing.T) {
	row, text, values := make(change.Row, 0, 256), make([]byte, 0, 256), make([]change.Value, 3)
	digits := []byte("-1234567890123456789012345678.1234567890")
	testkit.Equal(t, 0, testing.AllocsPerRun(100, func() {
		testkit.Check(testkit.Must(row.AppendInt(7).AppendTimestampTZ(1, 2, 0).AppendDecimalText(digits)).Split(values))
		for _, v := range values {
			v.AppendText(text)
		}
	}))
}

// Whatever Cut accepts must decode, and encode as it was.
func FuzzRow(f *testing.F) {
	f.Add([]byte(change.Row{}.AppendInt(1).AppendTimestampTZ(1, 2, 3).AppendInterval(change.Span{Days: 1}).
		AppendArray([]change.Dimension{{Lower: 1, Length: 1}}, change.Row{}.AppendDecimal(change.Number{Scale: 2, Unscaled: []byte{9}}))))
	f.Fuzz(func(t *testing.T, data []byte) {
		for v, rest, err := change.Row(data).Cut(); err == nil; v, rest, err = rest.Cut() {
			testkit.Equal(t, v.String(), only(change.Row{}.Append(v)).String())
		}
	})
}

func TestCSNsCompareInLogOrder(t *testing.T) {
	rising := []string{"0", "9", "0/A", "11", "0/ff", "0/FFFFFFFF", "1/0", "18446744073709551615"}
	for i := 1; i < len(rising); i++ {
		if order, ok := change.CompareCSN([]byte(rising[i-1]), []byte(rising[i])); order != -1 || !ok {
			t.Errorf("%s is not before %s", rising[i-1], rising[i])
		}
	}
	for _, text := range []string{"", "/", "1/", "A", "-1", "1.5", "0/G", "0/@", "0/:", "1/2/3", "0/100000000", "18446744073709551616"} {
		if change.ValidCSN([]byte(text)) {
			t.Errorf("%q passed for a CSN", text)
		}
	}
}
