package statetables

import (
	"encoding/json"
	"fmt"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/declared"
	"countersign/ontology"
)

// reader is the part of an event's schema that a job reads, as an Avro schema and as the SQL columns that Flink demands to match it.
//
// It differs from the event's schema in two ways. A timestamp is a plain long,
// because Flink's Confluent format would take microseconds for milliseconds.
// And all below the top level is optional, because Flink takes a required field
// for present even when the record around it is null. Where the event declares
// a decimal for which the schema gives Flink no type, the job reads its bare digits.
type reader struct {
	root *avro.Schema
	read map[*avro.Field]bool
	// digits has the types of those decimals.
	digits map[*avro.Schema]bool
}

func emptyReader(schema *avro.Schema) reader {
	root, _ := schema.Optional()
	return reader{root: root, read: map[*avro.Field]bool{}, digits: map[*avro.Schema]bool{}}
}

func newReader(in *ontology.Input) reader {
	r := emptyReader(in.Schema)
	for _, path := range in.Paths() {
		for _, step := range path.Steps {
			r.read[step.Field] = true
		}
		r.declare(path.Schema, path.Declared)
	}
	return r
}

// declare has the reader read what a value needs to get its declared type.
func (r reader) declare(s *avro.Schema, t declared.Type) {
	if t.Kind != declared.Decimal || !readsDigits(s) {
		return
	}
	r.digits[s] = true
	for _, f := range s.Fields {
		r.read[f] = true
	}
}

var bareDigits = &avro.Schema{Kind: avro.Bytes, Logical: avro.Decimal, Precision: ontology.MaxPrecision}

// retyped is the type as the job reads it.
func (r reader) retyped(s *avro.Schema) *avro.Schema {
	if !r.digits[s] {
		return s
	}
	copied := *s
	if s.Kind == avro.Record {
		value := *s.Fields[1]
		value.Type = bareDigits
		copied.Fields = []*avro.Field{s.Fields[0], &value}
		r.read[&value] = true
	} else {
		copied.Logical, copied.Precision, copied.Scale = avro.Decimal, bareDigits.Precision, 0
	}
	return &copied
}

func (r reader) fields(record *avro.Schema) []*avro.Field {
	var fields []*avro.Field
	for _, f := range record.Fields {
		if r.read[f] {
			fields = append(fields, f)
		}
	}
	return fields
}

func (r reader) columns() []string {
	return mapped(r.fields(r.root), func(f *avro.Field) string {
		column := r.column(f)
		if _, nullable := f.Type.Optional(); !nullable {
			column += " NOT NULL"
		}
		return column
	})
}

func (r reader) column(f *avro.Field) string { return identifier(f.Name) + " " + r.sqlType(f.Type) }

var primitiveTypes = map[avro.Kind]string{
	avro.Boolean: "BOOLEAN", avro.Int: "INT", avro.Long: "BIGINT", avro.Float: "FLOAT", avro.Double: "DOUBLE",
	avro.String: "STRING", avro.Enum: "STRING", avro.Bytes: "BYTES",
}

func (r reader) sqlType(s *avro.Schema) string {
	s, _ = s.Optional()
	switch s = r.retyped(s); {
	case s.Logical == avro.Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", s.Precision, s.Scale)
	case s.Logical == avro.Date:
		return "DATE"
	case s.Kind == avro.Fixed:
		return fmt.Sprintf("VARBINARY(%d)", s.Size)
	case s.Kind == avro.Array:
		return "ARRAY<" + r.sqlType(s.Element) + ">"
	case s.Kind == avro.Map:
		return "MAP<STRING NOT NULL, " + r.sqlType(s.Element) + ">"
	case s.Kind == avro.Record:
		return "ROW<" + joinMapped(r.fields(s), r.column, ", ") + ">"
	default:
		return primitiveTypes[s.Kind]
	}
}

// avroType and avroField are Avro's JSON.
type avroType struct {
	Type        avro.Kind    `json:"type"`
	Name        string       `json:"name,omitempty"`
	Namespace   *string      `json:"namespace,omitempty"`
	Aliases     []string     `json:"aliases,omitempty"`
	Fields      []avroField  `json:"fields,omitzero"`
	Symbols     []string     `json:"symbols,omitzero"`
	Default     string       `json:"default,omitempty"`
	Size        *int         `json:"size,omitempty"`
	Items       any          `json:"items,omitempty"`
	Values      any          `json:"values,omitempty"`
	LogicalType avro.Logical `json:"logicalType,omitempty"`
	Precision   int          `json:"precision,omitempty"`
	Scale       int          `json:"scale,omitempty"`
}

type avroField struct {
	Name    string          `json:"name"`
	Aliases []string        `json:"aliases,omitempty"`
	Type    any             `json:"type"`
	Default json.RawMessage `json:"default,omitempty"`
}

func (r reader) schema() string {
	text, _ := json.Marshal(r.avroType(r.root, map[*avro.Schema]bool{})) // it holds only text, numbers and JSON that was parsed
	return string(text)
}

// avroType writes a named type in full only once, as Avro demands.
func (r reader) avroType(s *avro.Schema, written map[*avro.Schema]bool) any {
	t := avroType{Type: s.Kind, Symbols: s.Symbols, Default: s.EnumDefault, Name: s.Name, Aliases: s.Aliases}
	if s.Name != "" {
		if written[s] {
			return s.Name
		}
		written[s] = true
		if !strings.Contains(s.Name, ".") {
			t.Namespace = new(string) // or it would take that of the record around it
		}
	}
	s = r.retyped(s)
	if s.Logical == avro.Decimal || s.Logical == avro.Date {
		t.LogicalType, t.Precision, t.Scale = s.Logical, s.Precision, s.Scale
	}
	switch s.Kind {
	case avro.Record:
		t.Fields = []avroField{}
		for _, f := range r.fields(s) {
			t.Fields = append(t.Fields, r.avroField(s, f, written))
		}
	case avro.Array:
		element, _ := s.Element.Optional()
		t.Items = optional(r.avroType(element, written), startsWithNull(s.Element))
	case avro.Map:
		element, _ := s.Element.Optional()
		t.Values = optional(r.avroType(element, written), startsWithNull(s.Element))
	case avro.Fixed:
		t.Size = &s.Size
	default:
		if t.Name == "" && t.LogicalType == "" {
			return s.Kind
		}
	}
	return t
}

func (r reader) avroField(record *avro.Schema, f *avro.Field, written map[*avro.Schema]bool) avroField {
	inner, nullable := f.Type.Optional()
	field := avroField{Name: f.Name, Aliases: f.Aliases, Type: r.avroType(inner, written), Default: json.RawMessage(f.Default)}
	if nullable || record != r.root {
		// Flink's Avro takes a default to be of a union's first branch, also where it is part of a record's default.
		field.Type = optional(field.Type, f.Default == "null" || !f.HasDefault && startsWithNull(f.Type))
	}
	return field
}

func startsWithNull(s *avro.Schema) bool {
	return s.Kind == avro.Union && s.Branches[0].Kind == avro.Null
}

func optional(inner any, nullFirst bool) []any {
	if nullFirst {
		return []any{avro.Null, inner}
	}
	return []any{inner, avro.Null}
}
