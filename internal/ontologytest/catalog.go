// Package ontologytest gives tests an ontology.Catalog of documents from files or text.
package ontologytest

import (
	"os"
	"slices"
	"testing"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/ontology"
)

// Catalog holds events, objects and registers. Of two with one name it keeps the later.
type Catalog struct {
	events  map[string]*document.Event
	schemas map[string]*avro.Schema
	objects map[string]*document.Object
	// Registers are in the order in which they were read.
	Registers []*document.Register
	// Objects names them in the order in which they were first read.
	Objects []string
}

// Load reads documents from files and folders.
func Load(t testing.TB, paths ...string) *Catalog {
	t.Helper()
	files, err := document.Load(paths...)
	if err != nil {
		t.Fatal(err)
	}
	return Read(t).add(t, files)
}

// Read reads documents from YAML texts.
func Read(t testing.TB, texts ...string) *Catalog {
	t.Helper()
	c := &Catalog{events: map[string]*document.Event{}, schemas: map[string]*avro.Schema{}, objects: map[string]*document.Object{}}
	for _, text := range texts {
		c.add(t, document.Read("test.yaml", []byte(text)))
	}
	return c
}

func (c *Catalog) add(t testing.TB, files *document.Files) *Catalog {
	t.Helper()
	documents, findings := files.Decode()
	if finding.HasErrors(findings) {
		t.Fatalf("the documents are malformed: %+v", findings)
	}
	for _, doc := range documents {
		switch doc := doc.(type) {
		case *document.Event:
			schema, err := avro.Parse(string(doc.Schema))
			if err != nil {
				t.Fatalf("event %s: %v", doc.Name, err)
			}
			c.events[doc.Name], c.schemas[doc.Name] = doc, schema
		case *document.Object:
			if c.objects[doc.Name] == nil {
				c.Objects = append(c.Objects, doc.Name)
			}
			c.objects[doc.Name] = doc
		case *document.Register:
			c.Registers = append(c.Registers, doc)
		}
	}
	return c
}

// Event returns an event and its schema, or nil.
func (c *Catalog) Event(name string) (*document.Event, *avro.Schema) {
	return c.events[name], c.schemas[name]
}

// Object returns an object, or nil.
func (c *Catalog) Object(name string) *document.Object { return c.objects[name] }

// RegistersOf lists the registers of an event.
func (c *Catalog) RegistersOf(event string) []*document.Register {
	return slices.DeleteFunc(slices.Clone(c.Registers), func(r *document.Register) bool { return r.Event != event })
}

// Bind binds an object that must have no errors.
func (c *Catalog) Bind(t testing.TB, name string) *ontology.Object {
	t.Helper()
	obj, findings := ontology.Bind(c.objects[name], c)
	if obj == nil {
		t.Fatalf("object %s has errors: %+v", name, finding.Of(finding.Error, findings))
	}
	return obj
}

// Samples reads sample events from text.
func Samples(t testing.TB, text string) []ontology.Sample {
	t.Helper()
	samples, err := ontology.ReadSamples([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

// File reads a whole file.
func File(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Rows simulates the samples and writes each final row on one line.
func (c *Catalog) Rows(t testing.TB, obj *ontology.Object, samples []ontology.Sample) []string {
	t.Helper()
	result, err := ontology.Simulate(obj, c, samples)
	if err != nil {
		t.Fatal(err)
	}
	var rows []string
	for _, row := range result.Rows {
		rows = append(rows, row.String())
	}
	return rows
}
