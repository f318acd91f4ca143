package avro

import "slices"

// Resolve turns a value of the writer's schema into one of the reader's, which may share memory
// with it. Logical types play no part. Errors lists every field that fails.
func Resolve(writer, reader *Schema, v any) (any, error) {
	r := NewResolver(writer, reader)
	if r.clash != "" {
		return nil, errorf("through the reader's aliases, %s", r.clash)
	}
	resolved, err := r.value(writer, reader, v, 0)
	if err != nil {
		return nil, err
	}
	return resolved, nil
}

func (r *Resolver) value(writer, reader *Schema, v any, depth int) (any, *Error) {
	if err := writer.admit(v, depth); err != nil {
		return nil, err
	}
	written, position := writer, 0
	if branch, ok := v.(Branch); ok {
		written, position, v = writer.Branches[branch.Index], branch.Index, branch.Value
		if reader.Kind != Union {
			return r.value(written, reader, v, depth)
		}
	}
	if reader.Kind != Union {
		return r.single(writer, reader, v, depth)
	}
	i := r.Branch(writer, reader, position)
	if i < 0 {
		return nil, errorf("found %s, which is no branch of the reader's union (%s)", r.asWritten(written), reader)
	}
	if err := written.admit(v, depth); err != nil {
		return nil, err
	}
	var err *Error
	if written.Kind == Record { // The decoder has settled on the branch, whatever its name.
		v, err = r.record(written, reader.Branches[i], v.(map[string]any), depth)
	} else {
		v, err = r.single(written, reader.Branches[i], v, depth)
	}
	return Branch{Index: i, Value: v}, err
}

func (r *Resolver) asWritten(writer *Schema) string {
	if name := r.Rename(writer); name != writer.Name {
		return fullName(writer) + " (by an alias, " + name + ")"
	}
	return fullName(writer)
}

func fullName(s *Schema) string {
	if s.Named() {
		return string(s.Kind) + " " + s.Name
	}
	return s.String()
}

// single resolves between two types of which neither is a union.
func (r *Resolver) single(writer, reader *Schema, v any, depth int) (any, *Error) {
	switch {
	case Promotes(writer.Kind, reader.Kind):
		return promote(v, reader.Kind), nil
	case writer.Kind != reader.Kind, writer.Named() && !r.NamesMatch(writer, reader) && !sameRecord(writer, reader):
		return nil, errorf("found %s, expecting %s", r.asWritten(writer), fullName(reader))
	case writer.Size != reader.Size:
		return nil, errorf("found %d bytes, expecting %d", writer.Size, reader.Size)
	}
	switch v := v.(type) {
	case string:
		if reader.Kind == String || reader.SymbolIndex(v) >= 0 {
			return v, nil
		}
		if reader.EnumDefault == "" {
			return nil, errorf("the reader's %s has no symbol %s, and no default", reader, v)
		}
		return reader.EnumDefault, nil
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			var err *Error
			if items[i], err = r.value(writer.Element, reader.Element, item, depth+1); err != nil {
				return nil, err.under(itemsStep)
			}
		}
		return items, nil
	case map[string]any:
		if reader.Kind == Record {
			return r.record(writer, reader, v, depth)
		}
		entries := make(map[string]any, len(v))
		for key, entry := range v {
			var err *Error
			if entries[key], err = r.value(writer.Element, reader.Element, entry, depth+1); err != nil {
				return nil, err.under(valuesStep)
			}
		}
		return entries, nil
	}
	return v, nil
}

// sameRecord holds records to the specification. Java's decoder does not look at their names.
func sameRecord(writer, reader *Schema) bool {
	return writer.Kind == Record && (writer.ShortName() == reader.ShortName() || slices.Contains(reader.Aliases, writer.Name))
}

func promote(v any, to Kind) any {
	switch v := v.(type) {
	case int32:
		return promote(int64(v), to)
	case int64:
		if to == Float {
			return float32(v)
		}
		if to == Double {
			return float64(v)
		}
	case float32:
		return float64(v)
	case string:
		return []byte(v)
	case []byte:
		return string([]rune(string(v))) // U+FFFD takes the place of each byte that is not UTF-8.
	}
	return v
}

func (r *Resolver) record(writer, reader *Schema, written map[string]any, depth int) (any, *Error) {
	if r.values += len(reader.Fields); r.values > maxValues {
		return nil, tooManyValues()
	}
	record := make(map[string]any, len(reader.Fields))
	var faults *Error
	for i, f := range reader.Fields {
		var err *Error
		if source := r.Source(writer, reader, i); source == nil {
			record[f.Name], err = r.fallback(f)
		} else {
			record[f.Name], err = r.value(source.Type, f.Type, written[source.Name], depth+1)
		}
		if err != nil {
			faults = faults.and(err.under(f.Name))
		}
	}
	return record, faults
}

func (r *Resolver) fallback(f *Field) (any, *Error) {
	if !f.HasDefault {
		return nil, errorf("the data lacks this field, and the reader has no default for it")
	}
	if v, ok := r.defaults[f]; ok {
		return v, nil
	}
	if r.values > maxValues {
		return nil, tooManyValues()
	}
	v, steps, err := f.MeasuredDefault()
	r.values += steps / 4
	if err != nil {
		return nil, errorf("the default cannot be used: %v", err)
	}
	return remember(&r.defaults, f, v), nil
}
