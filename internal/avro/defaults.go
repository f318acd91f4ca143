package avro

import (
	"cmp"
	"strconv"
	"strings"
)

// maxDefaultBytes bounds a default's binary form, which nested defaults can make far larger than its text.
const maxDefaultBytes = 4 * MaxSchemaBytes

// DefaultValue gives the field's default as a value. It fails if there is none, and
// for one that Avro's parser lets by but no reader can use, such as a symbol that the enum lacks.
func (f *Field) DefaultValue() (any, error) {
	v, _, err := f.MeasuredDefault()
	return v, err
}

// MeasuredDefault also says how much work that was, for a caller that must bound its own:
// a default that rests on other defaults can be far larger than its text.
func (f *Field) MeasuredDefault() (v any, steps int, err error) {
	var d defaultEncoder
	if err = d.field(f, 0).orNil(); err == nil {
		v, err = Decode(f.Type, d.out)
	}
	const bytesPerStep = 64
	return v, 4*d.values + d.checker.steps + d.bytes/bytesPerStep, err
}

// defaultEncoder turns defaults, which have a JSON spelling of their own, into the binary form.
type defaultEncoder struct {
	encoder
	checker       defaultChecker
	values, bytes int
}

func (d *defaultEncoder) field(f *Field, depth int) *Error {
	if !f.HasDefault {
		return errorf("the field has no default")
	}
	return withJSON(f.Default, func(v jsonValue) *Error { return d.spelled(f.Type, v, depth) })
}

func (d *defaultEncoder) spelled(s *Schema, v jsonValue, depth int) *Error {
	d.values++
	if d.bytes += len(v.text()); d.values > maxValues || d.bytes > maxDefaultBytes {
		return errorf("the defaults are too large")
	}
	if depth > maxValueDepth {
		return valueTooDeep()
	}
	switch s.Kind {
	case Boolean:
		d.boolean(v.text() == "true")
	case Int, Long:
		n, _ := v.integer(64) // The parser has checked the shape of every default.
		d.long(n)
	case Float:
		f, _ := strconv.ParseFloat(v.text(), 64)
		d.float(float32(f))
	case Double:
		f, _ := strconv.ParseFloat(v.text(), 64)
		d.double(f)
	case String:
		d.text(v.text())
	case Bytes, Fixed:
		return d.latin1(s, v.text())
	case Enum:
		if s.SymbolIndex(v.text()) < 0 {
			return errorf("%q is not a symbol of %s (%s)", excerpt(v.text()), s, excerpt(strings.Join(s.Symbols, ", ")))
		}
		d.count(s.SymbolIndex(v.text()))
	case Union:
		return d.branch(s, v, depth)
	case Record:
		return d.record(s, v, depth)
	case Array, Map:
		return d.collection(s, v, func(item jsonValue) *Error { return d.spelled(s.Element, item, depth+1) })
	}
	return nil
}

// collection writes a JSON array or object as an array or a map.
func (e *encoder) collection(s *Schema, v jsonValue, write func(item jsonValue) *Error) *Error {
	e.openBlock(v.count())
	for item := range v.children() {
		if s.Kind == Map {
			e.text(item.key())
		}
		if err := write(item); err != nil {
			return err.under(s.ElementStep())
		}
	}
	e.count(0)
	return nil
}

func (d *defaultEncoder) latin1(s *Schema, text string) *Error {
	b := make([]byte, 0, len(text))
	for _, r := range text {
		if r > 0xff {
			return errorf("%q is not a byte: each character stands for one, from U+0000 to U+00FF", r)
		}
		b = append(b, byte(r))
	}
	return d.binary(s, b)
}

func (d *defaultEncoder) branch(s *Schema, v jsonValue, depth int) *Error {
	for i, branch := range s.Branches {
		if d.checker.fits(branch, v, depth) {
			d.count(i)
			return d.spelled(branch, v, depth)
		}
	}
	return errorf("the default fits no branch of the union")
}

func (d *defaultEncoder) record(s *Schema, v jsonValue, depth int) *Error {
	for _, f := range s.Fields {
		var err *Error
		if member := v.get(f.Name); member != nil {
			err = d.spelled(f.Type, member, depth+1)
		} else {
			err = d.field(f, depth+1)
		}
		if err != nil {
			return err.under(f.Name)
		}
	}
	return nil
}

// ZeroDefault spells the plainest default of a type. A record that cannot do without itself has none.
func (s *Schema) ZeroDefault() (string, bool) { return zeroDefault(s, map[*Schema]bool{}) }

func zeroDefault(s *Schema, inside map[*Schema]bool) (string, bool) {
	const longestFixed = 256
	switch s.Kind {
	case Boolean:
		return "false", true
	case Int, Long, Float, Double:
		return "0", true
	case String, Bytes:
		return cmp.Or(zeroLogicals[s.Logical], `""`), true
	case Fixed:
		return `"` + strings.Repeat(`\u0000`, min(s.Size, longestFixed)) + `"`, s.Size <= longestFixed
	case Enum:
		if len(s.Symbols) == 0 {
			return "", false
		}
		return strconv.Quote(cmp.Or(s.EnumDefault, s.Symbols[0])), true
	case Array:
		return "[]", true
	case Map:
		return "{}", true
	case Union:
		if len(s.Branches) == 0 {
			return "", false
		}
		// Only a default of the first branch is accepted by every Avro library.
		return zeroDefault(s.Branches[0], inside)
	case Record:
		return zeroRecord(s, inside)
	default:
		return "null", true
	}
}

var zeroLogicals = map[Logical]string{
	UUID:       `"00000000-0000-0000-0000-000000000000"`,
	Decimal:    `"\u0000"`,
	BigDecimal: `"\u0002\u0000\u0000"`,
}

func zeroRecord(s *Schema, inside map[*Schema]bool) (string, bool) {
	if inside[s] {
		return "", false
	}
	inside[s] = true
	defer delete(inside, s)
	out := []byte{'{'}
	for _, f := range s.Fields {
		if f.HasDefault {
			continue
		}
		value, ok := zeroDefault(f.Type, inside)
		if !ok || len(out) > MaxSchemaBytes {
			return "", false
		}
		out = append(appendKey(out, f.Name), value...)
	}
	return string(out) + "}", true
}
