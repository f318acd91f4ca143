package declared

import (
	"regexp"
	"strconv"
	"time"

	"countersign/internal/avro"
)

// A timestamp is kept to the microsecond, but two that differ only in finer digits identify two events.

// The patterns whose group is those digits of a text, without zeros at their end.
const (
	finerFraction = `[.,][0-9]{6}([0-9]*[1-9])`
	finerNanos    = `(?:^|[0-9])([1-9]00|[0-9][1-9]0|[0-9]{2}[1-9])\s*$`
)

var finerSyntax = map[string]*regexp.Regexp{finerFraction: regexp.MustCompile(finerFraction), finerNanos: regexp.MustCompile(finerNanos)}

// CountsNanos reports whether a value, which has the declared type t or else the zero Type, is a whole number of nanoseconds.
func CountsNanos(t Type, s *avro.Schema) bool {
	return s.Kind == avro.Long && (t.Unit() == time.Nanosecond || s.Logical.Unit() == time.Nanosecond)
}

// FinerPattern finds the digits below a microsecond in a timestamp's text. It is "" where there are none to find.
func FinerPattern(t Type, s *avro.Schema) string {
	switch {
	case s.Kind != avro.String:
	case t.Kind == TimestampISO, t.Kind == TimestampSeconds:
		return finerFraction
	case t.Kind == TimestampNanos:
		return finerNanos
	}
	return ""
}

// Finer gives a point and the digits below a microsecond of a decoded timestamp, or "" if they are all zeros.
func Finer(t Type, s *avro.Schema, decoded any) string {
	if n, isWhole := decoded.(int64); isWhole && CountsNanos(t, s) && n%1000 != 0 {
		return "." + strconv.FormatInt(1000+(n%1000+1000)%1000, 10)[1:]
	}
	text, _ := decoded.(string)
	if syntax := finerSyntax[FinerPattern(t, s)]; syntax != nil {
		if match := syntax.FindStringSubmatch(text); match != nil {
			return "." + match[1]
		}
	}
	return ""
}
