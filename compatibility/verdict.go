package compatibility

import (
	"slices"

	"countersign/internal/avro"
)

// maxSteps bounds the pairs of types that one comparison looks at. Only unions
// of thousands of branches, each tried against each, come near it.
const maxSteps = 5_000_000

// maxRecordPairs bounds its memory, and how deep two recursive schemas can lead it.
const maxRecordPairs = 200_000

// Compatible reports whether reader can read all that writer can write.
func Compatible(reader, writer *avro.Schema) bool {
	j := judge{root: reader}
	return j.accepts(reader, writer)
}

type pair struct{ reader, writer *avro.Schema }

type verdict uint8

const (
	pending verdict = iota + 1
	assumed         // pending, and something has been built on its turning out well
	good
	bad
)

// judge applies the rules of Avro Java's SchemaCompatibility.
//
// A pair of records that is met again inside itself is assumed to be readable.
// Java keeps what it built on that assumption even when it proves wrong; the
// judge forgets it and starts again, which is the only way in which they differ.
type judge struct {
	root    *avro.Schema
	records map[pair]verdict
	misled  bool
	steps   int
	// hasAliases says, once surveyed, whether any field of the reader has an alias.
	surveyed, hasAliases bool
	// ambiguous is a reader's field that matched two of a writer's. Java throws
	// on that, even in a branch of a union that it would not have chosen.
	ambiguous *avro.Field
}

func (j *judge) accepts(reader, writer *avro.Schema) bool {
	return j.readable(reader, writer) && j.ambiguous == nil && !j.exhausted()
}

func (j *judge) exhausted() bool { return j.steps > maxSteps }

func (j *judge) readable(reader, writer *avro.Schema) bool {
	for {
		ok := j.types(reader, writer)
		if !j.misled {
			return ok
		}
		j.misled = false
		j.steps += len(j.records)
		for p, v := range j.records {
			if v != bad {
				delete(j.records, p)
			}
		}
	}
}

func (j *judge) types(reader, writer *avro.Schema) bool {
	if j.steps++; j.exhausted() {
		return false
	}
	switch {
	case writer.Kind == avro.Union:
		ok := true
		for _, branch := range writer.Branches {
			ok = j.types(reader, branch) && ok
		}
		return ok
	case reader.Kind == avro.Union:
		return slices.ContainsFunc(reader.Branches, func(branch *avro.Schema) bool { return !j.exhausted() && j.types(branch, writer) })
	case reader.Kind != writer.Kind:
		return avro.Promotes(writer.Kind, reader.Kind)
	}
	switch reader.Kind {
	case avro.Array, avro.Map:
		return j.types(reader.Element, writer.Element)
	case avro.Fixed:
		return namesMatch(reader, writer) && reader.Size == writer.Size
	case avro.Enum:
		if !namesMatch(reader, writer) {
			return false
		}
		j.steps += len(writer.Symbols) / 16
		return reader.EnumDefault != "" || len(missingSymbols(reader, writer)) == 0
	case avro.Record:
		return j.record(reader, writer)
	default:
		return true
	}
}

func (j *judge) record(reader, writer *avro.Schema) bool {
	ok := namesMatch(reader, writer)
	if !ok && !j.mayBeAmbiguous() {
		return false
	}
	key := pair{reader, writer}
	switch j.records[key] {
	case pending, assumed:
		j.records[key] = assumed
		return true
	case good:
		return true
	case bad:
		return false
	}
	if j.records == nil {
		j.records = map[pair]verdict{}
	}
	if len(j.records) > maxRecordPairs {
		j.steps += maxSteps
	}
	j.records[key] = pending
	j.steps += len(reader.Fields)
	for i, f := range reader.Fields {
		switch source, rival := sourceOf(f, i, writer); {
		case rival != nil:
			j.ambiguous, ok = f, false
		case source == nil:
			ok = ok && f.HasDefault
		default:
			ok = j.types(f.Type, source.Type) && ok
		}
	}
	if ok {
		j.records[key] = good
		return true
	}
	j.misled = j.misled || j.records[key] == assumed
	j.records[key] = bad
	return false
}

// mayBeAmbiguous says whether it is worth looking into records whose names already differ.
func (j *judge) mayBeAmbiguous() bool {
	if !j.surveyed {
		j.surveyed = true
		j.root.Walk(func(s *avro.Schema) {
			if slices.ContainsFunc(s.Fields, func(f *avro.Field) bool { return len(f.Aliases) > 0 }) {
				j.hasAliases = true
			}
		})
	}
	return j.hasAliases
}

func namesMatch(reader, writer *avro.Schema) bool {
	return reader.Name == writer.Name || reader.ShortName() == writer.ShortName() || slices.Contains(reader.Aliases, writer.Name)
}

// sourceOf finds the writer's field that a reader's field matches by name or
// alias, and a second match if there is one. Most fields keep their position.
func sourceOf(f *avro.Field, position int, writer *avro.Schema) (source, rival *avro.Field) {
	if position < len(writer.Fields) && writer.Fields[position].Name == f.Name {
		source = writer.Fields[position]
	} else {
		source = writer.Field(f.Name)
	}
	for _, alias := range f.Aliases {
		switch match := writer.Field(alias); {
		case match == nil:
		case source != nil:
			return source, match
		default:
			source = match
		}
	}
	return source, nil
}

// missingSymbols lists the writer's symbols that the reader lacks.
func missingSymbols(reader, writer *avro.Schema) []string {
	var missing []string
	for i, symbol := range writer.Symbols {
		if (i >= len(reader.Symbols) || reader.Symbols[i] != symbol) && reader.SymbolIndex(symbol) < 0 {
			missing = append(missing, symbol)
		}
	}
	return missing
}
