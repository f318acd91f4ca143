package declared

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"countersign/internal/avro"
)

// Kind is a declared type without its precision and scale.
type Kind string

// The kinds that a document can write.
const (
	TimestampSeconds Kind = "timestamp-seconds"
	TimestampMillis  Kind = "timestamp-millis"
	TimestampMicros  Kind = "timestamp-micros"
	TimestampNanos   Kind = "timestamp-nanos"
	TimestampISO     Kind = "timestamp-iso"
	Date             Kind = "date"
	Decimal          Kind = "decimal"
	// AsWritten keeps the schema's own type where an envelope would supply another.
	AsWritten Kind = "as-written"
)

// The times of day, which only an envelope supplies.
const (
	TimeMillis Kind = "time-millis"
	TimeMicros Kind = "time-micros"
	TimeNanos  Kind = "time-nanos"
	TimeISO    Kind = "time-iso"
)

var writtenKinds = []string{
	string(TimestampSeconds), string(TimestampMillis), string(TimestampMicros), string(TimestampNanos),
	string(TimestampISO), string(Date), string(AsWritten),
}

var units = map[Kind]time.Duration{
	TimestampSeconds: time.Second, TimestampMillis: time.Millisecond, TimestampMicros: time.Microsecond, TimestampNanos: time.Nanosecond,
	TimeMillis: time.Millisecond, TimeMicros: time.Microsecond, TimeNanos: time.Nanosecond,
}

const maxPrecision = 38

// Type is what a value means. The zero Type declares nothing.
type Type struct {
	Kind Kind
	// Precision is 0 for a decimal of any size, which only an envelope supplies.
	Precision, Scale int
}

var decimalSyntax = regexp.MustCompile(`^decimal\((\d{1,4}),(\d{1,4})\)$`)

// ParseType reads a type as a document spells it.
func ParseType(text string) (Type, bool) {
	if slices.Contains(writtenKinds, text) {
		return Type{Kind: Kind(text)}, true
	}
	match := decimalSyntax.FindStringSubmatch(text)
	if match == nil {
		return Type{}, false
	}
	precision, _ := strconv.Atoi(match[1])
	scale, _ := strconv.Atoi(match[2])
	if precision < 1 || precision > maxPrecision || scale > precision {
		return Type{}, false
	}
	return Type{Kind: Decimal, Precision: precision, Scale: scale}, true
}

// TypeNamed is the inverse of String, for a type that was stored.
func TypeNamed(text string) Type {
	if t, ok := ParseType(text); ok {
		return t
	}
	return Type{Kind: Kind(text)}
}

