package register

import (
	"fmt"
	"strings"

	"countersign/internal/avro"
)

// maxPrecision is the widest decimal that Iceberg has.
const maxPrecision = 38

var logicalTypes = map[avro.Logical]Type{
	avro.Date:                 Date,
	avro.TimeMillis:           Time,
	avro.TimeMicros:           Time,
	avro.TimestampMillis:      TimestampTZ,
	avro.TimestampMicros:      TimestampTZ,
	avro.TimestampNanos:       TimestampTZ,
	avro.LocalTimestampMillis: Timestamp,
	avro.LocalTimestampMicros: Timestamp,
	avro.LocalTimestampNanos:  Timestamp,
}

var plainTypes = map[avro.Kind]Type{
	// Parquet has no column that holds nothing, so an array of nulls is one of booleans that are never set.
	avro.Null:    Boolean,
	avro.Boolean: Boolean,
	avro.Int:     Int,
	avro.Long:    Long,
	avro.Float:   Float,
	avro.Double:  Double,
	avro.Bytes:   Binary,
	avro.String:  String,
	avro.Enum:    String,
	avro.Record:  Struct,
	avro.Union:   Struct,
	avro.Array:   List,
	avro.Map:     Map,
}

// TypeOf is the type of the column that a schema would be given, null aside.
func TypeOf(s *avro.Schema) Type {
	s, _ = s.Optional()
	if t, ok := logicalTypes[s.Logical]; ok {
		return t
	}
	switch {
	case s.Logical == avro.Decimal && s.Precision > maxPrecision:
		return String
	case s.Logical == avro.Decimal:
		return Type(fmt.Sprintf("decimal(%d,%d)", s.Precision, s.Scale))
	case s.Kind == avro.Fixed && s.Logical == avro.UUID:
		return UUID
	case s.Kind == avro.Fixed && s.Size == 0:
		return Binary
	case s.Kind == avro.Fixed:
		return Type(fmt.Sprintf("fixed[%d]", s.Size))
	case (s.Kind == avro.Record || s.Kind == avro.Union) && len(members(s)) == 0:
		// Nor has Parquet an empty group: true says that the record was there.
		return Boolean
	}
	return plainTypes[s.Kind]
}

// promotes reports whether Iceberg reads files written as one type under the other.
func promotes(from, to Type) bool {
	fromPrecision, fromScale, fromDecimal := from.Decimal()
	toPrecision, toScale, toDecimal := to.Decimal()
	if fromDecimal && toDecimal {
		return fromScale == toScale && fromPrecision <= toPrecision
	}
	return from == to || from == Int && to == Long || from == Float && to == Double
}

// Holds reports whether a column of this type takes every value of the other without loss.
func (t Type) Holds(other Type) bool {
	_, fixed := other.Fixed()
	return promotes(other, t) || t == Double && other == Int || t == Binary && (other == String || fixed)
}

var parquetTypes = map[Type]string{
	Boolean:     "BOOLEAN",
	Int:         "INT32",
	Long:        "INT64",
	Float:       "FLOAT",
	Double:      "DOUBLE",
	Date:        "INT32 (DATE)",
	Time:        "INT64 (TIME, microseconds)",
	Timestamp:   "INT64 (TIMESTAMP, microseconds, local)",
	TimestampTZ: "INT64 (TIMESTAMP, microseconds, UTC)",
	String:      "BYTE_ARRAY (STRING)",
	UUID:        "FIXED_LEN_BYTE_ARRAY(16) (UUID)",
	Binary:      "BYTE_ARRAY",
}

func parquetType(t Type) string {
	if precision, _, ok := t.Decimal(); ok {
		switch {
		case precision <= 9:
			return "INT32 (DECIMAL)"
		case precision <= 18:
			return "INT64 (DECIMAL)"
		}
		return "FIXED_LEN_BYTE_ARRAY (DECIMAL)"
	}
	if size, ok := t.Fixed(); ok && t != UUID {
		return fmt.Sprintf("FIXED_LEN_BYTE_ARRAY(%d)", size)
	}
	return parquetTypes[t]
}

// members lists what becomes the fields of a struct: a record's fields or a union's branches, but for those of type null.
func members(s *avro.Schema) []*avro.Field {
	var fields []*avro.Field
	for _, f := range s.Fields {
		if f.Type.Kind != avro.Null {
			fields = append(fields, f)
		}
	}
	for _, branch := range s.Branches {
		if branch.Kind == avro.Null {
			continue
		}
		field := &avro.Field{Name: BranchName(s, branch), Type: branch}
		for _, alias := range branch.Aliases {
			field.Aliases = append(field.Aliases, alias[strings.LastIndexByte(alias, '.')+1:])
		}
		fields = append(fields, field)
	}
	return fields
}

// BranchName names the field that holds one branch of a union: "string", "array", or a named
// type's own name, with its namespace only if another branch is called the same.
func BranchName(union, branch *avro.Schema) string { return union.BranchName(branch) }
