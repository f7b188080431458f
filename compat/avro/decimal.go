package avro

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"

	twmb "github.com/twmb/avro"

	"github.com/schemalog/schemalog/compat/jsontree"
)

// A decimal is spelled as a number only while JSON readers take one that long.
const (
	maxDecimalScale = jsontree.MaxNumberLength - 10
	maxDecimalBytes = maxDecimalScale * 2 / 5
)

var numeral = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// isQuotedDecimal reports whether a string gives a decimal as a number. In a union, a branch that keeps the string goes first.
func isQuotedDecimal(n *node, value *jsontree.Node) bool {
	return n.logical.is(amount) && value.Kind == jsontree.String && numeral.MatchString(value.Text)
}

func spelledAsNumber(bytes []byte, l *logical) bool {
	return l.is(amount) && l.scale <= maxDecimalScale && len(bytes) <= maxDecimalBytes
}

// decimalText spells the bytes of a decimal as a number.
func decimalText(bytes []byte, l *logical) (string, bool) {
	if !spelledAsNumber(bytes, l) {
		return "", false
	}
	if len(bytes) == 0 {
		bytes = []byte{0}
	}
	return twmb.RatFromBytes(bytes, l.scale).FloatString(l.scale), true
}

// decimalBytes encodes a JSON number, unless the decimal type n would lose a digit of it.
func decimalBytes(number string, n *node) ([]byte, bool) {
	if len(number) > jsontree.MaxNumberLength {
		return nil, false
	}
	if _, exponent, found := strings.Cut(strings.ToLower(number), "e"); found {
		if power, err := strconv.Atoi(exponent); err != nil || max(power, -power) > maxDecimalScale {
			return nil, false
		}
	}
	value, ok := new(big.Rat).SetString(number)
	if !ok || n.logical.scale > maxDecimalScale || n.size > maxDecimalBytes {
		return nil, false
	}
	shift := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n.logical.scale)), nil)
	value.Mul(value, new(big.Rat).SetInt(shift))
	if !value.IsInt() || len(strings.TrimPrefix(value.Num().String(), "-")) > n.logical.precision {
		return nil, false
	}
	return twosComplement(value.Num(), n.size), true
}

// twosComplement encodes i in size bytes, or for a size of 0 in as few as hold it.
func twosComplement(i *big.Int, size int) []byte {
	magnitude := i
	if i.Sign() < 0 {
		magnitude = new(big.Int).Not(i)
	}
	bytes := magnitude.FillBytes(make([]byte, max(size, magnitude.BitLen()/8+1)))
	if i.Sign() < 0 {
		for at := range bytes {
			bytes[at] = ^bytes[at]
		}
	}
	return bytes
}
