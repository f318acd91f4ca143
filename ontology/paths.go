package ontology

import (
	"fmt"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
)

// Path is a place in an event.
type Path struct {
	// Text is the path as the document has it.
	Text string
	// InEach says that Steps start at the element of the feed's array, and not at the event.
	InEach bool
	Steps  []Step
	// Schema is the type at the end, without its null branch.
	Schema *avro.Schema
	// Type is the zero Type if no field could hold the value.
	Type Type

	// nullable says that the value, or a record on the way to it, may be null.
	nullable bool
	// full starts at the event, and has "[]" for the element of an array.
	full string
}

// Step goes from a record to one of its fields.
type Step struct {
	Field  *avro.Field
	record *avro.Schema
}

// pathError says why a path leads nowhere, and how to mend it.
type pathError struct{ problem, fix string }

// resolve follows a dotted path from the event or, if it starts with $each, from an element of each.
func resolve(event *avro.Schema, each *Path, text string) (*Path, *pathError) {
	path := &Path{Text: text, full: text}
	names := strings.Split(text, ".")
	at := event
	if names[0] == document.Each {
		if each == nil {
			return nil, &pathError{"the feed has no `each`", "Add `each`, naming an array of the event, or use a path without $each."}
		}
		path.InEach, at, names = true, each.Schema.Element, names[1:]
		path.full = each.full + "[]" + strings.TrimPrefix(text, document.Each)
	}
	at, path.nullable = at.Optional()
	for _, name := range names {
		field, err := step(at, name)
		if err != nil {
			return nil, err
		}
		path.Steps = append(path.Steps, Step{record: at, Field: field})
		var nullable bool
		at, nullable = field.Type.Optional()
		path.nullable = path.nullable || nullable
	}
	path.Schema, path.Type = at, typeOf(at)
	return path, nil
}

func step(from *avro.Schema, name string) (*avro.Field, *pathError) {
	if from.Kind == avro.Array {
		return nil, &pathError{"the path goes through an array", "Name the array in the feed's `each`, and write the path as $each." + name + "."}
	}
	if from.Kind != avro.Record {
		return nil, &pathError{
			fmt.Sprintf("the path looks for %s in a %s, which has no fields", name, describe(from)),
			"A path can only go through records, and unions of null and one record.",
		}
	}
	if field := from.Field(name); field != nil {
		return field, nil
	}
	var names []string
	for _, field := range from.Fields {
		if slices.Contains(field.Aliases, name) {
			return nil, &pathError{
				fmt.Sprintf("%s is now called %s", name, field.Name),
				fmt.Sprintf("Write %s in its place, in the same proposal.", field.Name),
			}
		}
		names = append(names, field.Name)
	}
	return nil, &pathError{
		fmt.Sprintf("%s has no field %s", from.Name, name),
		fmt.Sprintf("Keep %s in the schema, or change what reads it in the same proposal.%s", name, choices(name, names)),
	}
}

// read gives the decoded value at the path, or nil if it or a record on the way is null.
func (p *Path) read(event, element any) any {
	at := event
	if p.InEach {
		at = element
	}
	for _, s := range p.Steps {
		record, _ := unwrap(at).(map[string]any)
		at = record[s.Field.Name]
	}
	return unwrap(at)
}

func (p *Path) value(event, element any) Value { return fromAvro(p.Schema, p.read(event, element)) }

func unwrap(v any) any {
	if branch, ok := v.(avro.Branch); ok {
		return branch.Value
	}
	return v
}

// Within reports whether the path is one of the others, or lies inside one. They
// are written as in an event's `personal`, such as "lines[].buyer".
func (p *Path) Within(others ...string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		return strings.HasPrefix(withoutBrackets(p.full)+".", withoutBrackets(other)+".")
	})
}

func withoutBrackets(path string) string { return strings.ReplaceAll(path, "[]", "") }

// recursiveRecord finds a record that the paths lead back into. SQL has no type for it.
func recursiveRecord(paths []*Path) *avro.Schema {
	leadsTo := map[*avro.Schema][]*avro.Schema{}
	var records []*avro.Schema
	for _, path := range paths {
		for _, s := range path.Steps {
			next, _ := s.Field.Type.Optional()
			for next.Kind == avro.Array {
				next, _ = next.Element.Optional()
			}
			leadsTo[s.record] = append(leadsTo[s.record], next)
			records = append(records, s.record)
		}
	}
	slices.SortFunc(records, func(a, b *avro.Schema) int { return strings.Compare(a.Name, b.Name) })
	for _, record := range slices.Compact(records) {
		seen := map[*avro.Schema]bool{}
		for queue := slices.Clone(leadsTo[record]); len(queue) > 0; queue = queue[1:] {
			if queue[0] == record {
				return record
			}
			if !seen[queue[0]] {
				seen[queue[0]] = true
				queue = append(queue, leadsTo[queue[0]]...)
			}
		}
	}
	return nil
}
