package avro

import "slices"

// equivalent is Java's test for a name that is defined twice. It overlooks docs, aliases and an enum's default.
func equivalent(a, b *Schema) bool {
	c := comparison{assumed: map[[2]*Schema]bool{}}
	return c.types(a, b)
}

// identical overlooks nothing but spelling.
func identical(a, b *Schema) bool {
	if a == b {
		return true
	}
	c := comparison{strict: true, assumed: map[[2]*Schema]bool{}}
	return c.types(a, b)
}

type comparison struct {
	strict bool
	// assumed holds the pairs met so far. Any difference ends the comparison, so they count as equal.
	assumed map[[2]*Schema]bool
}

func (c *comparison) types(a, b *Schema) bool {
	if a == b || c.assumed[[2]*Schema{a, b}] {
		return true
	}
	if a.Kind != b.Kind || a.Name != b.Name || a.Size != b.Size || a.Doc == forwardReference || b.Doc == forwardReference {
		return false
	}
	if c.strict && (a.Doc != b.Doc || a.EnumDefault != b.EnumDefault || a.isError != b.isError || !slices.Equal(a.Aliases, b.Aliases)) {
		return false
	}
	if a.Named() {
		c.assumed[[2]*Schema{a, b}] = true
	}
	return slices.Equal(a.Symbols, b.Symbols) &&
		sameProperties(a.properties, b.properties) &&
		(a.Element == nil || c.types(a.Element, b.Element)) &&
		slices.EqualFunc(a.Branches, b.Branches, c.types) &&
		slices.EqualFunc(a.Fields, b.Fields, c.fields)
}

func (c *comparison) fields(a, b *Field) bool {
	if c.strict && (a.Doc != b.Doc || !slices.Equal(a.Aliases, b.Aliases)) {
		return false
	}
	return a.Name == b.Name && a.order == b.order && a.SameDefault(b) &&
		sameProperties(a.properties, b.properties) && c.types(a.Type, b.Type)
}

func sameProperties(a, b []property) bool {
	return slices.Equal(a, b) || len(a) == len(b) && slices.Equal(canonicalProperties(a), canonicalProperties(b))
}

// SameDefault reports whether two fields have the same default, however it is spelled, or both have none.
func (f *Field) SameDefault(other *Field) bool {
	return f.HasDefault == other.HasDefault && (!f.HasDefault || sameJSON(f.Default, other.Default))
}
