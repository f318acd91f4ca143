package avro

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	hamba "github.com/hamba/avro/v2"
	"pgregory.net/rapid"
)

// everything has each kind of type, and recursion.
var everything = recordOf("All",
	fieldOf("b", `"boolean"`), fieldOf("i", `"int"`), fieldOf("l", `"long"`), fieldOf("f", `"float"`), fieldOf("d", `"double"`),
	fieldOf("s", `"string"`), fieldOf("y", `"bytes"`), fieldOf("x", `{"type":"fixed","name":"X","size":3}`), fieldOf("e", status),
	fieldOf("a", `{"type":"array","items":`+line+`}`), fieldOf("m", `{"type":"map","values":"long"}`), fieldOf("next", `["null","All"]`))

const everythingJSON = `{"b":true,"i":-1,"l":1,"f":0.5,"d":2.5,"s":"é","y":"AQ==","x":"AQID","e":"held",` +
	`"a":[{"qty":1,"note":"n"},{"qty":2}],"m":{"k":1}}`

func drawValue(t *rapid.T, s *Schema, depth int) any {
	switch s.Kind {
	case Boolean:
		return rapid.Bool().Draw(t, "boolean")
	case Int:
		return rapid.Int32().Draw(t, "int")
	case Long:
		return rapid.Int64().Draw(t, "long")
	case Float:
		return rapid.Float32().Draw(t, "float")
	case Double:
		return rapid.Float64().Draw(t, "double")
	case String:
		return rapid.String().Draw(t, "string")
	case Bytes, Fixed:
		return rapid.SliceOfN(rapid.Byte(), s.Size, max(s.Size, 3)).Draw(t, "bytes")
	case Enum:
		return rapid.SampledFrom(s.Symbols).Draw(t, "symbol")
	case Union:
		i := rapid.IntRange(0, min(len(s.Branches)-1, max(depth, 0))).Draw(t, "branch")
		return Branch{i, drawValue(t, s.Branches[i], depth-1)}
	case Array:
		items := make([]any, rapid.IntRange(0, 3).Draw(t, "items"))
		for i := range items {
			items[i] = drawValue(t, s.Element, depth)
		}
		return items
	case Map:
		return map[string]any{rapid.String().Draw(t, "key"): drawValue(t, s.Element, depth)}
	case Record:
		record := map[string]any{}
		for _, f := range s.Fields {
			record[f.Name] = drawValue(t, f.Type, depth)
		}
		return record
	}
	return nil
}

func TestValuesSurviveBinaryJSONAndAnotherLibrary(t *testing.T) {
	s := mustParse(t, everything)
	theirs := must(hamba.ParseWithCache(everything, "", &hamba.SchemaCache{}))
	rapid.Check(t, func(t *rapid.T) {
		v := drawValue(t, s, 2)
		encoded := must(Encode(s, v))
		if got := must(EncodeJSON(nil, s, must(ToJSON(s, must(Decode(s, encoded)))))); !bytes.Equal(got, encoded) {
			t.Fatalf("through JSON, %x becomes %x", encoded, got)
		}
		// The other library writes blocks with their sizes, which we never do.
		var generic any
		if err := hamba.Unmarshal(theirs, encoded, &generic); err != nil {
			t.Fatal(err)
		}
		if got := must(Encode(s, must(Decode(s, must(hamba.Marshal(theirs, generic)))))); !bytes.Equal(got, encoded) {
			t.Fatalf("through hamba/avro, %x becomes %x", encoded, got)
		}
	})
}

func TestDamagedDataIsRefused(t *testing.T) {
	s := mustParse(t, everything)
	whole := must(EncodeJSON(nil, s, []byte(everythingJSON)))
	for length := range len(whole) {
		if _, err := Decode(s, whole[:length]); err == nil {
			t.Errorf("%d of %d bytes were accepted", length, len(whole))
		}
	}
	huge := binary.AppendVarint(nil, 1<<40)
	for _, c := range []struct {
		schema string
		data   []byte
		want   string
	}{
		{everything, append(whole, 0), "left over"},
		{`{"type":"array","items":"null"}`, huge, "limit"},
		{`{"type":"array","items":"null"}`, bytes.Repeat(binary.AppendVarint(nil, maxValues/2), 100), "limit"},
		{`{"type":"map","values":"int"}`, binary.AppendVarint(nil, -1<<63), "ends"},
		{`{"type":"array","items":` + chain(16, 2) + `}`, []byte{100, 0}, "limit"},
		{recordOf("R", fieldOf("r", `"R"`)), nil, "limit"},
		{recordOf("R", fieldOf("r", `["null","R"]`)), bytes.Repeat([]byte{2}, 1_000_000), "limit"},
		{`{"type":"fixed","name":"F","size":2000000000}`, []byte{1}, "ends"},
		{`"bytes"`, huge, "are left"},
		{`"bytes"`, []byte{1}, "are left"},
		{`"int"`, huge, "too large for an int"},
		{`"long"`, bytes.Repeat([]byte{0xff}, 11), "64 bits"},
		{`"boolean"`, []byte{2}, "not a boolean"},
		{`[]`, []byte{0}, "choice 0"},
		{recordOf("R", fieldOf("s", `{"type":"array","items":"string"}`)), []byte{2, 2, 0xff, 0}, "s[]: a string is not UTF-8"},
	} {
		s := mustParse(t, c.schema)
		_, err := Decode(s, c.data)
		cursor := Cursor{data: c.data}
		cursor.Skip(s)
		for _, err := range []error{err, cursor.end()} {
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %.200v, want %q", excerpt(c.schema), err, c.want)
			}
		}
	}
}

