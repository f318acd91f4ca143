package statetables

import (
	"encoding/hex"
	"fmt"
	"strings"

	"countersign/internal/avro"
	"countersign/ontology"
)

// The columns that a job adds to an event. No Avro field and no field of an object can have a hyphen.
const (
	kafkaPartition = "kafka-partition"
	kafkaOffset    = "kafka-offset"
	arrivedAt      = "arrived-at"
	eventTime      = "event-time"
	eventID        = "event-id"
	eventSource    = "event-source"
)

// positionDigits pads an array position, which is an INT, so that it sorts as text.
const positionDigits = 10

// feedExpressions writes what one feed reads from its event, which a query calls e.
type feedExpressions struct {
	input *ontology.Input
	feed  *ontology.Feed
	// inRegister says that e is a register's row. That has real timestamps, and columns that may be wider than their fields.
	inRegister bool
}

// raw reads a path as the reader declares it, but for a register's timestamps.
func (x feedExpressions) raw(path *ontology.Path) string {
	expression := "e"
	if path.InEach {
		expression = x.raw(x.feed.Each) + "[u.`position`]"
	}
	for _, step := range path.Steps {
		expression += "." + identifier(step.Field.Name)
	}
	if x.inRegister && path.Type.Kind != "" && path.Type.Kind != ontology.Timestamp {
		return cast(expression, sqlType(path.Type))
	}
	return expression
}

// micros reads a timestamp as microseconds since 1970.
func (x feedExpressions) micros(path *ontology.Path) string {
	switch raw := x.raw(path); {
	case x.inRegister:
		return fmt.Sprintf("(UNIX_TIMESTAMP(DATE_FORMAT(%[1]s, 'yyyy-MM-dd HH:mm:ss')) * 1000000 + CAST(DATE_FORMAT(%[1]s, 'SSSSSS') AS BIGINT))", raw)
	case path.Schema.Logical == avro.TimestampMillis:
		return raw + " * 1000"
	case path.Schema.Logical == avro.TimestampNanos:
		return thousands(raw)
	default:
		return raw
	}
}

// belowThousand and thousands divide by 1000 rounding down, where SQL would round times before 1970 up.
func belowThousand(n string) string { return fmt.Sprintf("MOD(MOD(%s, 1000) + 1000, 1000)", n) }

func thousands(n string) string { return fmt.Sprintf("(%s - %s) / 1000", n, belowThousand(n)) }

// instant goes through text for microseconds, since TO_TIMESTAMP_LTZ takes nothing finer than milliseconds.
func (x feedExpressions) instant(path *ontology.Path) string {
	if x.inRegister {
		return x.raw(path)
	}
	if path.Schema.Logical == avro.TimestampMillis {
		return fmt.Sprintf("TO_TIMESTAMP_LTZ(%s, 3)", x.raw(path))
	}
	micros := x.micros(path)
	return fmt.Sprintf("CAST(TO_TIMESTAMP_LTZ(%s, 3) AS STRING) || %s", thousands(micros), padded(belowThousand(micros), 3))
}

func padded(number string, digits int) string {
	return fmt.Sprintf("LPAD(%s, %d, '0')", cast(number, "STRING"), digits)
}

func (x feedExpressions) value(f *ontology.Field, source ontology.Source) string {
	stored := storedType(f.Type, f.Rule)
	if source.Path == nil {
		return constant(stored, source.Constant)
	}
	expression := x.raw(source.Path)
	switch {
	case f.Type.Kind == ontology.Timestamp:
		expression = cast(x.instant(source.Path), sqlType(stored))
	case source.Path.Type != stored || source.Path.Schema.Kind == avro.Fixed:
		expression = cast(expression, sqlType(stored))
	}
	if source.Negate {
		return "-" + expression
	}
	return expression
}

// constant always casts, since a bare text literal is a CHAR, which a union would pad.
func constant(t ontology.Type, v ontology.Value) string {
	switch {
	case v == nil:
		return cast("NULL", sqlType(t))
	case t.Kind == ontology.Bytes:
		return cast("x'"+hex.EncodeToString([]byte(v.(string)))+"'", sqlType(t))
	case t.Kind == ontology.Timestamp:
		return cast(literal(strings.NewReplacer("T", " ", "Z", "").Replace(t.Text(v))), sqlType(t))
	case t.Kind == ontology.Int || t.Kind == ontology.Long || t.Kind == ontology.Boolean:
		return cast(t.Text(v), sqlType(t))
	default:
		return cast(literal(t.Text(v)), sqlType(t))
	}
}

// is tests for one value, which may be null.
func is(expression string, t ontology.Type, v ontology.Value) string {
	if v == nil {
		return expression + " IS NULL"
	}
	return expression + " = " + constant(t, v)
}

func (x feedExpressions) condition() string {
	path := x.feed.When.Path
	expression, t := x.raw(path), path.Type
	switch {
	case t.Kind == ontology.Timestamp:
		expression, t = x.micros(path), ontology.Type{Kind: ontology.Long}
	case path.Schema.Kind == avro.Fixed:
		expression = cast(expression, sqlType(t))
	}
	return joinMapped(x.feed.When.Values, func(v ontology.Value) string { return is(expression, t, v) }, " OR ")
}

// id writes an event id as the text that ontology.Simulate compares.
func (x feedExpressions) id() string {
	id := x.raw(x.input.ID)
	if x.input.ID.Type.Kind == ontology.String {
		return id
	}
	shifted := cast(id, "BIGINT") + " + 9223372036854775807"
	return fmt.Sprintf("CASE WHEN %s < 0 THEN '-' || %s ELSE %s END", id, padded("("+shifted+") + 1", ontology.IDDigits), padded(id, ontology.IDDigits))
}

// source orders the contributions of events with the same time and id. A space sorts before any letter of a name.
func (x feedExpressions) source() string {
	name := x.input.Event.Name
	if x.feed.Name != "" {
		name += " " + x.feed.Name
	}
	if x.feed.Each == nil {
		return cast(literal(name), "STRING")
	}
	return cast(literal(name+" ")+" || "+padded("u.`position`", positionDigits), "STRING")
}

// from joins an event with the positions of its array. Elements are read by
// position, since UNNEST would spread a record over columns and skip a null one.
func (x feedExpressions) from(events string) string {
	from := events + " AS e"
	if x.feed.Each != nil {
		letters := fmt.Sprintf("SPLIT(REPEAT('x', CARDINALITY(%s)), '')", x.raw(x.feed.Each))
		from += fmt.Sprintf("\nCROSS JOIN UNNEST(%s) WITH ORDINALITY AS u(`letter`, `position`)", letters)
	}
	if x.feed.When != nil {
		from += "\nWHERE " + x.condition()
	}
	return from
}
