package ontology

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"countersign/internal/avro"
)

// Examples makes up a short story about one thing: an event for each feed, an
// hour apart, in the document's order. A value depends only on the name of its
// field and the place of its event, so two versions of an object can be compared.
func Examples(obj *Object) []Sample {
	var samples []Sample
	for _, in := range obj.Inputs {
		for i, feed := range in.Feeds {
			if i > 0 && feed.When == nil {
				continue // the first event has already fed it
			}
			number := len(samples) + 1
			data := newInventor(obj, in, feed, number).event(in.Schema)
			if data != nil {
				samples = append(samples, Sample{Line: number, Event: in.Event.Name, Data: data})
			}
		}
	}
	return samples
}

// inventionBudget bounds an example, in values and bytes. A short schema can demand a huge record.
const inventionBudget = 10_000

var storyBegins = time.Date(2026, time.January, 5, 8, 0, 0, 0, time.UTC)

// inventor makes up one event. Its maps are by path, with "[]" for an array's element.
type inventor struct {
	number int
	given  map[string]any
	read   map[string]bool
	budget int
}

func newInventor(obj *Object, in *Input, feed *Feed, number int) *inventor {
	v := &inventor{number: number, given: map[string]any{}, read: map[string]bool{}, budget: inventionBudget}
	for _, path := range in.Paths() {
		v.mark(path.full)
	}
	v.given[in.ID.full] = number
	if in.ID.Type.Kind == String {
		v.given[in.ID.full] = exampleText(in.ID.Schema, "e", number)
	}
	for _, f := range obj.Key {
		if path := feed.Set[f.Name].Path; path != nil {
			v.given[path.full] = exampleValue(path.Schema, f.Name, 1)
		}
	}
	if when := feed.When; when != nil {
		v.given[when.Path.full] = when.Path.Type.JSON(when.Values[0])
	}
	return v
}

// mark notes that a path, and all on the way to it, is read.
func (v *inventor) mark(full string) {
	for i, r := range full {
		if r == '.' || r == '[' {
			v.read[full[:i]] = true
		}
	}
	v.read[full] = true
}

// event is nil if the schema allows no small record.
func (v *inventor) event(schema *avro.Schema) json.RawMessage {
	data, err := json.Marshal(v.value(schema, "", ""))
	if err != nil || v.budget < 0 {
		return nil
	}
	if _, err := avro.FromJSON(schema, data); err != nil {
		return nil
	}
	return data
}

func (v *inventor) value(s *avro.Schema, path, name string) any {
	if given, has := v.given[path]; has {
		return given
	}
	s, nullable := s.Optional()
	if v.budget -= 1 + s.Size + len(path)/100; v.budget < 0 || nullable && !v.read[path] {
		return nil
	}
	switch s.Kind {
	case avro.Record:
		record := map[string]any{}
		for _, f := range s.Fields {
			if inner := avro.JoinPath(path, f.Name); v.read[inner] || !f.HasDefault {
				record[f.Name] = v.value(f.Type, inner, f.Name)
			}
		}
		return record
	case avro.Array:
		if !v.read[path] {
			return []any{}
		}
		return []any{v.value(s.Element, path+"[]", name)}
	case avro.Map:
		return map[string]any{}
	case avro.Union:
		if len(s.Branches) == 0 {
			return nil
		}
		return v.value(s.Branches[0], path, name)
	default:
		return exampleValue(s, name, v.number)
	}
}

func exampleValue(s *avro.Schema, name string, number int) any {
	digit := (len(name)+number)%9 + 1
	switch kind := typeOf(s).Kind; {
	case s.Kind == avro.Enum && len(s.Symbols) > 0:
		return s.Symbols[0]
	case kind == Timestamp:
		return storyBegins.Add(time.Duration(number) * time.Hour).Format(time.RFC3339)
	case kind == Date:
		return storyBegins.AddDate(0, 0, number).Format(time.DateOnly)
	case s.Logical == avro.Decimal && s.Precision > s.Scale:
		return fmt.Sprint(digit)
	case s.Logical == avro.Decimal:
		return fmt.Sprintf("0.%d", digit)
	case s.Kind == avro.String:
		return exampleText(s, strings.TrimSuffix(name, "_id")+"-", number)
	case s.Kind == avro.Bytes:
		return base64.StdEncoding.EncodeToString([]byte(name))
	case s.Kind == avro.Fixed:
		return base64.StdEncoding.EncodeToString(make([]byte, s.Size))
	case s.Kind == avro.Boolean:
		return true
	default:
		return digit
	}
}

func exampleText(s *avro.Schema, prefix string, number int) string {
	if s.Logical == avro.UUID {
		return fmt.Sprintf("00000000-0000-4000-8000-%012d", number)
	}
	return fmt.Sprint(prefix, number)
}
