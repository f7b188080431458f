package jsonschema

import (
	"math/big"
	"slices"
)

// numberTries is how far from its start a search goes, besides excluded values.
const numberTries = 12

// A numberRange holds the tightest bounds, nil where there is none, and the divisors.
type numberRange struct {
	low, high *limit
	divisors  []decimal
	// places is the most decimal places in any of them.
	places int64
}

func (f *frame) numberRange() (r numberRange) {
	for l := range f.allLimits() {
		r.places = max(r.places, -l.value.exponent)
		switch upper := keywords[l.keyword].upper; {
		case l.keyword == kwMultipleOf:
			r.divisors = append(r.divisors, l.value)
		case upper && (r.high == nil || !l.followsFrom(*r.high)):
			r.high = &l
		case !upper && (r.low == nil || !l.followsFrom(*r.low)):
			r.low = &l
		}
	}
	for _, d := range f.indivisible {
		r.places = max(r.places, -d.exponent)
	}
	return r
}

func (s *search) buildNumber(f frame) *value {
	r := f.numberRange()
	if r.low != nil && r.high != nil && (!r.low.admits(r.high.value) || !r.high.admits(r.low.value)) {
		return nil
	}
	if f.kind == integerType {
		r.divisors = append(r.divisors, decimal{digits: "1"})
	}
	if len(r.divisors) == 0 {
		// Round fractions first, then ones finer than anything that the schemas name.
		finest := min(r.places+2, maxValueExponent)
		units := []decimal{{digits: "5", exponent: -1}, {digits: "1", exponent: 1 - finest}, {digits: "1", exponent: -finest}}
		return firstOf(units, func(_ int, unit decimal) *value { return s.multipleWithin(f, r, unit) })
	}
	unit := r.divisors[0].clamped()
	for _, divisor := range r.divisors {
		if divisor.sign() == 0 || !s.spend(unit.cost()+divisor.cost()) {
			return nil
		}
		// The least common multiple of a and b is a times the denominator of a/b.
		a := unit.rat()
		factor := new(big.Rat).SetInt(new(big.Rat).Quo(a, divisor.rat()).Denom())
		unit = decimalOf(a.Abs(a.Mul(a, factor)))
	}
	return s.multipleWithin(f, r, unit)
}

// multipleWithin tries the multiples of unit in the range, outward from the one nearest to 1.
func (s *search) multipleWithin(f frame, r numberRange, unit decimal) *value {
	if f.kind == fractionType && unit.isInteger() || slices.ContainsFunc(f.indivisible, unit.isMultipleOf) {
		return nil
	}
	start := decimal{digits: "1"}
	for _, bound := range []*limit{r.low, r.high} {
		if bound != nil && !bound.admits(start) {
			start = bound.value
		}
	}
	size := unit.rat()
	ratio := new(big.Rat).Quo(start.rat(), size)
	below := new(big.Int).Div(ratio.Num(), ratio.Denom())
	for _, direction := range []int64{1, -1} {
		for i := range int64(numberTries + f.countExcluded()) {
			if !s.spend(start.cost() + unit.cost()) {
				return nil
			}
			multiple := new(big.Rat).SetInt(new(big.Int).Add(below, big.NewInt(direction*i)))
			d := decimalOf(multiple.Mul(multiple, size))
			tooLow, tooHigh := r.low != nil && !r.low.admits(d), r.high != nil && !r.high.admits(d)
			if tooHigh && direction > 0 || tooLow && direction < 0 {
				break
			}
			v := numberValue(d)
			if !tooLow && !tooHigh && v.kind == f.kind && !v.extreme && !f.excludes(v) && !slices.ContainsFunc(f.indivisible, d.isMultipleOf) {
				return v
			}
		}
	}
	return nil
}
