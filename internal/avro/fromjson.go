package avro

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// FromJSON reads a value from plain JSON, the form that people and programs write without knowing Avro:
//
//   - A union's value stands by itself. Avro's own {"type": value} is understood too.
//   - A field that is left out takes its default, or else null if it may. An unknown field is an error.
//   - A date or a time is text, best in RFC 3339, or the number that Avro stores.
//   - A decimal is a number or a string, and is never rounded.
//   - Bytes are base64.
//
// The error is an *Error whose Path names the field.
func FromJSON(s *Schema, data []byte) (any, error) {
	encoded, err := EncodeJSON(nil, s, data)
	if err != nil {
		return nil, err
	}
	return Decode(s, encoded)
}

// EncodeJSON reads plain JSON as FromJSON does, and appends its binary form
// to out without building a value. After an error out is as it was.
func EncodeJSON(out []byte, s *Schema, data []byte) ([]byte, error) {
	var p plainEncoder
	p.out = out
	if err := withJSON(string(data), func(v jsonValue) *Error { return p.plain(s, v, 0) }); err != nil {
		err.Line = 0
		return out, err
	}
	return p.out, nil
}

type plainEncoder struct {
	defaultEncoder
	// guessing counts the unions around whose branches are being tried. Their errors need no advice.
	guessing int
}

func mismatch(want string, v jsonValue) *Error {
	switch v.kind() {
	case jsonObject:
		return errorf("expected %s, found an object", want)
	case jsonArray:
		return errorf("expected %s, found a list", want)
	case jsonString:
		return errorf("expected %s, found the text %q", want, excerpt(v.text()))
	default:
		return errorf("expected %s, found %s", want, excerpt(v.text()))
	}
}

var expectations = [...]string{
	jsonNull: "null", jsonBool: "true or false", jsonNumber: "a number", jsonString: "text", jsonArray: "a list", jsonObject: "an object",
}

// shape is the kind of JSON that spells a value of the type, logical types aside.
func shape(s *Schema) jsonKind {
	switch s.Kind {
	case Null:
		return jsonNull
	case Boolean:
		return jsonBool
	case Int, Long, Float, Double:
		return jsonNumber
	case Array:
		return jsonArray
	case Record, Map:
		return jsonObject
	default:
		return jsonString
	}
}

func (p *plainEncoder) plain(s *Schema, v jsonValue, depth int) *Error {
	switch {
	case s.Kind == Union:
		return p.union(s, v, depth)
	case s.Logical == Decimal || s.Logical == BigDecimal:
		return p.decimal(s, v)
	case s.Logical.Unit() != 0 && v.kind() == jsonString:
		n, err := parseTime(s.Logical, v.text())
		p.long(n)
		return err
	case s.Kind == Float || s.Kind == Double:
		return p.approximate(s, v)
	case v.kind() != shape(s) && s.Logical != "":
		return mismatch("a "+s.String(), v)
	case v.kind() != shape(s):
		return mismatch(expectations[shape(s)], v)
	case s.Logical == UUID:
		return p.uuid(s, v)
	}
	switch s.Kind {
	case Boolean:
		p.boolean(v.text() == "true")
	case Int, Long:
		return p.whole(s, v)
	case String:
		p.text(v.text())
	case Bytes, Fixed:
		return p.base64(s, v)
	case Enum:
		return p.symbol(s, v.text())
	case Record:
		return p.object(s, v, depth)
	case Array, Map:
		if err := p.spend(v.count()); err != nil {
			return err
		}
		return p.collection(s, v, func(item jsonValue) *Error { return p.plain(s.Element, item, depth+1) })
	}
	return nil
}

func (p *plainEncoder) spend(values int) *Error {
	if p.values += values; p.values > maxValues {
		return tooManyValues()
	}
	return nil
}

func (p *plainEncoder) whole(s *Schema, v jsonValue) *Error {
	n, ok := v.integer(64)
	if !ok {
		unscaled, err := parseDecimal(v.text(), 0)
		if err != nil && strings.ContainsAny(v.text(), ".eE") {
			return mismatch("a whole number", v)
		}
		if ok = err == nil && unscaled.IsInt64(); ok {
			n = unscaled.Int64()
		}
	}
	if !ok || s.Kind == Int && (n < math.MinInt32 || n > math.MaxInt32) {
		return errorf("%s is outside the range of %s", excerpt(v.text()), s)
	}
	if s.Logical.IsTimeOfDay() && (n < 0 || n >= int64(Date.Unit()/s.Logical.Unit())) {
		return errorf("%d is not a %s within one day", n, s)
	}
	p.long(n)
	return nil
}

func (p *plainEncoder) approximate(s *Schema, v jsonValue) *Error {
	if special := v.str(); v.kind() != jsonNumber && special != "NaN" && special != "Infinity" && special != "-Infinity" {
		return mismatch("a number", v)
	}
	bits := 64
	if s.Kind == Float {
		bits = 32
	}
	f, err := strconv.ParseFloat(v.text(), bits)
	switch {
	case err != nil:
		return errorf("%s is outside the range of %s", excerpt(v.text()), s)
	case s.Kind == Float:
		p.float(float32(f))
	default:
		p.double(f)
	}
	return nil
}

func (p *plainEncoder) decimal(s *Schema, v jsonValue) *Error {
	if v.kind() != jsonNumber && v.kind() != jsonString {
		return mismatch("a decimal number", v)
	}
	b, err := encodeDecimal(s, v.text())
	if err != nil {
		return err
	}
	return p.binary(s, b)
}

func (p *plainEncoder) uuid(s *Schema, v jsonValue) *Error {
	id, err := uuid.Parse(v.text())
	switch {
	case err != nil:
		return mismatch("a UUID", v)
	case s.Kind == Fixed:
		p.raw(id[:])
	default:
		p.text(id.String())
	}
	return nil
}

