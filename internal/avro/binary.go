package avro

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
)

// Decode reads exactly one value. It is safe on any bytes: see maxValues and maxValueDepth.
func Decode(s *Schema, data []byte) (any, error) {
	c := Cursor{data: data}
	v := c.value(s, 0)
	if err := c.end(); err != nil {
		return nil, err
	}
	return v, nil
}

func (c *Cursor) value(s *Schema, depth int) any {
	switch s.Kind {
	case Boolean:
		return c.ReadBool()
	case Int:
		return c.ReadInt()
	case Long:
		return c.ReadLong()
	case Float:
		return c.ReadFloat()
	case Double:
		return c.ReadDouble()
	case Bytes:
		return append([]byte{}, c.ReadBytes()...)
	case String:
		return string(c.ReadString())
	case Fixed:
		return append([]byte{}, c.ReadFixed(s.Size)...)
	case Enum:
		if i := c.ReadIndex(len(s.Symbols)); c.err == nil {
			return s.Symbols[i]
		}
	case Union:
		if i := c.ReadIndex(len(s.Branches)); c.err == nil {
			return Branch{Index: i, Value: c.value(s.Branches[i], depth)}
		}
	case Record:
		record := make(map[string]any, len(s.Fields))
		c.eachField(s, depth, func(f *Field) { record[f.Name] = c.value(f.Type, depth+1) })
		return record
	case Array:
		items := []any{}
		c.eachItem(s, depth, func([]byte) { items = append(items, c.value(s.Element, depth+1)) })
		return items
	case Map:
		entries := map[string]any{}
		c.eachItem(s, depth, func(key []byte) { entries[string(key)] = c.value(s.Element, depth+1) })
		return entries
	}
	return nil
}

// Encode gives a value's binary form. A map's entries are written in the order of their keys.
func Encode(s *Schema, v any) ([]byte, error) {
	var e encoder
	if err := e.value(s, v, 0); err != nil {
		return nil, err
	}
	return e.out, nil
}

type encoder struct{ out []byte }

func (e *encoder) long(n int64) { e.out = binary.AppendVarint(e.out, n) }
func (e *encoder) count(n int)  { e.long(int64(n)) }
func (e *encoder) raw(b []byte) { e.out = append(e.out, b...) }

func (e *encoder) float(f float32) {
	e.out = binary.LittleEndian.AppendUint32(e.out, math.Float32bits(f))
}

func (e *encoder) double(f float64) {
	e.out = binary.LittleEndian.AppendUint64(e.out, math.Float64bits(f))
}

func (e *encoder) boolean(b bool) {
	if b {
		e.out = append(e.out, 1)
	} else {
		e.out = append(e.out, 0)
	}
}

func (e *encoder) text(s string) {
	e.count(len(s))
	e.out = append(e.out, s...)
}

// binary writes the value of a bytes or a fixed.
func (e *encoder) binary(s *Schema, b []byte) *Error {
	if s.Kind == Bytes {
		e.count(len(b))
	} else if len(b) != s.Size {
		return errorf("%s holds exactly %d bytes, not %d", s, s.Size, len(b))
	}
	e.raw(b)
	return nil
}

// holds reports whether v has the Go type that stands for a value of s.
func (s *Schema) holds(v any) bool {
	switch v := v.(type) {
	case nil:
		return s.Kind == Null
	case bool:
		return s.Kind == Boolean
	case int32:
		return s.Kind == Int
	case int64:
		return s.Kind == Long
	case float32:
		return s.Kind == Float
	case float64:
		return s.Kind == Double
	case []byte:
		return s.Kind == Bytes || s.Kind == Fixed && len(v) == s.Size
	case string:
		return s.Kind == String || s.SymbolIndex(v) >= 0
	case []any:
		return s.Kind == Array
	case map[string]any:
		return s.Kind == Record || s.Kind == Map
	case Branch:
		return v.Index >= 0 && v.Index < len(s.Branches)
	}
	return false
}

// admit is the first step of every walk over a value.
func (s *Schema) admit(v any, depth int) *Error {
	if depth > maxValueDepth+1 {
		return valueTooDeep()
	}
	if !s.holds(v) {
		return errorf("this %T is not a value of %s", v, s)
	}
	return nil
}

func (e *encoder) value(s *Schema, v any, depth int) *Error {
	if err := s.admit(v, depth); err != nil {
		return err
	}
	switch v := v.(type) {
	case bool:
		e.boolean(v)
	case int32:
		e.long(int64(v))
	case int64:
		e.long(v)
	case float32:
		e.float(v)
	case float64:
		e.double(v)
	case []byte:
		return e.binary(s, v)
	case string:
		if s.Kind == Enum {
			e.count(s.SymbolIndex(v))
		} else {
			e.text(v)
		}
	case Branch:
		e.count(v.Index)
		return e.value(s.Branches[v.Index], v.Value, depth)
	case []any:
		return e.items(s, v, depth)
	case map[string]any:
		if s.Kind == Map {
			return e.entries(s, v, depth)
		}
		for _, f := range s.Fields {
			if err := e.value(f.Type, v[f.Name], depth+1); err != nil {
				return err.under(f.Name)
			}
		}
	}
	return nil
}

// openBlock starts an array or a map of one block. A count of 0 ends it.
func (e *encoder) openBlock(count int) {
	if count > 0 {
		e.count(count)
	}
}

func (e *encoder) items(s *Schema, items []any, depth int) *Error {
	e.openBlock(len(items))
	for _, item := range items {
		if err := e.value(s.Element, item, depth+1); err != nil {
			return err.under(itemsStep)
		}
	}
	e.count(0)
	return nil
}

func (e *encoder) entries(s *Schema, entries map[string]any, depth int) *Error {
	e.openBlock(len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		e.text(key)
		if err := e.value(s.Element, entries[key], depth+1); err != nil {
			return err.under(valuesStep)
		}
	}
	e.count(0)
	return nil
}
