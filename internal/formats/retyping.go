package formats

import (
	"cmp"
	"slices"
	"strings"

	"countersign/compatibility"
	"countersign/internal/avro"
	"countersign/internal/fieldpath"
	"countersign/internal/finding"
	"countersign/internal/outline"
)

// Retyping is a change to the type of one field.
type Retyping struct {
	Before, After string
	// Widened says that the new type holds every value of the old one.
	Widened bool
}

// TypeComparison compares the types of two schemas, path by path. It checks the whole schemas at most once.
type TypeComparison struct {
	before, after Schema
	// faults has what keeps the later schema from reading the earlier one's data.
	faults []finding.Finding
	// listedAt has the path at which each field of the later schema is first listed. It is nil until faults is known.
	listedAt map[*outline.Field]string
}

// CompareTypes begins a comparison.
func CompareTypes(before, after Schema) *TypeComparison {
	return &TypeComparison{before: before, after: after}
}

// At says how the type at a path changes for a program that goes on reading it. It is nil if that
// program has nothing to adapt, and if either schema lacks the path.
func (c *TypeComparison) At(path string) *Retyping {
	before, after := c.before, c.after
	if before.Format() != after.Format() || before.CheckPath(path) != nil || after.CheckPath(path) != nil {
		return nil
	}
	if AvroOf(before) != nil {
		was, _ := AvroOf(before).Lookup(path)
		is, _ := AvroOf(after).Lookup(path)
		if compatibility.Compatible(was.Type, is.Type) && (was.Nullable || !is.Nullable) {
			return nil
		}
		return &Retyping{typeAt(was), typeAt(is), compatibility.Compatible(is.Type, was.Type)}
	}
	return c.outlinesAt(path)
}

// outlinesAt gives the first retyping at or below a path that is no widening, or else the first that is one.
func (c *TypeComparison) outlinesAt(path string) (found *Retyping) {
	was, _ := OutlineOf(c.before).Lookup(path)
	is, _ := OutlineOf(c.after).Lookup(path)
	changes := slices.DeleteFunc(outline.Diff(was, is), func(c outline.Change) bool { return c.Kind != "retyped" || c.Before == "optional "+c.After })
	for _, change := range slices.Backward(changes) {
		widened := c.readable(outline.Join(strings.TrimSuffix(path, is.Steps), change.Path))
		if change.Path != "" {
			change.Before, change.After = "having "+change.Path+" as "+change.Before, "having it as "+change.After
		}
		if found == nil || found.Widened || !widened {
			found = &Retyping{change.Before, change.After, widened}
		}
	}
	return found
}

// readable reports whether the later schema reads the earlier one's values at a path.
func (c *TypeComparison) readable(path string) bool {
	if c.listedAt == nil {
		c.faults, c.listedAt = checkReading(c.after, c.before, finding.Roles{}, false), map[*outline.Field]string{}
		for at, field := range c.after.Fields() {
			c.listedAt[field] = at
		}
	}
	// A fault is reported where its field is first listed, which for a type that is used twice may be another path.
	field, _ := OutlineOf(c.after).Lookup(path)
	listed := cmp.Or(c.listedAt[field], path)
	return !slices.ContainsFunc(c.faults, func(f finding.Finding) bool { return fieldpath.Overlap(f.Path, listed) })
}

func typeAt(place avro.Place) string {
	if place.Nullable {
		return "optional " + place.Type.String()
	}
	return place.Type.String()
}
