package declared

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"countersign/internal/avro"
)

// DecimalPattern is the text of a decimal, as its group.
const DecimalPattern = `^\s*([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?)\s*$`

// FloatTolerance is how far, as a share of itself, a double may be from the decimal that it stands for.
// Arithmetic in binary leaves that much: 0.1 + 0.2 is not quite 0.3.
const FloatTolerance = 1e-15

// maxScale bounds the zeros that a short record can ask for. It is PostgreSQL's limit.
const maxScale = 16383

var decimalTextSyntax = regexp.MustCompile(DecimalPattern)

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// Number is a decimal: its digits, and how many of them stand after the point.
type Number struct {
	Digits *big.Int
	Scale  int
}

// Rat is the number's value.
func (n Number) Rat() *big.Rat { return new(big.Rat).SetFrac(n.Digits, powerOfTen(n.Scale)) }

// String writes all the digits, and no exponent.
func (n Number) String() string { return n.Rat().FloatString(n.Scale) }

// DecimalFromDigits reads digits times ten to the power of minus scale. The result has the type's scale, if it has one.
func (t Type) DecimalFromDigits(digits *big.Int, scale int) (Number, error) {
	if scale > maxScale || scale < -maxScale || digits.BitLen() > 8*avro.MaxDecimalBytes {
		return Number{}, fmt.Errorf("the decimal is past the limit of %d bytes and a scale of %d", avro.MaxDecimalBytes, maxScale)
	}
	n := Number{Digits: digits, Scale: scale}
	if scale < 0 {
		n = Number{Digits: new(big.Int).Mul(digits, powerOfTen(-scale))}
	}
	if t.Precision == 0 {
		return n, nil
	}
	scaled := Number{Digits: n.Digits, Scale: t.Scale}
	if n.Scale != t.Scale {
		var rest *big.Int
		scaled.Digits, rest = new(big.Int).QuoRem(new(big.Int).Mul(n.Digits, powerOfTen(t.Scale)), powerOfTen(n.Scale), new(big.Int))
		if rest.Sign() != 0 {
			return Number{}, t.tooFine(n.String())
		}
	}
	// Three bits are less than a digit, so most numbers need no comparing.
	if scaled.Digits.BitLen() > 3*t.Precision && scaled.Digits.CmpAbs(powerOfTen(t.Precision)) >= 0 {
		return Number{}, fmt.Errorf("%.60s does not fit %s, which has %d digits before the point", n, t, t.Precision-t.Scale)
	}
	return scaled, nil
}

func (t Type) tooFine(text string) error {
	return fmt.Errorf("%.60s does not fit %s, which has %d digits after the point", text, t, t.Scale)
}

// DecimalFromText is DecimalFromDigits for a string.
func (t Type) DecimalFromText(text string) (Number, error) {
	const longest = 1000
	if len(text) > longest {
		return Number{}, t.unreadable(text)
	}
	if n, plain := plainDecimal(text); plain {
		return t.DecimalFromDigits(n.Digits, n.Scale)
	}
	if match := infinitySyntax.FindStringSubmatch(text); match != nil && t.Precision > 0 {
		return t.largest(isNegative(match[1])), nil
	}
	match := decimalTextSyntax.FindStringSubmatch(text)
	if match == nil {
		return Number{}, t.unreadable(text)
	}
	mantissa, exponentText, _ := strings.Cut(strings.ToLower(match[1]), "e")
	exponent, _ := strconv.Atoi(exponentText) // One that is left out is 0.
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, _ := new(big.Int).SetString(whole+fraction, 10)
	return t.DecimalFromDigits(digits, len(fraction)-exponent)
}

// DecimalFromFloat is DecimalFromDigits for a floating-point number of 32 or 64 bits.
func (t Type) DecimalFromFloat(f float64, bits int) (Number, error) {
	text := strconv.FormatFloat(f, 'e', -1, bits)
	if math.IsInf(f, 0) {
		return t.DecimalFromText(text + "inity")
	}
	shortest, err := Type{Kind: Decimal}.DecimalFromText(text)
	if err != nil || t.Precision == 0 {
		return shortest, err
	}
	rounded := shortest.Rat().FloatString(t.Scale)
	back, _ := strconv.ParseFloat(rounded, bits)
	if math.Abs(back-f) > math.Abs(f)*FloatTolerance {
		return Number{}, t.tooFine(shortest.String())
	}
	return t.DecimalFromText(rounded)
}

// largest is what an infinity becomes.
func (t Type) largest(negative bool) Number {
	digits := new(big.Int).Sub(powerOfTen(t.Precision), big.NewInt(1))
	if negative {
		digits.Neg(digits)
	}
	return Number{Digits: digits, Scale: t.Scale}
}

// Read gives a decoded value, of an Avro type that t accepts, its meaning: a Number
// for a decimal, and otherwise an int64 as FromInt gives it. Null stays nil.
func (t Type) Read(s *avro.Schema, decoded any) (any, error) {
	if decoded == nil {
		return nil, nil
	}
	if t.Kind == Decimal {
		return t.readDecimal(s, decoded)
	}
	switch v := decoded.(type) {
	case int32:
		return t.FromInt(int64(v))
	case int64:
		return t.FromInt(v)
	case float32:
		return t.FromFloat(float64(v))
	case float64:
		return t.FromFloat(v)
	default:
		return t.FromText(v.(string))
	}
}

func (t Type) readDecimal(s *avro.Schema, decoded any) (Number, error) {
	switch v := decoded.(type) {
	case int32:
		return t.DecimalFromDigits(big.NewInt(int64(v)), 0)
	case int64:
		return t.DecimalFromDigits(big.NewInt(v), 0)
	case float32:
		return t.DecimalFromFloat(float64(v), 32)
	case float64:
		return t.DecimalFromFloat(v, 64)
	case []byte:
		scale, _ := ScaleOf(s)
		return t.DecimalFromDigits(avro.Unscaled(v), scale)
	case map[string]any:
		return t.DecimalFromDigits(avro.Unscaled(v["value"].([]byte)), int(v["scale"].(int32)))
	default:
		return t.DecimalFromText(v.(string))
	}
}
