package declared

import (
	"maps"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
)

// Suggestion is a guess at the keys that a schema's event needs. It always gives a register an id and a time that it takes.
type Suggestion struct {
	ID, Time document.Paths
	Types    map[string]Type
	// Guessed lists the paths of Types for which nothing in the schema states the unit or the format.
	Guessed []string
	// OtherTimes are the paths that would date the event as well as Time does.
	OtherTimes []string
	// Personal lists the paths whose names hint at personal data.
	Personal []string
}

// Suggest guesses from the names, the docs and the types of a schema's fields, at any depth.
func Suggest(schema *avro.Schema) Suggestion {
	values := valuesOf(schema)
	s := Suggestion{Types: map[string]Type{}}
	s.Time, s.OtherTimes = suggestTime(values)
	for _, v := range values {
		if v.meaning.Kind != "" && (v.confidence > possible || s.Time.Has(v.path)) {
			s.Types[v.path] = v.meaning
			if v.confidence < stated {
				s.Guessed = append(s.Guessed, v.path)
			}
		}
		if v.looksPersonal() && !s.Time.Has(v.path) {
			s.Personal = append(s.Personal, v.path)
		}
	}
	s.ID = suggestID(values, s.Time)
	return s
}

// value is one place in a schema that holds a plain value.
type value struct {
	path   string
	schema *avro.Schema
	// name is that of the last field on the way, in snake case, and record is the record that has that field.
	name   string
	field  *avro.Field
	record *avro.Schema
	// holders are the names of the fields before the last, in snake case.
	holders []string
	// many says that the value lies in an array or a map.
	many bool
	// union is the first union of several types on the way, and branch is the one of them that holds the value.
	union, branch *avro.Schema
	// optional says that the value may be null for another reason than that union.
	optional bool

	meaning    Type
	confidence confidence
}

func (v value) nullable() bool { return v.optional || v.union != nil }

// maxValues is more than the columns that a register may have. It bounds the work for a schema that uses a record in many places.
const maxValues = 5000

// valuesOf lists a schema's plain values in the order of their fields. It enters no record from within itself.
func valuesOf(schema *avro.Schema) (values []value) {
	inside := map[*avro.Schema]bool{}
	var visit func(v value, s *avro.Schema)
	visit = func(v value, s *avro.Schema) {
		s, nullable := s.Optional()
		v.optional = v.optional || nullable
		switch {
		case len(values) >= maxValues || inside[s] || s.Kind == avro.Null:
		case s.Element != nil:
			v.path, v.many = avro.JoinPath(v.path, s.ElementStep()), true
			visit(v, s.Element)
		case s.Kind == avro.Union:
			for _, branch := range s.Branches {
				if branch.Kind != avro.Null {
					visit(v.inBranch(s, branch), branch)
				}
			}
		case s.Kind == avro.Record:
			inside[s] = true
			for _, field := range s.Fields {
				visit(v.inField(s, field), field.Type)
			}
			delete(inside, s)
		case v.field != nil:
			v.schema = s
			v.meaning, v.confidence = meaningOf(v.field, s)
			values = append(values, v)
		}
	}
	visit(value{}, schema)
	return values
}

func (v value) inBranch(union, branch *avro.Schema) value {
	v.path = avro.JoinPath(v.path, union.BranchName(branch))
	if v.union == nil {
		v.union, v.branch = union, branch
	} else {
		v.optional = true
	}
	return v
}

func (v value) inField(record *avro.Schema, field *avro.Field) value {
	if v.field != nil {
		v.holders = append(slices.Clip(v.holders), v.name)
	}
	v.path, v.name, v.field, v.record = avro.JoinPath(v.path, field.Name), document.SnakeCase(field.Name), field, record
	return v
}

// headerNames are the fields whose records tell of the event itself. Any other record tells of a thing that the event mentions.
var headerNames = []string{"header", "headers", "meta", "metadata", "meta_data", "envelope", "event_header", "event_meta", "event_metadata"}

func (v value) inHeader() bool {
	return len(v.holders) == 1 && slices.Contains(headerNames, v.holders[0])
}

// ofEvent reports whether a value tells of the event itself.
func (v value) ofEvent() bool { return !v.many && (len(v.holders) == 0 || v.inHeader()) }

// firstInEachBranch picks the first of the values in each branch of a union.
// Complete says that every record then has one of those.
func firstInEachBranch(union *avro.Schema, values []value) (paths []string, complete bool) {
	first := map[*avro.Schema]value{}
	for _, v := range slices.Backward(values) {
		if v.union == union {
			first[v.branch] = v
		}
	}
	complete = true
	for _, branch := range union.Branches {
		v, found := first[branch]
		if found {
			paths = append(paths, v.path)
		}
		complete = complete && found && !v.optional
	}
	return paths, complete
}

// typesLine writes `types` on one line of YAML.
func typesLine(types map[string]Type) string {
	var entries []string
	for _, path := range slices.Sorted(maps.Keys(types)) {
		entries = append(entries, path+": "+types[path].String())
	}
	return "types: {" + strings.Join(entries, ", ") + "}"
}
