// Package odcs describes an event in the Open Data Contract Standard, version 3.1.
//
// The standard has fewer types than Avro, and no unions or recursion. Each
// property therefore also names its Avro type, and the contract carries the
// exact schema as a custom property.
package odcs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
)

// Event is what a contract is made from.
type Event struct {
	Document *document.Event
	Schema   *avro.Schema
	// Version is that of the approved document, or 0 for a draft.
	Version int
}

type contract struct {
	APIVersion  string            `json:"apiVersion"`
	Kind        string            `json:"kind"`
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	Version     string            `json:"version"`
	Status      string            `json:"status"`
	Domain      string            `json:"domain"`
	Description map[string]string `json:"description,omitempty"`
	Schema      []object          `json:"schema"`
	Team        map[string]string `json:"team"`
	Custom      []custom          `json:"customProperties"`
}

type object struct {
	Name         string     `json:"name"`
	PhysicalName string     `json:"physicalName"`
	LogicalType  string     `json:"logicalType"`
	PhysicalType string     `json:"physicalType"`
	Description  string     `json:"description,omitempty"`
	Properties   []property `json:"properties,omitempty"`
	Custom       []custom   `json:"customProperties,omitempty"`
}

type property struct {
	Name           string         `json:"name,omitempty"`
	LogicalType    string         `json:"logicalType,omitempty"`
	PhysicalType   string         `json:"physicalType"`
	Options        map[string]any `json:"logicalTypeOptions,omitempty"`
	Required       bool           `json:"required"`
	PrimaryKey     bool           `json:"primaryKey,omitempty"`
	Classification string         `json:"classification,omitempty"`
	Description    string         `json:"description,omitempty"`
	Properties     []property     `json:"properties,omitempty"`
	Items          *property      `json:"items,omitempty"`
	Quality        []quality      `json:"quality,omitempty"`
	Custom         []custom       `json:"customProperties,omitempty"`
}

type quality struct {
	Metric    string              `json:"metric"`
	Arguments map[string][]string `json:"arguments"`
	MustBe    int                 `json:"mustBe"`
}

type custom struct {
	Property string `json:"property"`
	Value    any    `json:"value"`
}

// Export writes the contract as YAML.
func Export(event Event) ([]byte, error) {
	doc, schema := event.Document, event.Schema
	topic := object{Name: document.SnakeCase(doc.Name), PhysicalName: doc.TopicName(), LogicalType: "object", PhysicalType: "topic", Description: schema.Doc}
	if schema.Kind == avro.Record {
		topic.Name, topic.Properties = schema.ShortName(), describe(doc, schema, "", nil).Properties
	} else {
		value := describe(doc, schema, "", nil)
		value.Name = "value"
		topic.Properties = []property{value}
	}
	if schema.Namespace() != "" {
		topic.Custom = []custom{{"namespace", schema.Namespace()}}
	}
	c := contract{
		APIVersion: "v3.1.0", Kind: "DataContract", ID: "urn:countersign:event:" + doc.Name, Name: doc.Name,
		Version: fmt.Sprintf("%d.0.0", event.Version), Status: "active", Domain: doc.Module,
		Schema: []object{topic}, Team: map[string]string{"name": doc.Module},
		Custom: []custom{{"subject", doc.SubjectName()}, {"compatibility", doc.Level()}},
	}
	if event.Version == 0 {
		c.Status = "draft"
	}
	if doc.Doc != "" {
		c.Description = map[string]string{"purpose": doc.Doc}
	}
	if !doc.Time.IsZero() {
		c.Custom = append(c.Custom, custom{"eventTime", doc.Time})
	}
	c.Custom = append(c.Custom, custom{"avroSchema", schema.Inlined()})
	raw, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	return document.ToYAML(raw)
}

// describe gives the property at a path. Inside lists the records around it, at which recursion ends.
func describe(doc *document.Event, declared *avro.Schema, path string, inside []*avro.Schema) property {
	schema, nullable := declared.Optional()
	p := property{
		LogicalType: logicalType(schema), PhysicalType: string(schema.Kind),
		Required: !nullable, PrimaryKey: doc.ID.Has(path),
	}
	if slices.Contains(doc.PersonalPaths(), path) {
		p.Classification = "personal"
	}
	switch {
	case schema.Logical == avro.Decimal:
		p.PhysicalType, p.Custom = "decimal", []custom{{"precision", schema.Precision}, {"scale", schema.Scale}}
	case schema.Logical != "":
		p.Custom = []custom{{"avroType", schema.Kind}, {"avroLogicalType", schema.Logical}}
		if p.LogicalType == "timestamp" {
			p.Options = map[string]any{"timezone": schema.Logical.IsInstant()}
		}
	case schema.Kind == avro.Enum && len(schema.Symbols) > 0:
		p.Quality = []quality{{Metric: "invalidValues", Arguments: map[string][]string{"validValues": schema.Symbols}}}
	case schema.Kind == avro.Array:
		items := describe(doc, schema.Element, avro.JoinPath(path, schema.ElementStep()), inside)
		p.Items = &items
	case schema.Kind == avro.Map:
		p.Custom = []custom{{"values", schema.Element.Inlined()}}
		if slices.ContainsFunc(doc.PersonalPaths(), func(other string) bool { return strings.HasPrefix(other, path+schema.ElementStep()) }) {
			p.Classification = "personal"
		}
	case schema.Kind == avro.Record && !slices.Contains(inside, schema):
		for _, field := range schema.Fields {
			member := describe(doc, field.Type, avro.JoinPath(path, field.Name), append(slices.Clip(inside), schema))
			member.Name, member.Description = field.Name, field.Doc
			p.Properties = append(p.Properties, member)
		}
	}
	return p
}

var logicalTypes = map[string]string{
	"boolean": "boolean", "int": "integer", "long": "integer", "float": "number", "double": "number",
	"string": "string", "enum": "string", "record": "object", "map": "object", "array": "array",
	"decimal": "number", "big-decimal": "number", "uuid": "string", "date": "date",
}

// logicalType is empty for bytes and unions, which the standard has no word for.
func logicalType(schema *avro.Schema) string {
	switch {
	case schema.Logical.IsInstant(), schema.Logical.IsLocalTimestamp():
		return "timestamp"
	case schema.Logical.IsTimeOfDay():
		return "time"
	}
	return logicalTypes[cmp.Or(string(schema.Logical), string(schema.Kind))]
}
