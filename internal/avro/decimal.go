package avro

import (
	"math/big"
	"strconv"
	"strings"
)

// maxDecimalDigits is what MaxDecimalBytes can always hold.
const maxDecimalDigits = 2 * MaxDecimalBytes

// Unscaled reads the value of a decimal, a big-endian number in two's complement.
func Unscaled(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

// twosComplement writes n in at least size bytes.
func twosComplement(n *big.Int, size int) []byte {
	magnitude := n
	if n.Sign() < 0 {
		magnitude = new(big.Int).Not(n)
	}
	b := magnitude.FillBytes(make([]byte, max(size, magnitude.BitLen()/8+1)))
	if n.Sign() < 0 {
		for i := range b {
			b[i] = ^b[i]
		}
	}
	return b
}

// splitDecimal reads text as digits times ten to the power of minus scale.
func splitDecimal(text string) (digits string, negative bool, scale int, err *Error) {
	number := strings.TrimSpace(text)
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		exponent, err := strconv.ParseInt(number[i+1:], 10, 16)
		if err != nil {
			return "", false, 0, notDecimal(text)
		}
		number, scale = number[:i], -int(exponent)
	}
	if number, negative = strings.CutPrefix(number, "-"); !negative {
		number = strings.TrimPrefix(number, "+")
	}
	whole, fraction, _ := strings.Cut(number, ".")
	digits = whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return "", false, 0, notDecimal(text)
	}
	return strings.TrimLeft(digits, "0"), negative, scale + len(fraction), nil
}

func notDecimal(text string) *Error {
	err := errorf("%q is not a decimal number", excerpt(text))
	err.Fix = "Write it like 1234.50, with a point and without separators of thousands."
	return err
}

// parseDecimal gives the unscaled value at a scale, if that loses nothing.
func parseDecimal(text string, scale int) (*big.Int, *Error) {
	digits, negative, given, err := splitDecimal(text)
	if err != nil {
		return nil, err
	}
	if digits == "" {
		return new(big.Int), nil
	}
	length := len(digits) + scale - given
	switch {
	case length > maxDecimalDigits:
		return nil, errorf("%s has more digits than the limit of %d", excerpt(text), maxDecimalDigits)
	case length >= len(digits):
		digits += strings.Repeat("0", length-len(digits))
	case length < len(strings.TrimRight(digits, "0")):
		err := errorf("%s has more than %d digits after the point", excerpt(text), scale)
		err.Fix = "Round it before sending it."
		return nil, err
	}
	n, _ := new(big.Int).SetString(digits[:length], 10)
	if negative {
		n.Neg(n)
	}
	return n, nil
}

func encodeDecimal(s *Schema, text string) ([]byte, *Error) {
	scale := s.Scale
	if s.Logical == BigDecimal {
		_, _, scale, _ = splitDecimal(text) // parseDecimal reports the same fault.
	}
	n, err := parseDecimal(text, scale)
	switch {
	case err != nil:
		return nil, err
	case s.Logical == BigDecimal:
		var e encoder
		e.text(string(twosComplement(n, 0)))
		e.count(scale)
		return e.out, nil
	case s.Size > MaxDecimalBytes:
		return nil, decimalTooLong()
	// Three bits are less than a digit, so most numbers need no counting.
	case n.BitLen() > 3*s.Precision && len(strings.TrimPrefix(n.String(), "-")) > s.Precision:
		return nil, errorf("%s does not fit %s, which has %d digits before the point", excerpt(text), s, s.Precision-s.Scale)
	}
	return twosComplement(n, s.Size), nil
}

func decimalTooLong() *Error {
	return errorf("the decimal exceeds the limit of %d bytes", MaxDecimalBytes)
}

// decimalText spells the value of a decimal or a big-decimal.
func decimalText(s *Schema, b []byte) (string, *Error) {
	if len(b) > MaxDecimalBytes {
		return "", decimalTooLong()
	}
	scale := s.Scale
	if s.Logical == BigDecimal {
		c := Cursor{data: b}
		b, scale = c.ReadBytes(), int(c.ReadInt())
		if c.end() != nil {
			return "", errorf("the bytes are not a big-decimal")
		}
	}
	n := Unscaled(b)
	if scale < 0 || scale > maxDecimalDigits {
		return n.String() + "e" + strconv.Itoa(-scale), nil
	}
	digits, negative := strings.CutPrefix(n.String(), "-")
	if scale > 0 {
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	if negative {
		digits = "-" + digits
	}
	return digits, nil
}
