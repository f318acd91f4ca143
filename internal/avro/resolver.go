package avro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Resolver reads what one schema wrote as another, and decides as Avro Java's
// decoder does. That is not always as Java's compatibility check expects: the
// decoder first renames the writer's types and fields by the reader's aliases,
// and then takes the first branch of a union that looks right, not one that works.
//
// A Resolver remembers its decisions, so it is not safe for concurrent use.
type Resolver struct {
	// typeAliases gives a full name for each alias, and fieldAliases a field's name for each record and alias.
	typeAliases  map[string]string
	fieldAliases map[string]map[string]string
	clash        string

	sources  map[[2]*Schema][]*Field
	branches map[[2]*Schema][]int
	glanced  map[[2]*Schema]bool
	defaults map[*Field]any
	values   int
}

// NewResolver prepares to read the writer's values with the reader.
func NewResolver(writer, reader *Schema) *Resolver {
	r := new(Resolver)
	r.collectAliases(reader, map[*Schema]bool{})
	switch {
	case r.typeAliases == nil && r.fieldAliases == nil:
	case equivalent(writer, reader):
		r.typeAliases, r.fieldAliases = nil, nil // The decoder sees nothing to rename.
	default:
		writer.Walk(r.findClash)
	}
	return r
}

// collectAliases lets the type that is used last have an alias that two claim.
func (r *Resolver) collectAliases(s *Schema, seen map[*Schema]bool) {
	for _, alias := range s.Aliases {
		remember(&r.typeAliases, strings.TrimPrefix(alias, "."), s.Name)
	}
	if s.Element != nil {
		r.collectAliases(s.Element, seen)
	}
	for _, branch := range s.Branches {
		r.collectAliases(branch, seen)
	}
	if s.Kind != Record || seen[s] {
		return
	}
	seen[s] = true
	var renames map[string]string
	for _, f := range s.Fields {
		for _, alias := range f.Aliases {
			remember(&renames, alias, f.Name)
		}
		r.collectAliases(f.Type, seen)
	}
	if renames != nil {
		remember(&r.fieldAliases, s.Name, renames)
	}
}

// Clash says how the reader's aliases give two branches of a union, or two fields of a
// record, of the writer one name. The decoder then reads nothing at all. It is empty if they do not.
func (r *Resolver) Clash() string { return r.clash }

func (r *Resolver) findClash(s *Schema) {
	first := map[string]string{}
	claim := func(name, renamed string) {
		if other, taken := first[renamed]; taken && r.clash == "" {
			r.clash = fmt.Sprintf("both %s and %s are taken for %s", other, name, renamed)
		}
		first[renamed] = name
	}
	for _, branch := range s.Branches {
		if branch.Named() {
			claim(branch.Name, r.Rename(branch))
		}
	}
	if r.fieldAliases[r.Rename(s)] != nil {
		for _, f := range s.Fields {
			claim(f.Name, r.fieldName(s, f))
		}
	}
}

// remember makes a map only when it is needed, which for most schemas is never.
func remember[K comparable, V any](m *map[K]V, key K, value V) V {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
	return value
}

// Rename gives the full name by which the decoder knows one of the writer's named types.
func (r *Resolver) Rename(writer *Schema) string {
	return cmp.Or(r.typeAliases[writer.Name], writer.Name)
}

// NamesMatch reports whether the decoder takes the writer's named type for the reader's.
func (r *Resolver) NamesMatch(writer, reader *Schema) bool {
	_, short := qualify(r.Rename(writer), "")
	return short == reader.ShortName()
}

func (r *Resolver) fieldName(writer *Schema, f *Field) string {
	return cmp.Or(r.fieldAliases[r.Rename(writer)][f.Name], f.Name)
}

