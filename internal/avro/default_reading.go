package avro

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A default is spelled as the stored value: a decimal as one character for each of its bytes, and a
// time as a count of its unit. People cannot read that spelling, and often write another by mistake.

// DefaultText spells the field's default for people, as it will be read. It is empty if there is none.
func (f *Field) DefaultText() string {
	if !f.HasDefault || f.Default == "null" {
		return f.Default
	}
	w := defaultWriter{expand: true, leaf: readLeaf}
	w.field(f, 0)
	return string(w.out)
}

// Misreading is a default that plainly stands for another value than the one that will be read.
type Misreading struct {
	// Written, Read and Meant describe the first part of the default that is misread.
	Written, Read, Meant string
	// Default is the whole default, spelled so that it reads as it was meant. It is empty if no spelling does.
	Default string
}

// MisreadDefault returns nil unless the field's default was plainly meant otherwise.
func (f *Field) MisreadDefault() *Misreading {
	if !f.HasDefault || f.Default == "null" || len(f.Default) == 1 {
		return nil
	}
	inner, nullable := f.Type.Optional()
	if nullable && f.Default == `"null"` && inner.SymbolIndex("null") < 0 {
		return &Misreading{Written: f.Default, Read: f.DefaultText(), Meant: "no value", Default: "null"}
	}
	if inner.Logical == "" && slices.Contains([]Kind{Boolean, Int, Long, Float, Double, String, Enum}, inner.Kind) {
		return nil
	}
	var found *Misreading
	spellable := true
	w := defaultWriter{leaf: func(s *Schema, v jsonValue) string {
		meant, spelling := meantLeaf(s, v)
		if meant == "" || meant == readLeaf(s, v) {
			return v.compact()
		}
		if found == nil {
			found = &Misreading{Written: v.compact(), Read: readLeaf(s, v), Meant: meant}
		}
		spellable = spellable && spelling != ""
		return spelling
	}}
	if w.field(f, 0); found != nil && spellable {
		found.Default = string(w.out)
	}
	return found
}

// defaultWriter copies a default, and lets leaf spell each scalar in it.
type defaultWriter struct {
	leaf func(*Schema, jsonValue) string
	// expand also writes the fields that a record's default leaves to their own defaults, while the text is short.
	expand  bool
	checker defaultChecker
	out     []byte
}

func (w *defaultWriter) field(f *Field, depth int) {
	// The parser has read this text before.
	_ = withJSON(f.Default, func(v jsonValue) *Error {
		w.value(f.Type, v, depth)
		return nil
	})
}

func (w *defaultWriter) value(s *Schema, v jsonValue, depth int) {
	if i := slices.IndexFunc(s.Branches, func(branch *Schema) bool { return w.checker.fits(branch, v, depth) }); i >= 0 {
		s = s.Branches[i]
	}
	switch {
	case s.Kind == Array && v.kind() == jsonArray:
		w.out = append(w.out, '[')
		for item := range v.children() {
			w.out = separate(w.out)
			w.value(s.Element, item, depth+1)
		}
		w.out = append(w.out, ']')
	case shape(s) == jsonObject && v.kind() == jsonObject:
		w.object(s, v, depth)
	default:
		w.out = append(w.out, w.leaf(s, v)...)
	}
}

func (w *defaultWriter) object(s *Schema, v jsonValue, depth int) {
	const short = 512
	w.out = append(w.out, '{')
	for member := range v.children() {
		part := s.Element
		if f := s.Field(member.key()); f != nil {
			part = f.Type
		}
		if part != nil {
			w.out = appendKey(w.out, member.key())
			w.value(part, member, depth+1)
		}
	}
	for i := 0; w.expand && i < len(s.Fields) && len(w.out) < short; i++ {
		if f := s.Fields[i]; f.HasDefault && len(f.Default) < short && v.get(f.Name) == nil {
			w.out = appendKey(w.out, f.Name)
			w.field(f, depth+1)
		}
	}
	w.out = append(w.out, '}')
}

