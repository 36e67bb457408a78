package expr_test

import (
	"fmt"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"trailgate/internal/testkit"
)

func rational(text string) *big.Rat {
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		panic(text + " is no number")
	}
	return r
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	record := sample()
	numbers := rapid.OneOf(
		rapid.StringMatching(`-?[0-9]{1,4}(\.[0-9]{1,4})?`), rapid.StringMatching(`-?[0-9]{1,25}(\.[0-9]{1,20})?`),
		rapid.StringMatching(`-?922337203685477580[6-9]`), rapid.SampledFrom([]string{"0", "1", "-1", "10", "1000"}),
	)
	rapid.Check(t, func(t *rapid.T) {
		x, y := numbers.Draw(t, "x"), numbers.Draw(t, "y")
		a, b := rational(x), rational(y)
		result := func(operator string) *big.Rat {
			value, _ := evaluate(record, testkit.Must(compile(record.Table, fmt.Sprint(x, operator, y))))
			return rational(value)
		}
		exact := map[string]*big.Rat{
			" + ": new(big.Rat).Add(a, b), " - ": new(big.Rat).Sub(a, b), " * ": new(big.Rat).Mul(a, b), " > ": big.NewRat(int64(max(a.Cmp(b), 0)), 1),
		}
		if b.Sign() != 0 {
			quotient := new(big.Rat).Quo(a, b)
			whole := new(big.Rat).SetInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))
			exact[` \ `] = new(big.Rat).Sub(a, whole.Mul(whole, b))
			miss := new(big.Rat).Sub(result(" / "), quotient)
			if miss.Abs(miss).Cmp(quotient.Abs(quotient).Mul(quotient, rational("5e-38"))) > 0 {
				t.Fatalf("%s / %s is off by %v", x, y, miss)
			}
		}
		for operator, want := range exact {
			if got := result(operator); got.Cmp(want) != 0 {
				t.Fatalf("%s%s%s: got %v, want %v", x, operator, y, got, want)
			}
		}
	})
}