// Source gives the writer's field that the decoder reads into the reader's field at a position, or nil.
func (r *Resolver) Source(writer, reader *Schema, position int) *Field {
	name := reader.Fields[position].Name
	if r.fieldAliases[r.Rename(writer)] == nil {
		if position < len(writer.Fields) && writer.Fields[position].Name == name {
			return writer.Fields[position]
		}
		return writer.Field(name)
	}
	key := [2]*Schema{writer, reader}
	sources := r.sources[key]
	if sources == nil {
		sources = remember(&r.sources, key, make([]*Field, len(reader.Fields)))
		for _, f := range writer.Fields {
			if i := reader.FieldIndex(r.fieldName(writer, f)); i >= 0 {
				sources[i] = f
			}
		}
	}
	return sources[position]
}

// Branch gives the branch of the reader's union into which the decoder reads
// the writer's branch at a position, or -1. A writer that is no union has only position 0.
func (r *Resolver) Branch(writer, reader *Schema, position int) int {
	written := writer.Alternatives()
	if branch := written[position]; !branch.Named() {
		return r.firstMatch(branch, reader)
	}
	const undecided = -2
	key := [2]*Schema{writer, reader}
	chosen := r.branches[key]
	if chosen == nil {
		chosen = remember(&r.branches, key, slices.Repeat([]int{undecided}, len(written)))
		if r.twins(writer, reader) {
			for i := range chosen {
				chosen[i] = i
			}
		}
	}
	if chosen[position] == undecided {
		chosen[position] = r.firstMatch(written[position], reader)
	}
	return chosen[position]
}

func (r *Resolver) firstMatch(writer, union *Schema) int {
	name := r.Rename(writer)
	if i := slices.IndexFunc(union.Branches, func(b *Schema) bool { return b.Kind == writer.Kind && b.Name == name }); i >= 0 {
		return i
	}
	if writer.Kind != Record {
		return slices.IndexFunc(union.Branches, func(b *Schema) bool { return Promotes(writer.Kind, b.Kind) })
	}
	match := -1
	for i, branch := range union.Branches {
		if branch.Kind == Record && (match < 0 || r.NamesMatch(writer, branch)) && r.looksReadable(writer, branch) {
			match = i
		}
	}
	return match
}

// looksReadable is the decoder's glance at a record: it sees faults in its fields, but not inside those.
func (r *Resolver) looksReadable(writer, reader *Schema) bool {
	key := [2]*Schema{writer, reader}
	if known, ok := r.glanced[key]; ok {
		return known
	}
	remember(&r.glanced, key, true)
	for i, f := range reader.Fields {
		source := r.Source(writer, reader, i)
		if source == nil && !f.HasDefault || source != nil && !r.looksResolved(source.Type, f.Type) {
			return remember(&r.glanced, key, false)
		}
	}
	return true
}

func (r *Resolver) looksResolved(writer, reader *Schema) bool {
	switch {
	case writer.Kind == Union:
		return true
	case reader.Kind == Union:
		return r.firstMatch(writer, reader) >= 0
	case writer.Kind != reader.Kind:
		return Promotes(writer.Kind, reader.Kind)
	case writer.Kind == Record:
		for i, f := range reader.Fields {
			if !f.HasDefault && r.Source(writer, reader, i) == nil {
				return false
			}
		}
		return true
	}
	return !writer.Named() || r.NamesMatch(writer, reader) && writer.Size == reader.Size
}

// twins reports whether two types are alike but for namespaces. The decoder pairs the branches of such unions by position.
func (r *Resolver) twins(writer, reader *Schema) bool {
	seen := map[[2]*Schema]bool{}
	var alike func(writer, reader *Schema) bool
	alike = func(writer, reader *Schema) bool {
		if writer.Kind != reader.Kind || writer.Size != reader.Size || writer.Named() && !r.NamesMatch(writer, reader) {
			return false
		}
		if key := [2]*Schema{writer, reader}; writer.Named() {
			if seen[key] {
				return true
			}
			seen[key] = true
		}
		return slices.Equal(writer.Symbols, reader.Symbols) &&
			(writer.Element == nil || alike(writer.Element, reader.Element)) &&
			slices.EqualFunc(writer.Branches, reader.Branches, alike) &&
			slices.EqualFunc(writer.Fields, reader.Fields, func(w, f *Field) bool {
				return r.fieldName(writer, w) == f.Name && alike(w.Type, f.Type)
			})
	}
	return alike(writer, reader)
}
