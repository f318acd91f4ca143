package avro

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

type jsonKind uint8

const (
	jsonAbsent jsonKind = iota
	jsonNull
	jsonBool
	jsonNumber
	jsonString
	jsonArray
	jsonObject
)

type jsonNode struct {
	key    string // if the node is a member of an object
	text   string // a string's content, or the spelling of another scalar
	offset int32
	size   int32 // the nodes of this value, itself included
	count  int32 // its direct children
	kind   jsonKind
}

// jsonValue is a node followed by all that it contains. The nil value is an absent one.
type jsonValue []jsonNode

func (v jsonValue) kind() jsonKind {
	if v == nil {
		return jsonAbsent
	}
	return v[0].kind
}

func (v jsonValue) key() string  { return v[0].key }
func (v jsonValue) text() string { return v[0].text }
func (v jsonValue) count() int   { return int(v[0].count) }

// str is the content of a string, and empty for anything else.
func (v jsonValue) str() string {
	if v.kind() != jsonString {
		return ""
	}
	return v.text()
}

func (v jsonValue) children() iter.Seq[jsonValue] {
	return func(yield func(jsonValue) bool) {
		for i := 1; i < len(v); i += int(v[i].size) {
			if !yield(v[i : i+int(v[i].size)]) {
				return
			}
		}
	}
}

// get returns an object's member. Of a repeated key the last counts.
func (v jsonValue) get(key string) (found jsonValue) {
	for i := 1; i < len(v); i += int(v[i].size) {
		if v[i].key == key {
			found = v[i : i+int(v[i].size)]
		}
	}
	return found
}

// integer reads a number that has neither fraction nor exponent and fits in so many bits.
func (v jsonValue) integer(bits int) (int64, bool) {
	if v.kind() != jsonNumber {
		return 0, false
	}
	n, err := strconv.ParseInt(v.text(), 10, bits)
	return n, err == nil
}

// compact prints the value without space or comments.
func (v jsonValue) compact() string {
	if kind := v.kind(); kind == jsonNull || kind == jsonBool || kind == jsonNumber {
		return v.text()
	}
	var buffer [64]byte
	return string(v.appendTo(buffer[:0], false))
}

// appendTo prints the value. The canonical form sorts keys and has one spelling for each number.
func (v jsonValue) appendTo(out []byte, canonical bool) []byte {
	switch v.kind() {
	case jsonString:
		return appendQuoted(out, v.text())
	case jsonArray:
		out = append(out, '[')
		for item := range v.children() {
			out = item.appendTo(separate(out), canonical)
		}
		return append(out, ']')
	case jsonObject:
		members := slices.Collect(v.children())
		if canonical {
			slices.Reverse(members) // so that the last of a repeated key is the one kept
			slices.SortStableFunc(members, func(a, b jsonValue) int { return cmp.Compare(a.key(), b.key()) })
			members = slices.CompactFunc(members, func(a, b jsonValue) bool { return a.key() == b.key() })
		}
		out = append(out, '{')
		for _, member := range members {
			out = member.appendTo(appendKey(out, member.key()), canonical)
		}
		return append(out, '}')
	case jsonNumber:
		if canonical {
			return appendCanonicalNumber(out, v.text())
		}
	}
	return append(out, v.text()...)
}

func appendCanonicalNumber(out []byte, number string) []byte {
	if !strings.ContainsAny(number, ".eE") {
		return append(out, number...)
	}
	f, err := strconv.ParseFloat(number, 64)
	switch {
	case err != nil:
		return append(out, number...)
	case f == math.Trunc(f) && math.Abs(f) < 1e21:
		return strconv.AppendFloat(out, f, 'f', -1, 64)
	}
	return strconv.AppendFloat(out, f, 'g', -1, 64)
}

// canonicalJSON respells JSON that this package printed.
func canonicalJSON(text string) string {
	canonical := text
	// Text that does not scan is its own canonical form.
	_ = withJSON(text, func(v jsonValue) *Error {
		canonical = string(v.appendTo(nil, true))
		return nil
	})
	return canonical
}

func sameJSON(a, b string) bool { return a == b || canonicalJSON(a) == canonicalJSON(b) }

// separate adds a comma unless out ends where an array or object opens.
func separate(out []byte) []byte {
	if last := out[len(out)-1]; last == '[' || last == '{' {
		return out
	}
	return append(out, ',')
}

func appendKey(out []byte, key string) []byte {
	return append(appendQuoted(separate(out), key), ':')
}

// appendQuoted escapes as little as JSON allows, as Avro's Java printer does.
func appendQuoted(out []byte, text string) []byte {
	const escaped, letters, hex = "\"\\\b\f\n\r\t", `"\bfnrt`, "0123456789ABCDEF"
	out = append(out, '"')
	start := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out = append(out, text[start:i]...)
		start = i + 1
		if short := strings.IndexByte(escaped, c); short >= 0 {
			out = append(out, '\\', letters[short])
		} else {
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
	}
	return append(append(out, text[start:]...), '"')
}
