package compatibility

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"

	"countersign/internal/avro"
)

// maxSampleSize bounds one sample, counted in values and bytes.
const maxSampleSize = 50_000

// sampler makes small values. It fails for a type that has none, such as a record that contains itself.
type sampler struct {
	size   int
	inside []*avro.Schema
}

// along makes a value of s in which the trail leads somewhere, and which is otherwise as small as it can be.
func (m *sampler) along(s *avro.Schema, trail []step, e evidence) (any, bool) {
	if len(trail) == 0 {
		return m.end(s, e)
	}
	next := trail[0]
	switch s.Kind {
	case avro.Union:
		v, ok := m.along(s.Branches[next.index], trail[1:], e)
		return avro.Branch{Index: next.index, Value: v}, ok
	case avro.Record:
		v, ok := m.along(s.Fields[next.index].Type, trail[1:], e)
		if !ok {
			return nil, false
		}
		return m.fields(s, map[string]any{s.Fields[next.index].Name: v})
	default:
		v, ok := m.along(s.Element, trail[1:], e)
		return collectionOf(s, v), ok
	}
}

func collectionOf(s *avro.Schema, element any) any {
	if s.Kind == avro.Map {
		return map[string]any{"key": element}
	}
	return []any{element}
}

func (m *sampler) end(s *avro.Schema, e evidence) (any, bool) {
	switch {
	case e.value != "":
		v, err := avro.FromJSON(s, []byte(e.value))
		return v, err == nil
	case e.unlike != nil:
		fallback, _ := e.unlike.DefaultValue() // Without a default, every value differs from it.
		if branch, ok := fallback.(avro.Branch); ok {
			fallback = branch.Value
		}
		return m.unlike(s, fallback)
	}
	return m.least(s)
}

// unlike makes a value that is neither empty nor the one to avoid, if it can.
func (m *sampler) unlike(s *avro.Schema, avoid any) (any, bool) {
	for i, branch := range s.Branches {
		if v, ok := m.unlike(branch, avoid); ok && branch.Kind != avro.Null {
			return avro.Branch{Index: i, Value: v}, true
		}
	}
	if s.Element != nil {
		if v, ok := m.least(s.Element); ok {
			return collectionOf(s, v), true
		}
	}
	v, ok := m.least(s)
	if !ok || !reflect.DeepEqual(v, avoid) {
		return v, ok
	}
	switch v := v.(type) {
	case bool:
		return !v, true
	case int32:
		return v + 1, true
	case int64:
		return v + 1, true
	case float32:
		return v + 1, true
	case float64:
		return v + 1, true
	case string:
		if s.Kind == avro.Enum {
			return s.Symbols[len(s.Symbols)-1], true
		}
		return v[:len(v)-1] + "0", true
	}
	return v, true
}

func (m *sampler) least(s *avro.Schema) (any, bool) {
	if m.size += 1 + min(s.Size, maxSampleSize); m.size > maxSampleSize {
		return nil, false
	}
	if s.Logical != "" && s.Logical != avro.Duration {
		v, err := avro.FromJSON(s, []byte(logicalSample(s)))
		return v, err == nil
	}
	switch s.Kind {
	case avro.Fixed:
		return bytes.Repeat([]byte{1}, s.Size), true
	case avro.Enum:
		if len(s.Symbols) == 0 {
			return nil, false
		}
		return s.Symbols[0], true
	case avro.Union:
		return m.branch(s)
	case avro.Record:
		if slices.Contains(m.inside, s) {
			return nil, false
		}
		m.inside = append(m.inside, s)
		defer func() { m.inside = m.inside[:len(m.inside)-1] }()
		return m.fields(s, map[string]any{})
	default:
		return plainSamples[s.Kind], true
	}
}

var plainSamples = map[avro.Kind]any{
	avro.Boolean: true, avro.Int: int32(42), avro.Long: int64(1_700_000_000), avro.Float: float32(1.5), avro.Double: 1.5,
	avro.String: "example", avro.Bytes: []byte("abc"), avro.Array: []any{}, avro.Map: map[string]any{},
}

func logicalSample(s *avro.Schema) string {
	switch l := s.Logical; {
	case l == avro.Date:
		return `"2023-11-14"`
	case l.IsTimeOfDay():
		return `"09:00:00"`
	case l.IsInstant():
		return `"2023-11-14T22:13:20Z"`
	case l.IsLocalTimestamp():
		return `"2023-11-14T22:13:20"`
	case l == avro.UUID:
		return `"3f2b8c1e-5a7d-4e9f-8b6a-1c2d3e4f5a6b"`
	case l == avro.Decimal:
		const digits = "12345"
		return digits[:min(len(digits), s.Precision)] + "e-" + strconv.Itoa(s.Scale)
	}
	return "123.45"
}

func (m *sampler) branch(union *avro.Schema) (any, bool) {
	if i := slices.IndexFunc(union.Branches, func(branch *avro.Schema) bool { return branch.Kind == avro.Null }); i >= 0 {
		return avro.Branch{Index: i}, true
	}
	for i, branch := range union.Branches {
		if v, ok := m.least(branch); ok {
			return avro.Branch{Index: i, Value: v}, true
		}
	}
	return nil, false
}

// fields completes a record.
func (m *sampler) fields(s *avro.Schema, record map[string]any) (any, bool) {
	for _, f := range s.Fields {
		if _, given := record[f.Name]; given {
			continue
		}
		var ok bool
		if record[f.Name], ok = m.least(f.Type); !ok {
			return nil, false
		}
	}
	return record, true
}
