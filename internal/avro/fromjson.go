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
//   - A union's value stands by itself. It may name its branch, as in {"Paused": value}, and must if it fits several records.
//   - A value that names a branch is refused if Avro's own JSON encoding would read it otherwise.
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
	encoded := Encoded{Data: out}
	err := ScanJSON(data, func(record JSONRecord) error { return record.Encode(&encoded, s, PlainJSON) })
	return encoded.Data, err
}

// JSONForm is a way to spell values in JSON.
type JSONForm int

const (
	// PlainJSON is what FromJSON reads.
	PlainJSON JSONForm = iota
	// AvroJSON is the JSON encoding of Avro's specification. A union's value names its branch unless it is
	// null, a time is the stored number, and bytes, a decimal's too, are text with one character for each.
	AvroJSON
)

// JSONRecord is JSON that has been scanned, and can be tried against several schemas.
type JSONRecord struct{ value jsonValue }

// ScanJSON lends the scanned text to use, for the length of that call. A fault of syntax is an *Error.
func ScanJSON(data []byte, use func(JSONRecord) error) (err error) {
	fault := withData(string(data), func(v jsonValue) *Error {
		err = use(JSONRecord{v})
		return nil
	})
	if fault != nil {
		fault.Line = 0
		return fault
	}
	return err
}

// Encoded is the binary form of a record that came as JSON.
type Encoded struct {
	Data []byte
	// Early names the timestamps that were given as numbers in too coarse a unit, to judge by their falling in early 1970.
	Early []string
}

// Encode appends the record's binary form. After an error, which is an *Error, into is as it was.
func (r JSONRecord) Encode(into *Encoded, s *Schema, form JSONForm) error {
	return r.encode(into, s, plainEncoder{form: form}).orNil()
}

// Fits is Encode for a caller that needs no reason, which makes a refusal far cheaper.
func (r JSONRecord) Fits(into *Encoded, s *Schema, form JSONForm) bool {
	return r.encode(into, s, plainEncoder{form: form, quiet: true}) == nil
}

func (r JSONRecord) encode(into *Encoded, s *Schema, p plainEncoder) *Error {
	p.out, p.early = into.Data, into.Early
	err := p.plain(s, r.value, 0)
	if p.tagged && (err != nil || p.spelledBytes) {
		err = p.oneReading(s, r.value, len(into.Data), err)
	}
	if err == nil {
		into.Data, into.Early = p.out, p.early
	}
	return err
}

type plainEncoder struct {
	defaultEncoder
	form JSONForm
	// guessing counts the unions around whose branches are being tried. Their errors need no advice, and none does if quiet is set.
	guessing int
	quiet    bool
	// tagged says that a union's value named its branch as Avro's JSON encoding does,
	// and spelledBytes that text stood for bytes, which that encoding reads in another way.
	tagged, spelledBytes bool
	early                []string
}

func (p *plainEncoder) advises() bool { return p.guessing == 0 && !p.quiet }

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
	isBinary := s.Kind == Bytes || s.Kind == Fixed
	p.spelledBytes = p.spelledBytes || isBinary && v.kind() == jsonString
	switch {
	case s.Kind == Union:
		return p.union(s, v, depth)
	case p.form == AvroJSON && isBinary:
		return p.characters(s, v)
	case p.form == AvroJSON && s.Logical.Unit() != 0 && v.kind() != jsonNumber:
		return mismatch("the number that a "+s.String()+" stores", v)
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
		if err != nil && strings.ContainsAny(v.text(), ".eENI") {
			return mismatch("a whole number", v)
		}
		if ok = err == nil && unscaled.IsInt64(); ok {
			n = unscaled.Int64()
		}
	}
	if !ok || s.Kind == Int && (n < math.MinInt32 || n > math.MaxInt32) {
		return errorf("%s is outside the range of %s", excerpt(v.text()), s)
	}
	if s.Logical.IsTimeOfDay() && (n < 0 || n > s.Logical.endOfDay()) {
		return errorf("%d is not a %s within one day", n, s)
	}
	if inCoarserUnit(s.Logical, n) && !slices.Contains(p.early, v.key()) {
		p.early = append(p.early, v.key())
	}
	p.long(n)
	return nil
}

// inCoarserUnit reports whether a number is a timestamp of this century only if it is read in a coarser unit than its type's.
func inCoarserUnit(l Logical, n int64) bool {
	if !l.IsInstant() && !l.IsLocalTimestamp() || l.toTime(n).Year() != 1970 {
		return false
	}
	_, ok := meantTime(l, n)
	return ok
}

// characters reads bytes as Avro's JSON encoding spells them.
func (p *plainEncoder) characters(s *Schema, v jsonValue) *Error {
	if v.kind() != jsonString {
		return mismatch("text with one character for each byte of the "+s.String(), v)
	}
	mark := len(p.out)
	if err := p.latin1(s, v.text()); err != nil || s.Logical != Decimal && s.Logical != BigDecimal {
		return err
	}
	c := Cursor{data: p.out[mark:]}
	stored, _ := c.value(s, 0).([]byte)
	text, err := decimalText(s, stored)
	if err == nil {
		_, err = encodeDecimal(s, text)
	}
	return err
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
	if p.advises() {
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
	if p.advises() {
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
