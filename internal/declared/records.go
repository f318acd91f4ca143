package declared

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"countersign/internal/avro"
	"countersign/internal/document"
)

// Spell writes a decoded record so that two which mean the same give the same text, however their values are
// written. It fails at the first value that does not fit its declared type.
func (e *Event) Spell(w io.Writer, record any) error { return e.spell(w, "", e.Schema, record) }

func (e *Event) spell(w io.Writer, path string, s *avro.Schema, value any) error {
	if taken, isUnion := value.(avro.Branch); isUnion {
		branch := s.Branches[taken.Index]
		if inner, _ := s.Optional(); inner == s {
			path = avro.JoinPath(path, s.BranchName(branch))
		}
		fmt.Fprintf(w, "%d:", taken.Index)
		s, value = branch, taken.Value
	}
	if t := e.TypeAt(path, s); t.Kind != "" && (!e.MayBePlaceholder(path, s) || !IsPlaceholder(value)) {
		meant, err := t.Read(s, value)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		fmt.Fprintf(w, "%v%s,", meant, Finer(t, s, value))
		return nil
	}
	members, _ := value.(map[string]any)
	items, _ := value.([]any)
	switch s.Kind {
	case avro.Record:
		for _, f := range s.Fields {
			if err := e.spell(w, avro.JoinPath(path, f.Name), f.Type, members[f.Name]); err != nil {
				return err
			}
		}
		return nil
	case avro.Map:
		keys := slices.Sorted(maps.Keys(members))
		fmt.Fprintf(w, "%q", keys)
		for _, key := range keys {
			items = append(items, members[key])
		}
	case avro.Array:
		fmt.Fprintf(w, "[%d]", len(items))
	default:
		fmt.Fprintf(w, "%#v,", value)
	}
	for _, item := range items {
		if err := e.spell(w, path+s.ElementStep(), s.Element, item); err != nil {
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
