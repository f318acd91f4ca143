package avro

import "iter"

// Outline yields the fields of a schema by dotted path, each before its parts.
// A record that is used in several places has its fields listed at the first.
func (s *Schema) Outline() iter.Seq2[string, *Field] {
	return func(yield func(string, *Field) bool) {
		outline("", s, map[*Schema]bool{}, yield)
	}
}

func outline(path string, s *Schema, seen map[*Schema]bool, yield func(string, *Field) bool) bool {
	if seen[s] {
		return true
	}
	seen[s] = true
	if s.Element != nil {
		return outline(JoinPath(path, s.ElementStep()), s.Element, seen, yield)
	}
	for _, branch := range s.Branches {
		if !outline(path, branch, seen, yield) {
			return false
		}
	}
	for _, field := range s.Fields {
		fieldPath := JoinPath(path, field.Name)
		if !yield(fieldPath, field) || !outline(fieldPath, field.Type, seen, yield) {
			return false
		}
	}
	return true
}