func TestCursorAllocatesNothing(t *testing.T) {
	s := mustParse(t, everything)
	data := must(EncodeJSON(nil, s, []byte(everythingJSON)))
	var c Cursor
	allocations := testing.AllocsPerRun(10, func() {
		c.Reset(data)
		c.Skip(s)
	})
	if err := c.end(); allocations > 0 || err != nil {
		t.Errorf("%v allocations, %v", allocations, err)
	}
}

func TestResolve(t *testing.T) {
	writer := mustParse(t, recordOf("a.Old", fieldOf("count", `"int"`), fieldOf("gone", `"string"`), fieldOf("state", status), fieldOf("text", `["null","string"]`)))
	reader := mustParse(t, `{"type":"record","name":"New","aliases":["a.Old"],"fields":[
		{"name":"text","type":["bytes","null"]},
		{"name":"qty","aliases":["count"],"type":["null","double"]},
		{"name":"state","type":{"type":"enum","name":"Status","symbols":["other","open"],"default":"other"}},
		{"name":"first","type":`+line+`,"default":{"qty":7,"note":"ÿ"}}]}`)
	got, err := Resolve(writer, reader, must(FromJSON(writer, []byte(`{"count":3,"gone":"x","state":"held","text":"hi"}`))))
	want := map[string]any{
		"text": Branch{0, []byte("hi")}, "qty": Branch{1, 3.0}, "state": "other",
		"first": map[string]any{"qty": int32(7), "unit": "pc", "note": Branch{1, "ÿ"}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

var fuzzedSchemas = []string{
	everything, recordOf("T", fieldOf("m", money), fieldOf("b", logical(Bytes, BigDecimal)), fieldOf("t", logical(Long, TimestampMicros)),
		fieldOf("d", logical(Int, Date)), fieldOf("u", `["int",`+logical(String, UUID)+`,{"type":"map","values":"T"},"T"]`)),
}

func FuzzDecode(f *testing.F) {
	f.Add(everything, must(EncodeJSON(nil, mustParse(f, everything), []byte(everythingJSON))))
	f.Add(fuzzedSchemas[1], []byte{2, 1, 6, 2, 1, 4, 2, 2, 0, 2})
	f.Fuzz(func(t *testing.T, schema string, data []byte) {
		s, err := Parse(schema)
		if err != nil {
			return
		}
		v, err := Decode(s, data)
		cursor := Cursor{data: data}
		if cursor.Skip(s); fmt.Sprint(cursor.end()) != fmt.Sprint(err) {
			t.Fatalf("Decode says %v, and Skip %v", err, cursor.end())
		}
		if err != nil {
			return
		}
		if _, err := Decode(s, must(Encode(s, must(Resolve(s, s, v))))); err != nil {
			t.Error(err)
		}
		if text, err := ToJSON(s, v); err == nil && !json.Valid(text) {
			t.Errorf("%s is not JSON", text)
		}
	})
}

func FuzzFromJSON(f *testing.F) {
	f.Add(everythingJSON)
	f.Add(`{"m":"1.5","b":1e-3,"t":"19/10/2026 8:00 pm +02","d":"Oct 20, 2026","u":{"int":1}}`)
	schemas := []*Schema{mustParse(f, fuzzedSchemas[0]), mustParse(f, fuzzedSchemas[1])}
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range schemas {
			if encoded, err := EncodeJSON(nil, s, []byte(text)); err == nil {
				if _, err := Decode(s, encoded); err != nil {
					t.Error(err)
				}
			}
		}
	})
}

func FuzzContainer(f *testing.F) {
	for _, codec := range allCodecs {
		f.Add(must(WriteContainer(stringType, codec, [][]byte{{2, 'a'}, {0}})))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		const limit = 1 << 16
		if data, err := readContainer(file, limit); !errors.Is(err, ErrTooLarge) && len(bytes.Join(data, nil)) > limit {
			t.Error("the file was inflated past the limit")
		}
	})
}
