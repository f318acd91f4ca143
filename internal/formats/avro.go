package formats

import (
	"iter"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/outline"
)

type avroSchema struct{ model *avro.Schema }

// OfAvro returns nil for nil.
func OfAvro(model *avro.Schema) Schema {
	if model == nil {
		return nil
	}
	return avroSchema{model}
}

// AvroOf returns the model of an Avro schema. It is nil for any other, and for nil.
func AvroOf(s Schema) *avro.Schema {
	held, _ := s.(avroSchema)
	return held.model
}

func (s avroSchema) Format() document.Format { return document.Avro }
func (s avroSchema) Name() string            { return s.model.Name }
func (s avroSchema) Doc() string             { return s.model.Doc }
func (s avroSchema) Text() string            { return s.model.Text() }
func (s avroSchema) Identity() [32]byte      { return s.model.Identity() }
func (s avroSchema) Lenient() bool           { return s.model.Lenient() }

func (s avroSchema) Fields() iter.Seq2[string, *outline.Field] {
	return func(yield func(string, *outline.Field) bool) {
		for path, field := range s.model.Outline() {
			if !yield(path, &outline.Field{Name: field.Name, Type: field.Type.String(), Doc: field.Doc}) {
				return
			}
		}
	}
}

func (s avroSchema) CheckPath(path string) error {
	_, err := s.model.Lookup(path)
	return err
}

func (s avroSchema) Follow(_ Schema, path string) string { return s.model.Follow(path) }
