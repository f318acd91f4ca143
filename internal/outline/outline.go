// Package outline lists the fields of a Protobuf schema or a JSON Schema as people see them. It finds a field by
// its path, and says in plain words how two lists differ. It knows nothing of compatibility, which each format judges itself.
package outline

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/internal/textcut"
)

// The words for the types that both formats have.
const (
	Text        = "text"
	WholeNumber = "whole number"
	Binary      = "binary data"
	YesOrNo     = "yes or no"
	PointInTime = "point in time"
	Date        = "date"
	Fields      = "group of fields"
)

// Field is a field, or the whole schema.
type Field struct {
	Name string
	// Key is the same for one field in every version. It is the field's number in Protobuf, and otherwise its name.
	Key string
	// Type is in the format's own spelling, and Words is for someone who does not know the format.
	Type, Words string
	Optional    bool
	// Holds has the words for the type of the field's value, or of a list's items, whatever limits that value. It is empty for a map, a Protobuf enum and a choice of types.
	Holds string
	// Doc and Default are empty if the field has none.
	Doc, Default string
	// Choices are the values of an enum, and Rules spells whatever else the format says of the value.
	Choices []string
	Rules   string
	// Details differs if anything else about the field does. It is not shown.
	Details string
	// Steps lead from a Protobuf field to its parts, such as "[]" for a list. A JSON value can be of several
	// types at once, so there the items are a part with the name "[]". Parts is nil for a plain value.
	Steps string
	Parts *Group
	// Unlisted says that another field shows all that there is to say of this one. It still has a path.
	Unlisted bool
}

// isStep reports whether a name or a path starts by entering the items of a list or the values of a map.
func isStep(name string) bool { return strings.HasPrefix(name, "[]") || strings.HasPrefix(name, "{}") }

// Group is the fields of a message or an object. Every use of one type points at the same Group, so it may contain itself.
type Group struct {
	Fields []*Field
	// Extends is a group whose fields this one starts with, so that they are not listed again. It is mostly nil.
	Extends *Group
}

func (g *Group) all() []*Field {
	if g == nil {
		return nil
	}
	return g.Fields
}

// Describe says in a few words what the field holds.
func (f *Field) Describe() string {
	if f.Optional {
		return f.Words + ", optional"
	}
	return f.Words
}

// Error is a fault in a schema's text or in a path.
type Error struct {
	Message string
	// Fix is a sentence.
	Fix string
}

func (e *Error) Error() string { return e.Message + ". " + e.Fix }

// Join returns the path of a field within another.
func Join(path, name string) string {
	if path == "" || name == "" || isStep(name) {
		return path + name
	}
	return path + "." + name
}

// Place names a path in a sentence.
func Place(path string) string {
	if path == "" {
		return "the event"
	}
	return Shorten(path)
}

// Shorten cuts users' text for a message.
func Shorten(text string) string { return textcut.Bytes(text, 200) }

// MaxPathBytes bounds a path. Types that use one another can be nested far deeper than any text is.
const MaxPathBytes = 4096

// All yields the fields within f by path, each before its parts. A type that is used in several places has its fields listed at the first.
func (f *Field) All() iter.Seq2[string, *Field] {
	return func(yield func(string, *Field) bool) { f.walk("", map[*Group]bool{}, yield) }
}

func (f *Field) walk(path string, seen map[*Group]bool, yield func(string, *Field) bool) bool {
	if f.Parts == nil || seen[f.Parts] {
		return true
	}
	seen[f.Parts], seen[f.Parts.Extends] = true, true
	for _, part := range f.Parts.Fields {
		inner := Join(path+f.Steps, part.Name)
		if !part.Unlisted && !yield(inner, part) || !part.walk(inner, seen, yield) {
			return false
		}
	}
	return true
}

// maxChoices bounds the values of all enums, each counted once for every field that has it.
const maxChoices = 1_000_000

// CheckSize refuses an outline that has a path beyond MaxPathBytes, or too many choices.
func (f *Field) CheckSize() error {
	choices := 0
	for path, field := range f.All() {
		if len(path) > MaxPathBytes {
			return &Error{fmt.Sprintf("The path of a field is longer than %d bytes, which is the limit", MaxPathBytes), "Flatten the schema."}
		}
		if choices += len(field.Choices); choices > maxChoices {
			return &Error{fmt.Sprintf("The schema's fields have more than %d enum values together, which is the limit", maxChoices), "Use the large enums in fewer fields."}
		}
	}
	return nil
}

