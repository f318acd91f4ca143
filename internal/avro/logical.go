package avro

import (
	"fmt"
	"math"
	"time"
)

// logicalBase is the type that each logical type stands on. A decimal and a UUID may also be a fixed.
var logicalBase = map[Logical]Kind{
	Decimal: Bytes, BigDecimal: Bytes, UUID: String, Duration: Fixed,
	Date: Int, TimeMillis: Int, TimeMicros: Long,
	TimestampMillis: Long, TimestampMicros: Long, TimestampNanos: Long,
	LocalTimestampMillis: Long, LocalTimestampMicros: Long, LocalTimestampNanos: Long,
}

const (
	uuidBytes     = 16
	durationBytes = 12
)

// setLogical adopts a logical type, or says why Avro ignores it. An unknown
// one is no flaw: other programs may know it.
func (s *Schema) setLogical(logical Logical, v jsonValue) (flaw string) {
	base, known := logicalBase[logical]
	switch {
	case !known:
		return ""
	case s.Kind != base && (s.Kind != Fixed || logical != Decimal && logical != UUID):
		return fmt.Sprintf("it stands on %s, not on %s", base, s.Kind)
	case logical == UUID && s.Kind == Fixed && s.Size != uuidBytes:
		return fmt.Sprintf("it needs a size of %d", uuidBytes)
	case logical == Duration && s.Size != durationBytes:
		return fmt.Sprintf("it needs a size of %d", durationBytes)
	case logical == Decimal:
		precision, ok := v.get("precision").integer(32)
		if !ok || precision <= 0 {
			return `it needs a "precision" that is a positive number`
		}
		scale, ok := v.get("scale").integer(32)
		if !ok && v.get("scale") != nil || scale < 0 || scale > precision {
			return `its "scale" must be a number from 0 to the precision`
		}
		if most := math.Floor(math.Log10(2) * float64(8*s.Size-1)); s.Kind == Fixed && float64(precision) > most {
			return fmt.Sprintf("%d bytes cannot hold %d digits", s.Size, precision)
		}
		s.Precision, s.Scale = int(precision), int(scale)
	}
	s.Logical = logical
	return ""
}

// Unit is what a date, a time of day or a timestamp counts. It is 0 for the other logical types.
func (l Logical) Unit() time.Duration {
	switch l {
	case Date:
		return 24 * time.Hour
	case TimeMillis, TimestampMillis, LocalTimestampMillis:
		return time.Millisecond
	case TimeMicros, TimestampMicros, LocalTimestampMicros:
		return time.Microsecond
	case TimestampNanos, LocalTimestampNanos:
		return time.Nanosecond
	default:
		return 0
	}
}

// IsInstant reports whether the type is a timestamp in UTC.
func (l Logical) IsInstant() bool {
	return l == TimestampMillis || l == TimestampMicros || l == TimestampNanos
}

// IsLocalTimestamp reports whether the type is a timestamp without a time zone.
func (l Logical) IsLocalTimestamp() bool {
	return l == LocalTimestampMillis || l == LocalTimestampMicros || l == LocalTimestampNanos
}

// IsTimeOfDay reports whether the type counts from midnight.
func (l Logical) IsTimeOfDay() bool { return l == TimeMillis || l == TimeMicros }
