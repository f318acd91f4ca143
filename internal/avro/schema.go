// Package avro is Countersign's model of Avro: schemas parsed by the rules of
// Avro's Java implementation, and values that are encoded, decoded and resolved
// within fixed limits, since both come from people and programs that we do not trust.
//
// A Schema is a graph. Every use of a named type points at the same node, so a
// recursive schema is a cycle, and a walk that does not remember the records
// it is inside will not end. Schemas are never changed after parsing.
package avro

// Kind is an Avro type, spelled as in a schema.
type Kind string

// The Avro types. An "error" is parsed as a Record.
const (
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Int     Kind = "int"
	Long    Kind = "long"
	Float   Kind = "float"
	Double  Kind = "double"
	Bytes   Kind = "bytes"
	String  Kind = "string"
	Record  Kind = "record"
	Enum    Kind = "enum"
	Array   Kind = "array"
	Map     Kind = "map"
	Union   Kind = "union"
	Fixed   Kind = "fixed"
)

// Logical is a logical type that Avro knows and that is valid on its base type.
type Logical string

// The logical types.
const (
	Decimal              Logical = "decimal"
	BigDecimal           Logical = "big-decimal"
	UUID                 Logical = "uuid"
	Date                 Logical = "date"
	TimeMillis           Logical = "time-millis"
	TimeMicros           Logical = "time-micros"
	TimestampMillis      Logical = "timestamp-millis"
	TimestampMicros      Logical = "timestamp-micros"
	TimestampNanos       Logical = "timestamp-nanos"
	LocalTimestampMillis Logical = "local-timestamp-millis"
	LocalTimestampMicros Logical = "local-timestamp-micros"
	LocalTimestampNanos  Logical = "local-timestamp-nanos"
	Duration             Logical = "duration"
)

// Schema is one type.
type Schema struct {
	Kind Kind
	// Name and Aliases are full names. Only a record, an enum and a fixed have them.
	Name    string
	Aliases []string
	Doc     string

	Fields      []*Field  // of a record
	Symbols     []string  // of an enum
	EnumDefault string    // of an enum; empty if it has none
	Size        int       // of a fixed
	Element     *Schema   // the items of an array, or the values of a map
	Branches    []*Schema // of a union

	// Logical is empty when the schema names none, or one that Avro ignores.
	Logical          Logical
	Precision, Scale int // of a decimal
}

// Field is one field of a record.
type Field struct {
	Name       string
	Aliases    []string
	Doc        string
	Type       *Schema
	HasDefault bool
}

// Branch is the value of a union: which branch it took, and what that holds.
//
// The other values are nil, bool, int32, int64, float32, float64, []byte (bytes
// and fixed), string (string and enum), []any, and map[string]any (record and
// map). A logical type's value is that of its base type.
type Branch struct {
	Index int
	Value any
}

// Optional unwraps a union of null and one other type. Any other schema is
// returned as it is. Nullable says whether the schema admits null.
func (s *Schema) Optional() (inner *Schema, nullable bool) {
	if s.Kind != Union {
		return s, s.Kind == Null
	}
	others := 0
	for _, branch := range s.Branches {
		if branch.Kind == Null {
			nullable = true
		} else {
			inner = branch
			others++
		}
	}
	if others != 1 {
		inner = s
	}
	return inner, nullable
}

// Field returns the record's field of that name, or nil.
func (s *Schema) Field(name string) *Field {
	for _, f := range s.Fields {
		if f.Name == name {
			return f
		}
	}
	return nil
}