// Lookup returns the field that a path such as "lines[].qty" ends in. The error is an *Error.
func (f *Field) Lookup(path string) (*Field, error) {
	way, _, err := f.way(path)
	if err != nil {
		return nil, err
	}
	return way[len(way)-1], nil
}

// way returns f and the fields that a path leads through, and the steps into the last of them with which the path ends.
func (f *Field) way(path string) (way []*Field, steps string, err error) {
	way = []*Field{f}
	for rest := path; ; {
		at, walked := way[len(way)-1], path[:len(path)-len(rest)]
		if path != "" && len(rest)%len("[]") == 0 && strings.HasPrefix(at.Steps, rest) {
			return way, rest, nil
		}
		lead := at.Steps
		if walked+lead != "" && !isStep(strings.TrimPrefix(rest, lead)) {
			lead += "."
		}
		inner, entered := strings.CutPrefix(rest, lead)
		next := at.Parts.longestName(inner)
		switch {
		case at.Parts == nil:
			return nil, "", &Error{fmt.Sprintf("%s is of type %s, so it has no fields", Place(walked), at.Type), "End the path there."}
		case !entered:
			return nil, "", &Error{fmt.Sprintf("%s is of type %s", Place(walked), at.Type), fmt.Sprintf("Write %q before the name of one of its fields.", Shorten(walked+lead))}
		case next == nil, isStep(inner) && strings.HasSuffix(lead, "."):
			return nil, "", at.noField(walked, inner)
		}
		way, rest = append(way, next), inner[len(next.Name):]
	}
}

// longestName returns the field that a path starts with. A name in JSON may hold a dot, so several can fit.
func (g *Group) longestName(path string) (found *Field) {
	for _, f := range g.all() {
		rest, starts := strings.CutPrefix(path, f.Name)
		if starts && f.Name != "" && (rest == "" || strings.ContainsAny(rest[:1], ".[{")) && (found == nil || len(f.Name) > len(found.Name)) {
			found = f
		}
	}
	return found
}

func (f *Field) noField(walked, rest string) error {
	name := rest
	if end := strings.IndexAny(rest, ".[{"); end > 0 {
		name = rest[:end]
	}
	var names []string
	for _, part := range f.Parts.Fields {
		if isStep(part.Name) && len(f.Parts.Fields) == 1 {
			return &Error{fmt.Sprintf("%s is of type %s", Place(walked), f.Type), fmt.Sprintf("Write %q for each of its values.", Shorten(walked+part.Name))}
		}
		if !part.Unlisted {
			names = append(names, part.Name)
		}
	}
	fix := "Its fields are: " + Shorten(strings.Join(names, ", ")) + "."
	if nearest := document.Nearest(name, names); nearest != "" {
		fix = fmt.Sprintf("Did you mean %q?", nearest)
	} else if len(names) == 0 {
		fix = "It names no fields."
	}
	return &Error{fmt.Sprintf("%s has no field %q", Place(walked), Shorten(name)), fix}
}

// Follow returns the path that a field of an earlier outline has in f, which differs after a rename. It is "" if the field is gone.
func (f *Field) Follow(earlier *Field, path string) string {
	way, steps, err := earlier.way(path)
	if err != nil {
		return ""
	}
	at, present := f, ""
	for _, old := range way[1:] {
		next := at.Parts.successor(old)
		if next == nil {
			return ""
		}
		at, present = next, Join(present+at.Steps, next.Name)
	}
	if strings.HasPrefix(at.Steps, steps) {
		present += steps
	}
	return present
}

// successor returns the field with the key of an earlier one, or else with its name.
func (g *Group) successor(old *Field) *Field {
	for _, same := range []func(*Field) bool{func(f *Field) bool { return f.Key == old.Key }, func(f *Field) bool { return f.Name == old.Name }} {
		if i := slices.IndexFunc(g.all(), same); i >= 0 {
			return g.Fields[i]
		}
	}
	return nil
}
