package declared

import (
	"fmt"
	"maps"
	"slices"

	"countersign/internal/avro"
	"countersign/internal/document"
)

// CheckRecord finds the first value of a decoded record that does not fit its declared type.
func (e *Event) CheckRecord(record any) error {
	if len(e.types) == 0 {
		return nil
	}
	return e.checkValue("", e.Schema, record)
}

func (e *Event) checkValue(path string, s *avro.Schema, value any) error {
	if taken, isUnion := value.(avro.Branch); isUnion {
		branch := s.Branches[taken.Index]
		if inner, _ := s.Optional(); inner == s {
			path = avro.JoinPath(path, s.BranchName(branch))
		}
		s, value = branch, taken.Value
	}
	if t := e.TypeAt(path, s); t.Kind != "" {
		unchanged := e.MayBePlaceholder(path, s) && IsPlaceholder(value)
		if _, err := t.Read(s, value); err != nil && !unchanged {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	}
	members, _ := value.(map[string]any)
	for _, f := range s.Fields {
		if err := e.checkValue(avro.JoinPath(path, f.Name), f.Type, members[f.Name]); err != nil {
			return err
		}
	}
	items, _ := value.([]any)
	if s.Kind == avro.Map {
		for _, key := range slices.Sorted(maps.Keys(members)) {
			items = append(items, members[key])
		}
	}
	for _, item := range items {
		if err := e.checkValue(path+s.ElementStep(), s.Element, item); err != nil {
			return err
		}
	}
	return nil
}

// Paths lists where the event may have a declared type: its entries and, under an envelope, the columns of the row.
func (e *Event) Paths() []string {
	paths := slices.Collect(maps.Keys(e.types))
	if row, err := e.Schema.Lookup(document.After); err == nil && e.Document.Envelope == document.Debezium {
		for _, column := range row.Type.Fields {
			path := document.After + "." + column.Name
			for s, _ := column.Type.Optional(); s.Element != nil; s, _ = s.Element.Optional() {
				path += s.ElementStep()
			}
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