func (t Type) String() string {
	if t.Kind == Decimal && t.Precision > 0 {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return string(t.Kind)
}

// IsTimestamp reports whether values of the type are instants.
func (t Type) IsTimestamp() bool {
	return t.Kind == TimestampISO || units[t.Kind] != 0 && !t.IsTimeOfDay()
}

// IsTimeOfDay reports whether values of the type count from midnight.
func (t Type) IsTimeOfDay() bool {
	return t.Kind == TimeMillis || t.Kind == TimeMicros || t.Kind == TimeNanos || t.Kind == TimeISO
}

// Unit is what the number of a timestamp or a time of day counts, and 0 for any other type.
func (t Type) Unit() time.Duration { return units[t.Kind] }

// Schema is the Avro type that says the same. For a decimal of any size that is its text.
func (t Type) Schema() *avro.Schema {
	switch {
	case t.IsTimestamp():
		return &avro.Schema{Kind: avro.Long, Logical: avro.TimestampMicros}
	case t.IsTimeOfDay():
		return &avro.Schema{Kind: avro.Long, Logical: avro.TimeMicros}
	case t.Kind == Date:
		return &avro.Schema{Kind: avro.Int, Logical: avro.Date}
	case t.Precision > 0:
		return &avro.Schema{Kind: avro.Bytes, Logical: avro.Decimal, Precision: t.Precision, Scale: t.Scale}
	}
	return &avro.Schema{Kind: avro.String}
}

// Accepts reports whether values of an Avro type, without its null branch, can be read as this type.
func (t Type) Accepts(s *avro.Schema) bool {
	text := s.Kind == avro.String && s.Logical == ""
	switch {
	case t.Kind == TimestampISO, t.Kind == TimeISO:
		return text
	case t.Unit() != 0:
		// A local timestamp in the same unit is thereby said to be in UTC.
		sameUnit := s.Logical.Unit() == t.Unit() && s.Logical.IsTimeOfDay() == t.IsTimeOfDay()
		return text || isNumber(s) && (s.Logical == "" || sameUnit)
	case t.Kind == Date:
		return text || (s.Kind == avro.Int || s.Kind == avro.Long) && (s.Logical == "" || s.Logical == avro.Date)
	case t.Kind == Decimal:
		_, unscaled := ScaleOf(s)
		return text || isNumber(s) && s.Logical == "" || unscaled || IsVariableDecimal(s)
	}
	return false
}

func isNumber(s *avro.Schema) bool {
	return s.Kind == avro.Int || s.Kind == avro.Long || s.Kind == avro.Float || s.Kind == avro.Double
}

const connectDecimal = "org.apache.kafka.connect.data.Decimal"

// connectTypes has the names that change how a value is read. The others, such as those of
// UUIDs, JSON, enums, years, intervals and geometries, are what their Avro type says.
var connectTypes = map[string]Kind{
	"io.debezium.time.Date":                   Date,
	"io.debezium.time.IsoDate":                Date,
	"io.debezium.time.Time":                   TimeMillis,
	"io.debezium.time.MicroTime":              TimeMicros,
	"io.debezium.time.NanoTime":               TimeNanos,
	"io.debezium.time.IsoTime":                TimeISO,
	"io.debezium.time.ZonedTime":              TimeISO,
	"io.debezium.time.Timestamp":              TimestampMillis,
	"io.debezium.time.MicroTimestamp":         TimestampMicros,
	"io.debezium.time.NanoTimestamp":          TimestampNanos,
	"io.debezium.time.IsoTimestamp":           TimestampISO,
	"io.debezium.time.ZonedTimestamp":         TimestampISO,
	"org.apache.kafka.connect.data.Date":      Date,
	"org.apache.kafka.connect.data.Time":      TimeMillis,
	"org.apache.kafka.connect.data.Timestamp": TimestampMillis,
}

// ConnectName is the `connect.name` that Kafka Connect's converters give a type, or "".
func ConnectName(s *avro.Schema) (name string) {
	_ = json.Unmarshal([]byte(s.Property("connect.name")), &name) // What is no string is no name.
	return name
}

// ConnectType is what a type's `connect.name` means, or the zero Type.
func ConnectType(s *avro.Schema) Type {
	name := ConnectName(s)
	switch {
	case IsVariableDecimal(s):
		return Type{Kind: Decimal}
	case name != connectDecimal:
		return Type{Kind: connectTypes[name]}
	}
	scale, precision := connectParameter(s, "scale"), connectParameter(s, "connect.decimal.precision")
	if s.Logical == avro.Decimal {
		scale, precision = s.Scale, s.Precision
	}
	// Without a precision of the column's own, converters write 64.
	if precision < 1 || precision > maxPrecision || scale < 0 || scale > precision {
		return Type{Kind: Decimal}
	}
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

func connectParameter(s *avro.Schema, key string) int {
	var parameters map[string]string
	_ = json.Unmarshal([]byte(s.Property("connect.parameters")), &parameters) // A missing one is 0.
	n, _ := strconv.ParseInt(parameters[key], 10, 16)
	return int(n)
}

// ScaleOf reports whether a type's bytes are the digits of a decimal, and how many stand after the point.
func ScaleOf(s *avro.Schema) (scale int, unscaled bool) {
	if s.Logical == avro.Decimal {
		return s.Scale, true
	}
	return connectParameter(s, "scale"), s.Kind == avro.Bytes && ConnectName(s) == connectDecimal
}

// IsVariableDecimal reports whether a type is Debezium's record of a `scale` and the digits as `value`, in that order.
func IsVariableDecimal(s *avro.Schema) bool {
	return s.Kind == avro.Record && s.ShortName() == "VariableScaleDecimal" && len(s.Fields) == 2 &&
		s.Fields[0].Name == "scale" && s.Fields[0].Type.Kind == avro.Int &&
		s.Fields[1].Name == "value" && s.Fields[1].Type.Kind == avro.Bytes
}
