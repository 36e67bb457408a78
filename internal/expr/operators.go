package expr

import (
	"strings"

	"trailgate/dirdat/change"
	syntax "trailgate/params/expr"
)

func (c *compiler) operator(n *syntax.Node) term {
	args := c.terms(n.Args)
	switch n.Text {
	case "AND", "OR":
		return logical(args, n.Text == "OR")
	case "+":
		return arithmetic(args, number.plus, sumResult(args), false)
	case "-":
		return arithmetic(args, number.minus, sumResult(args), false)
	case "*":
		product := combined(args[0].result, args[1].result, func(w1, s1, w2, s2 int32) (int32, int32) { return w1 + w2, s1 + s2 })
		return arithmetic(args, number.times, product, false)
	case "/":
		return arithmetic(args, number.over, quotientResult(args[0].result, n.Args[1]), true)
	case `\`:
		rest := combined(args[0].result, args[1].result, func(w1, s1, w2, s2 int32) (int32, int32) { return min(w1, w2), max(s1, s2) })
		return arithmetic(args, number.remainder, rest, true)
	}
	return comparison(args, n.Text)
}

func sumResult(args []term) Result {
	return combined(args[0].result, args[1].result, func(w1, s1, w2, s2 int32) (int32, int32) { return max(w1, w2) + 1, max(s1, s2) })
}

// quotientResult is bounded only for a power of ten, which moves the point.
func quotientResult(dividend Result, divisor *syntax.Node) Result {
	whole, scale, bounded := dividend.digits()
	if !bounded || divisor.Kind != syntax.Number || strings.TrimRight(divisor.Text, "0") != "1" {
		return ResultOf(decimalType)
	}
	places := int32(len(divisor.Text) - 1)
	return numberResult(whole-places, scale+places)
}

func arithmetic(args []term, operate func(a, b number) number, result Result, divides bool) term {
	return strict(args, result, func(f *Frame, v []change.Value) change.Value {
		a, okA := f.number(v[0])
		b, okB := f.number(v[1])
		switch {
		case !okA || !okB:
			return notANumber
		case divides && b.isZero():
			return dividedByZero
		}
		return f.result(operate(a, b))
	}, (*Frame).same)
}

func comparison(args []term, operator string) term {
	csn := args[0].mayBeCSN || args[1].mayBeCSN
	if operator == "=" || operator == "<>" {
		wanted := operator == "="
		return strict(args, truthResult, func(f *Frame, v []change.Value) change.Value {
			return truth(f.equal(v[0], v[1], csn) == wanted)
		}, (*Frame).same)
	}
	holds := [3]bool{strings.Contains(operator, "<"), strings.Contains(operator, "="), strings.Contains(operator, ">")}
	return strict(args, truthResult, func(f *Frame, v []change.Value) change.Value {
		order, ok := f.order(v[0], v[1], csn)
		if !ok {
			return unordered
		}
		return truth(holds[order+1])
	}, (*Frame).same)
}

// Test reads v as a condition. If it is neither true nor false, state is not present and says why.
func (f *Frame) Test(v change.Value) (holds bool, state change.Value) {
	if !Present(v) {
		return false, v
	}
	n, ok := f.number(v)
	if !ok {
		return false, notACondition
	}
	return !n.isZero(), v
}

var notACondition = invalid("a value that is used as a condition is no number; compare it with something")

// logical lets either side decide alone, as SQL does, so that a OR b keeps the same rows as b OR a.
func logical(args []term, decisive bool) term {
	left, right := args[0].eval, args[1].eval
	return term{result: truthResult, partial: anyPartial(args), eval: func(f *Frame) change.Value {
		holds, first := f.Test(left(f))
		if Present(first) && holds == decisive {
			return truth(decisive)
		}
		holds, second := f.Test(right(f))
		if Present(second) && (holds == decisive || Present(first)) {
			return truth(holds)
		}
		return worse(first, second)
	}}
}

func (c *compiler) stateTest(n *syntax.Node) term {
	arg, negated := c.term(n.Args[0]), n.Negated
	if n.Text != "@NULL" {
		wantsAbsent := (n.Text == "@ABSENT") != negated
		return term{result: truthResult, eval: func(f *Frame) change.Value { return truth((arg.eval(f).Kind == change.Absent) == wantsAbsent) }}
	}
	return term{result: truthResult, partial: negated && arg.partial, eval: func(f *Frame) change.Value {
		v := arg.eval(f)
		if v.Kind == Invalid || negated && v.Kind == change.Absent {
			return v
		}
		return truth((v.Kind == change.Null) != negated)
	}}
}