func (p *plainEncoder) base64(s *Schema, v jsonValue) *Error {
	text := strings.TrimRight(v.text(), "=")
	b, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil {
		if b, err = base64.RawURLEncoding.DecodeString(text); err != nil {
			return mismatch("bytes in base64", v)
		}
	}
	return p.binary(s, b)
}

// onlyOne is the position of the one item that matches, or -1.
func onlyOne[T any](items []T, matches func(T) bool) int {
	first := slices.IndexFunc(items, matches)
	if first >= 0 && slices.ContainsFunc(items[first+1:], matches) {
		return -1
	}
	return first
}

func (p *plainEncoder) symbol(s *Schema, text string) *Error {
	i := s.SymbolIndex(text)
	if i < 0 && p.guessing == 0 {
		if err := p.spend(len(s.Symbols) / indexFrom); err != nil {
			return err
		}
		i = onlyOne(s.Symbols, func(symbol string) bool { return strings.EqualFold(symbol, text) })
	}
	if i >= 0 {
		p.count(i)
		return nil
	}
	err := errorf("%q is not a symbol of %s", excerpt(text), s)
	if p.guessing == 0 {
		err.Fix = suggest(text, s.Symbols, "Use one of: "+excerpt(strings.Join(s.Symbols, ", "))+".")
	}
	return err
}

func (p *plainEncoder) object(s *Schema, v jsonValue, depth int) *Error {
	if err := p.spend(len(s.Fields)); err != nil {
		return err
	}
	var few [24]jsonValue
	members := slices.Grow(few[:0], len(s.Fields))[:len(s.Fields)]
	next := 0
	for member := range v.children() {
		if next >= len(s.Fields) || s.Fields[next].Name != member.key() {
			var err *Error
			if next, err = p.fieldFor(s, member.key()); err != nil {
				return err.under(excerpt(member.key()))
			}
		}
		if members[next] != nil {
			return errorf("the field is given twice").under(s.Fields[next].Name)
		}
		members[next] = member
		next++
	}
	for i, f := range s.Fields {
		if err := p.member(f, members[i], depth+1); err != nil {
			return err.under(f.Name)
		}
	}
	return nil
}

func (p *plainEncoder) fieldFor(s *Schema, key string) (int, *Error) {
	i := s.FieldIndex(key)
	if i >= 0 {
		return i, nil
	}
	if err := p.spend(len(s.Fields) / indexFrom); err != nil {
		return 0, err
	}
	if i = onlyOne(s.Fields, func(f *Field) bool { return slices.Contains(f.Aliases, key) || strings.EqualFold(f.Name, key) }); i >= 0 {
		return i, nil
	}
	err := errorf("%s has no such field", s)
	if p.guessing == 0 {
		err.Fix = s.suggestField(key)
	}
	return 0, err
}

var nullJSON = jsonValue{{kind: jsonNull, text: "null", size: 1}}

func (p *plainEncoder) member(f *Field, v jsonValue, depth int) *Error {
	if v != nil {
		return p.plain(f.Type, v, depth)
	}
	if f.HasDefault && f.Default != "null" {
		return p.field(f, depth)
	}
	if _, nullable := f.Type.Optional(); nullable {
		return p.plain(f.Type, nullJSON, depth)
	}
	return &Error{Message: "the field is missing, and has no default", Fix: fmt.Sprintf("Give it a value of type %s.", f.Type)}
}

func (p *plainEncoder) union(s *Schema, v jsonValue, depth int) *Error {
	mark := len(p.out)
	err := p.bareBranch(s, v, depth)
	if err == nil || v.kind() != jsonObject || v.count() != 1 || p.values > maxValues {
		return err
	}
	tagged := v[1:]
	for i, branch := range s.Branches {
		if tagged.key() == branch.Tag() {
			p.out = p.out[:mark]
			p.count(i)
			return p.plain(branch, tagged, depth)
		}
	}
	return err
}

func (p *plainEncoder) bareBranch(s *Schema, v jsonValue, depth int) *Error {
	if err := p.spend(len(s.Branches) / 4); err != nil {
		return err
	}
	// With one candidate there is nothing to guess, and its own error says the most.
	isNull := v.kind() == jsonNull
	only := onlyOne(s.Branches, func(branch *Schema) bool { return (branch.Kind == Null) == isNull })
	if only < 0 && (v.kind() == jsonArray || v.kind() == jsonObject) {
		only = onlyOne(s.Branches, func(branch *Schema) bool { return shape(branch) == v.kind() })
	}
	if only >= 0 {
		p.count(only)
		return p.plain(s.Branches[only], v, depth)
	}
	p.guessing++
	defer func() { p.guessing-- }()
	mark := len(p.out)
	for rank := range ranks {
		for i, branch := range s.Branches {
			if rankFor(branch, v) != rank {
				continue
			}
			if err := p.spend(1); err != nil {
				return err
			}
			if p.count(i); p.plain(branch, v, depth) == nil {
				return nil
			}
			p.out = p.out[:mark]
		}
	}
	return mismatch("a value of "+s.String(), v)
}

const ranks = 4

// rankFor orders a union's branches so that the one that keeps the most of a value is tried first.
func rankFor(branch *Schema, v jsonValue) int {
	switch {
	case branch.Logical != "" && v.kind() == jsonString:
		return 1
	case branch.Kind == String || branch.Kind == Map || branch.Kind == Double || branch.Logical == Decimal:
		return 2
	case branch.Kind == Float || branch.Kind == Bytes || branch.Kind == Fixed:
		return 3
	}
	return 0
}
