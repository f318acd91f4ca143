package declared

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
)

// Suggestion is a guess at the keys that a schema's event needs. It always gives a register an id and a time that it takes.
type Suggestion struct {
	ID, Time document.Paths
	Types    map[string]Type
}

var (
	namesAnID  = regexp.MustCompile(`^((event|message)_)?(uuid|guid)$|^(event|message)_id$`)
	namesATime = regexp.MustCompile(`(^|_)(time|timestamp|ts|at)$`)
)

// Suggest guesses from the names and the types of a schema's fields.
func Suggest(schema *avro.Schema) Suggestion {
	s := Suggestion{ID: document.Path(document.Content), Time: document.Path(document.Timestamp), Types: map[string]Type{}}
	for _, field := range slices.Backward(schema.Fields) {
		name := document.SnakeCase(field.Name)
		switch meant := SuggestTimestamp(field.Name, field.Type); {
		case namesAnID.MatchString(name) && (field.Type.Kind == avro.String || field.Type.Kind == avro.Long):
			s.ID = document.Path(field.Name)
		case field.Type.Logical.IsInstant():
			s.Time = document.Path(field.Name)
		case namesATime.MatchString(name) && meant.Accepts(field.Type):
			s.Time, s.Types[field.Name] = document.Path(field.Name), meant
		}
	}
	return s
}

// SuggestTimestamp guesses which kind of timestamp a field is, given that it is one.
func SuggestTimestamp(_ string, s *avro.Schema) Type {
	for _, kind := range []Kind{TimestampMillis, TimestampMicros, TimestampNanos} {
		if s.Logical.Unit() == units[kind] {
			return Type{Kind: kind}
		}
	}
	switch connect := ConnectType(s); {
	case connect.IsTimestamp():
		return connect
	case s.Kind == avro.String:
		return Type{Kind: TimestampISO}
	case s.Kind == avro.Long:
		return Type{Kind: TimestampMillis}
	}
	return Type{Kind: TimestampSeconds}
}

// typesLine writes `types` on one line of YAML.
func typesLine(types map[string]Type) string {
	var entries []string
	for _, path := range slices.Sorted(maps.Keys(types)) {
		entries = append(entries, path+": "+types[path].String())
	}
	return "types: {" + strings.Join(entries, ", ") + "}"
}
