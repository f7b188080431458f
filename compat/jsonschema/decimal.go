package jsonschema

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
)

const (
	// maxValueExponent bounds the numbers in examples and payloads, which
	// validators expand digit by digit.
	maxValueExponent = 1000
	// maxBoundExponent is far enough past maxValueExponent that no such number
	// can tell a bound from one clamped to it.
	maxBoundExponent = 4 * maxValueExponent
)

// A decimal is exactly digits × 10^exponent. The digits have no zero at either
// end, and zero has none.
type decimal struct {
	negative bool
	digits   string
	exponent int64
}

// splitNumber takes a JSON number apart, keeping trailing zeros. An exponent
// beyond 32 bits is not ok, and is clamped.
func splitNumber(text string) (d decimal, ok bool) {
	text, d.negative = strings.CutPrefix(text, "-")
	ok = true
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		var err error
		d.exponent, err = strconv.ParseInt(text[e+1:], 10, 32)
		text, ok = text[:e], err == nil
	}
	whole, fraction, _ := strings.Cut(text, ".")
	d.digits = strings.TrimLeft(whole+fraction, "0")
	d.exponent -= int64(len(fraction))
	d.negative = d.negative && d.digits != ""
	return d, ok
}

func parseDecimal(text string) decimal {
	d, _ := splitNumber(text)
	digits := strings.TrimRight(d.digits, "0")
	if digits == "" {
		return decimal{}
	}
	return decimal{d.negative, digits, d.exponent + int64(len(d.digits)-len(digits))}
}

// storedSpelling spells a JSON number as Java's BigDecimal does.
func storedSpelling(text string) (string, bool) {
	if text != "-0" && !strings.ContainsAny(text, ".eE") {
		return text, true
	}
	d, ok := splitNumber(text)
	return d.spell(), ok && d.exponent >= -math.MaxInt32 && d.magnitude() <= math.MaxInt32
}

func (d decimal) spell() string {
	sign, digits := "", cmp.Or(d.digits, "0")
	if d.negative {
		sign = "-"
	}
	point := int64(len(digits)) + d.exponent
	switch {
	case d.exponent == 0:
		return sign + digits
	case d.exponent < 0 && point > 0:
		return sign + digits[:point] + "." + digits[point:]
	case d.exponent < 0 && point >= -5:
		return sign + "0." + strings.Repeat("0", int(-point)) + digits
	}
	if len(digits) > 1 {
		digits = digits[:1] + "." + digits[1:]
	}
	if point > 0 {
		return sign + digits + "E+" + strconv.FormatInt(point-1, 10)
	}
	return sign + digits + "E" + strconv.FormatInt(point-1, 10)
}

// String gives equal numbers one spelling. An integer of ordinary size is
// written out, since draft 4 takes no other for an integer.
func (d decimal) String() string {
	if d.exponent > 0 && d.exponent <= 40 {
		d.digits, d.exponent = d.digits+strings.Repeat("0", int(d.exponent)), 0
	}
	return d.spell()
}

func (d decimal) magnitude() int64 { return int64(len(d.digits)) + d.exponent }

func (d decimal) isInteger() bool { return d.exponent >= 0 }

// ordinary reports whether the number may be used as a value.
func (d decimal) ordinary() bool {
	return d.exponent >= -maxValueExponent && d.magnitude() <= maxValueExponent
}

func (d decimal) sign() int {
	switch {
	case d.digits == "":
		return 0
	case d.negative:
		return -1
	}
	return 1
}

func (d decimal) compare(other decimal) int {
	if d.sign() != other.sign() {
		return cmp.Compare(d.sign(), other.sign())
	}
	return d.sign() * cmp.Or(cmp.Compare(d.magnitude(), other.magnitude()), strings.Compare(d.digits, other.digits))
}

// clamped returns a number that is cheap to expand and, to every ordinary
// value, the same as d.
func (d decimal) clamped() decimal {
	d.exponent = min(max(d.exponent, -maxBoundExponent), maxBoundExponent)
	return d
}

// rat returns the clamped number as a fraction.
func (d decimal) rat() *big.Rat {
	r, _ := new(big.Rat).SetString(d.clamped().spell())
	return r
}

// cost is the number of steps charged for arithmetic on d.
func (d decimal) cost() int {
	exponent := d.clamped().exponent
	return 4 + (len(d.digits)+int(max(exponent, -exponent)))/8
}

// decimalOf converts a fraction whose denominator divides a power of ten.
func decimalOf(r *big.Rat) decimal {
	places, _ := r.FloatPrec()
	return parseDecimal(r.FloatString(places))
}

// isMultipleOf is false for a divisor of zero.
func (d decimal) isMultipleOf(divisor decimal) bool {
	if divisor.sign() == 0 {
		return false
	}
	// Only the distance between the exponents matters, which survives clamping.
	d.exponent, divisor.exponent = d.exponent-divisor.exponent, 0
	return new(big.Rat).Quo(d.rat(), divisor.rat()).IsInt()
}