// readLeaf spells one scalar of a default as it will be read.
func readLeaf(s *Schema, v jsonValue) string {
	if s.Logical == "" && s.Kind != Float && s.Kind != Bytes && s.Kind != Fixed {
		return v.compact()
	}
	var d defaultEncoder
	err := d.spelled(s, v, 0).orNil()
	var value any
	if err == nil {
		value, err = Decode(s, d.out)
	}
	var text []byte
	if err == nil {
		text, err = ToJSON(s, value)
	}
	b, isBinary := value.([]byte)
	switch {
	case err != nil:
		return v.compact() + " (which cannot be read)"
	case s.Logical == Decimal || s.Logical == BigDecimal:
		return strings.Trim(string(text), `"`)
	case s.Logical == Duration:
		part := func(i int) uint32 { return binary.LittleEndian.Uint32(b[4*i:]) }
		return fmt.Sprintf("%d months, %d days and %d milliseconds", part(0), part(1), part(2))
	case isBinary && s.Logical == "":
		return bytesText(b)
	}
	return string(text)
}

func bytesText(b []byte) string {
	if len(b) == 0 {
		return "no bytes"
	}
	return "the bytes 0x" + hex.EncodeToString(b)
}

// meantLeaf says what one scalar of a default was plainly meant as, and how to spell that, if anything does.
// Meant is empty if there is no sign of a mistake.
func meantLeaf(s *Schema, v jsonValue) (meant, spelling string) {
	switch {
	// Kafka Connect makes its defaults from values, so one that looks like a number does so by chance.
	case s.Property("connect.name") != "":
	case s.Logical == Date || s.Logical.IsInstant() || s.Logical.IsLocalTimestamp():
		n, _ := v.integer(64)
		if stored, ok := meantTime(s.Logical, n); ok {
			text, _ := timeText(s.Logical, stored)
			return strconv.Quote(text), strconv.FormatInt(stored, 10)
		}
	case (s.Kind == Bytes || s.Kind == Fixed) && v.kind() == jsonString:
		return meantBinary(s, v.text())
	}
	return "", ""
}

// The times that a default in the wrong unit is recognised within.
var plausibleFrom, plausibleUntil = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// meantTime recognises a number that gives an absurd time in its own unit, and an ordinary one in another.
func meantTime(l Logical, n int64) (stored int64, ok bool) {
	if read := l.toTime(n); read.Year() <= 9999 && (read.Year() != 1970 || read.YearDay() > 60) {
		return 0, false
	}
	meant, err := time.Parse("20060102", strconv.FormatInt(n, 10))
	ok = err == nil && l == Date
	for perSecond := int64(1); perSecond <= int64(time.Second) && !ok; perSecond *= 1000 {
		meant = time.Unix(n/perSecond, n%perSecond*(int64(time.Second)/perSecond))
		ok = !meant.Before(plausibleFrom) && meant.Before(plausibleUntil)
	}
	switch {
	case !ok:
		return 0, false
	case l == Date:
		return meant.Unix() / secondsPerDay, true
	}
	return meant.UnixNano() / int64(l.Unit()), true
}

var (
	// A number that starts with a needless zero, such as "09", is more likely two bytes.
	writtenNumber = regexp.MustCompile(`^[-+]?(?:(?:0|[1-9]\d*)(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?$`)
	writtenHex    = regexp.MustCompile(`^(?:0x|\\x)((?:[[:xdigit:]]{2})+)$`)
	writtenEscape = regexp.MustCompile(`^(?:\\u00[[:xdigit:]]{2})+$`)
)

func meantBinary(s *Schema, text string) (meant, spelling string) {
	var b []byte
	isDecimal := s.Logical == Decimal || s.Logical == BigDecimal
	switch decoded, err := base64.StdEncoding.Strict().DecodeString(text); {
	case isDecimal && (text == "" || writtenNumber.MatchString(text)):
		number := cmp.Or(strings.Replace(text, ",", ".", 1), "0")
		var fault *Error
		if b, fault = encodeDecimal(s, number); fault != nil {
			return number, ""
		}
	case writtenHex.MatchString(text):
		b, _ = hex.DecodeString(text[2:]) // The patterns admit only pairs of digits.
	case writtenEscape.MatchString(text):
		b, _ = hex.DecodeString(strings.ReplaceAll(text, `\u00`, ""))
	case err == nil && strings.HasSuffix(text, "="):
		b = decoded
	default:
		return "", ""
	}
	if s.Kind == Fixed && len(b) != s.Size {
		return "", ""
	}
	var quoted strings.Builder
	for _, c := range b {
		fmt.Fprintf(&quoted, `\u%04X`, c)
	}
	spelling = `"` + quoted.String() + `"`
	meantField := Field{Type: s, HasDefault: true, Default: spelling}
	return meantField.DefaultText(), spelling
}
