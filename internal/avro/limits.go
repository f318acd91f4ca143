package avro

import "fmt"

// The limits on a schema.
const (
	// MaxSchemaBytes limits the text.
	MaxSchemaBytes = 4 << 20
	// maxDepth limits how many types may stand inside one another.
	maxDepth = 256
	// maxExpansion limits the number of types when every named type is written out
	// at each use, short of recursion. It bounds any walk that visits every path.
	maxExpansion = 500_000
	// maxNameBytes limits a full name and the name of a field.
	maxNameBytes = 1024
	// maxAliases limits the aliases of one type or field.
	maxAliases = 1000

	maxParseMemory = 64 << 20
)

// The limits on data.
const (
	// maxValueDepth limits how many values may stand inside one another, and the nesting of any JSON.
	maxValueDepth = 1000
	// maxValues limits the number of values in one datum. Its length alone does not:
	// a null or an empty record takes no bytes.
	maxValues = 1 << 20
	// MaxDecimalBytes limits a decimal that is turned into text or read from it.
	MaxDecimalBytes = 1024
)

// expansion measures a schema as a walk over all of its paths would meet it.
type expansion struct {
	types  int
	inside map[*Schema]bool
}

func checkExpansion(s *Schema) *Error {
	e := expansion{inside: map[*Schema]bool{}}
	return e.measure(s, 1)
}

func tooDeep() *Error {
	return &Error{
		Message: fmt.Sprintf("types are nested more than %d deep, which is the limit", maxDepth),
		Fix:     "Flatten the schema.",
	}
}

func (e *expansion) measure(s *Schema, depth int) *Error {
	if e.types++; e.types > maxExpansion {
		return &Error{
			Message: fmt.Sprintf("with each named type written out where it is used, the schema exceeds the limit of %d types", maxExpansion),
			Fix:     "Use the large records in fewer places, or split the event.",
		}
	}
	if depth > maxDepth {
		return tooDeep()
	}
	if s.Element != nil {
		return e.measure(s.Element, depth+1)
	}
	for _, branch := range s.Branches {
		if err := e.measure(branch, depth+1); err != nil {
			return err
		}
	}
	if s.Kind != Record || e.inside[s] {
		return nil
	}
	e.inside[s] = true
	defer delete(e.inside, s)
	for _, f := range s.Fields {
		if err := e.measure(f.Type, depth+1); err != nil {
			return err
		}
	}
	return nil
}
