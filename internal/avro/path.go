package avro

import (
	"fmt"
	"slices"
	"strings"
)

// The steps of a path that are not names: into an array's items and a map's values.
const (
	itemsStep  = "[]"
	valuesStep = "{}"
)

// ElementStep is how a path enters this array or map.
func (s *Schema) ElementStep() string {
	if s.Kind == Map {
		return valuesStep
	}
	return itemsStep
}

// JoinPath joins steps, or whole paths, into one such as "lines[].qty". Empty ones are left out.
func JoinPath(steps ...string) string {
	var path strings.Builder
	for _, step := range steps {
		if path.Len() > 0 && step != "" && step[0] != '[' && step[0] != '{' {
			path.WriteByte('.')
		}
		path.WriteString(step)
	}
	return path.String()
}

// BranchName is how a path enters one branch of this union: "string", "array", or a named
// type's own name, with its namespace only if another branch is called the same. A record
// that is called "array", beside an array, is "record_array".
func (s *Schema) BranchName(branch *Schema) string {
	if branch.Name == "" {
		return string(branch.Kind)
	}
	for _, other := range s.Branches {
		if other != branch && other.ShortName() == branch.ShortName() {
			return strings.ReplaceAll(branch.Name, ".", "_")
		}
		if other.Name == "" && string(other.Kind) == branch.ShortName() {
			return string(branch.Kind) + "_" + branch.ShortName()
		}
	}
	return branch.ShortName()
}

// BranchNames lists the names of the union's branches, but for null.
func (s *Schema) BranchNames() []string {
	var names []string
	for _, branch := range s.Branches {
		if branch.Kind != Null {
			names = append(names, s.BranchName(branch))
		}
	}
	return names
}

// Branch returns the union's branch that has a BranchName, or nil.
func (s *Schema) Branch(name string) *Schema {
	for _, branch := range s.Branches {
		// Comparing the ends first keeps a union of many branches from costing their square.
		if branch.Kind != Null && (branch.Name == "" || strings.HasSuffix(name, branch.ShortName())) && s.BranchName(branch) == name {
			return branch
		}
	}
	return nil
}

// Place is where a path leads.
type Place struct {
	// Type is the type there. Of a union of null and one other type, it is that other.
	Type *Schema
	// Nullable says that the value, or anything on the way to it, may be null.
	Nullable bool
	// Field is the last field on the way.
	Field *Field
}

// Lookup follows a dotted path of field names. "[]" enters an array and "{}" a
// map, as in "lines[].qty", and a branch's name enters a union. A place has only the spelling that JoinPath gives it,
// since others compare paths as text. The error is an *Error whose Path is empty.
func (s *Schema) Lookup(path string) (Place, error) {
	var place Place
	place.enter(s)
	var steps []string
	for rest := path; ; {
		walked := strings.TrimSuffix(path[:len(path)-len(rest)], ".")
		step := rest
		if strings.HasPrefix(rest, itemsStep) || strings.HasPrefix(rest, valuesStep) {
			step = rest[:len(itemsStep)]
		} else if end := strings.IndexAny(rest, ".[{"); end > 0 {
			step = rest[:end]
		}
		if err := place.follow(step, walked); err != nil {
			return Place{}, err
		}
		steps = append(steps, step)
		if rest = rest[len(step):]; rest == "" {
			break
		}
		rest = strings.TrimPrefix(rest, ".")
	}
	if spelled := JoinPath(steps...); spelled != path {
		return Place{}, &Error{Message: fmt.Sprintf("%q has a dot too many or too few", excerpt(path)), Fix: fmt.Sprintf("Write %q.", spelled)}
	}
	return place, nil
}

func (p *Place) enter(s *Schema) {
	inner, nullable := s.Optional()
	p.Type, p.Nullable = inner, p.Nullable || nullable
}

func (p *Place) follow(step, walked string) *Error {
	where := "the schema"
	if walked != "" {
		where = fmt.Sprintf("%q", excerpt(walked))
	}
	switch s := p.Type; {
	case s.Element != nil && step == s.ElementStep():
		p.enter(s.Element)
	case s.Element != nil:
		return &Error{
			Message: fmt.Sprintf("%s holds many values (%s), so it has no field %q", where, s, excerpt(step)),
			Fix:     fmt.Sprintf("Write %q for each of them.", walked+s.ElementStep()),
		}
	case s.Kind == Union && s.Branch(step) != nil:
		p.Type, p.Nullable = s.Branch(step), true
	case s.Kind == Union:
		return &Error{
			Message: fmt.Sprintf("%s is a union, and has no branch %q", where, excerpt(step)),
			Fix:     suggest(step, s.BranchNames(), "Go on with the name of a branch: "+excerpt(strings.Join(s.BranchNames(), ", "))+"."),
		}
	case s.Kind != Record:
		return &Error{
			Message: fmt.Sprintf("%s is of type %s, so it has no %q", where, s, excerpt(step)),
			Fix:     "End the path there: it can lead only through records, unions, arrays and maps.",
		}
	case s.Field(step) == nil:
		return &Error{Message: fmt.Sprintf("%s has no field %q", where, excerpt(step)), Fix: s.suggestField(step)}
	default:
		p.Field = s.Field(step)
		p.enter(p.Field.Type)
	}
	return nil
}

func (s *Schema) suggestField(name string) string {
	names := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		names[i] = f.Name
		for _, alias := range f.Aliases {
			if alias == name {
				return fmt.Sprintf("It is now called %q.", f.Name)
			}
		}
	}
	if len(names) == 0 {
		return "The record has no fields."
	}
	return suggest(name, names, "Its fields are: "+excerpt(strings.Join(names, ", "))+".")
}

// Follow returns the path that a field of an earlier version has now, by the aliases. It is "" if the field is gone.
func (s *Schema) Follow(path string) string {
	present := ""
	for step := range strings.SplitSeq(path, ".") {
		record := s
		if present != "" {
			place, err := s.Lookup(present)
			if err != nil {
				return ""
			}
			record = place.Type
		}
		name := strings.TrimRight(step, "[]{}")
		if record.Field(name) == nil {
			for _, field := range record.Fields {
				if slices.Contains(field.Aliases, name) {
					step = field.Name + step[len(name):]
					break
				}
			}
		}
		present = JoinPath(present, step)
	}
	if _, err := s.Lookup(present); err != nil {
		return ""
	}
	return present
}
