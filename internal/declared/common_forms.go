package declared

import (
	"math/big"
	"time"
)

// Nearly all times and decimals are written in one plain form each. Reading those without a regular
// expression is many times faster. Whatever is not in that form is left to the general code.

// plainTimestamp reads RFC 3339, such as 2026-10-19T14:30:00.5+02:00.
func plainTimestamp(text string) (micros int64, plain bool) {
	if len(text) < len("2006-01-02T15:04:05Z") || text[13] != ':' {
		return 0, false
	}
	// Go also takes an hour of one digit, and offsets up to 24:60.
	if zone := text[len(text)-5:]; zone[4] != 'Z' && (zone[:2] > "23" || zone[3] > '5') {
		return 0, false
	}
	at, err := time.Parse(time.RFC3339Nano, text)
	micros = at.UnixMicro()
	return micros, err == nil && micros >= FirstMicros && micros <= LastMicros
}

// plainDecimal reads a few digits, perhaps with a minus and a point.
func plainDecimal(text string) (_ Number, plain bool) {
	const mostDigits = 18
	var digits, sign int64 = 0, 1
	count, beforePoint := 0, -1
	for i := range len(text) {
		switch c := text[i]; {
		case c >= '0' && c <= '9' && count < mostDigits:
			digits = 10*digits + int64(c-'0')
			count++
		case c == '-' && i == 0:
			sign = -1
		case c == '.' && beforePoint < 0:
			beforePoint = count
		default:
			return Number{}, false
		}
	}
	if beforePoint < 0 {
		beforePoint = count
	}
	return Number{Digits: big.NewInt(sign * digits), Scale: count - beforePoint}, count > 0
}
