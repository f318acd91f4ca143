package avro

import (
	"strings"
	"testing"
)

func TestTranslationKeepsEveryValueOrNamesTheField(t *testing.T) {
	record := func(name, fields string) string {
		return `{"type":"record","name":"` + name + `","fields":[` + fields + `]}`
	}
	a, b := `{"name":"a","type":"int"}`, `{"name":"b","type":"string"}`
	event, millis := record("x.Event", a+","+b), logical(Long, TimestampMillis)
	paused, resumed := record("x.Paused", a), record("x.Resumed", a)
	list := func(name string) string { return record(name, `{"name":"next","type":["null","`+name+`"]},`+a) }
	for _, c := range []struct{ writer, reader, value, want string }{
		{record("topLevelRecord", b+","+a), event, `{"a":1,"b":"x"}`, `{"a":1,"b":"x"}`},
		{record("R", `{"name":"a","type":["int","null"]},`+b), event, `{"a":1,"b":"x"}`, `{"a":1,"b":"x"}`},
		{record("R", `{"name":"a","type":["int","null"]},`+b), event, `{"a":null,"b":"x"}`, "a: it is null, and the event needs int"},
		{record("R", a), event, `{"a":1}`, "b: the field is missing"},
		{record("R", a), record("R", `{"name":"c","type":"string","default":"d"},{"name":"z","aliases":["a"],"type":["null","long"]}`), `{"a":1}`, `{"c":"d","z":1}`},
		{record("R", a+`,{"name":"c","type":["null","int"]},`+b), event, `{"a":1,"b":"x"}`, `{"a":1,"b":"x"}`},
		{record("R", a+`,{"name":"c","type":["null","int"]},`+b), event, `{"a":1,"b":"x","c":0}`, "c: the event's record Event has no such field"},
		{`{"type":"map","values":{"type":"array","items":"int"}}`, `{"type":"map","values":{"type":"array","items":"double"}}`, `{"k":[1,-2]}`, `{"k":[1,-2]}`},
		{`{"type":"array","items":["null","int"]}`, `{"type":"array","items":"int"}`, `[1,null]`, "[]: it is null"},
		{`"float"`, `"double"`, `0.5`, `0.5`},
		{`"string"`, `"bytes"`, `"abc"`, `"YWJj"`},
		{`"long"`, `"double"`, `1`, "it is long, and the event has double"},
		{`"int"`, `"float"`, `1`, "it is int, and the event has float"},
		{`"bytes"`, `"string"`, `"YWJj"`, "it is bytes, and the event has string"},
		{`"string"`, money, `"1.50"`, "it is string, and the event has decimal(6,2), which would change"},
		{logical(Long, TimestampMicros), millis, `1`, "it is timestamp-micros, and the event has timestamp-millis"},
		{millis, `"long"`, `1`, "it is timestamp-millis, and the event has long"},
		{strings.Replace(money, "6", "4", 1), money, `1.5`, `"1.50"`},
		{strings.Replace(money, "6", "9", 1), money, `1.5`, "it is decimal(9,2)"},
		{strings.Replace(money, "2", "3", 1), money, `1.5`, "it is decimal(6,3)"},
		{`{"type":"enum","name":"E","symbols":["lost","held"]}`, status, `"held"`, `"held"`},
		{`{"type":"enum","name":"E","symbols":["lost","held"]}`, strings.Replace(status, "]", `],"default":"open"`, 1), `"lost"`, `"lost" is not a symbol`},
		{record("Resumed", a), `[` + paused + `,` + resumed + `]`, `{"a":1}`, `{"Resumed":{"a":1}}`},
		{record("Other", a), `[` + paused + `,` + resumed + `]`, `{"a":1}`, "it is record Other"},
		{`[` + paused + `,` + resumed + `]`, paused, `{"Resumed":{"a":1}}`, "it is record Resumed"},
		{list("A"), list("B"), `{"next":{"a":2},"a":1}`, `{"next":{"next":null,"a":2},"a":1}`},
	} {
		writer, reader := mustParse(t, c.writer), mustParse(t, c.reader)
		translated, err := NewTranslation(writer, reader).Translate(must(EncodeJSON(nil, writer, []byte(c.value))))
		if err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s as %s: %v, want %s", c.value, c.reader, err, c.want)
		}
		if err != nil {
			continue
		}
		if got := must(ToJSON(reader, must(Decode(reader, translated)))); string(got) != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.value, c.reader, got, c.want)
		}
	}
}

func TestTranslationSaysWhatItAssumes(t *testing.T) {
	const connect = `{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}`
	for _, c := range []struct {
		writer, reader string
		want           Assumption
	}{
		{`"long"`, logical(Long, TimestampMicros), Assumption{"v", "a plain long", "timestamp-micros"}},
		{`["bytes","null"]`, money, Assumption{"v", "a plain bytes", "decimal(6,2)"}},
		{strings.Replace(connect, "Micro", "", 1), connect, Assumption{"v", `"io.debezium.time.Timestamp"`, `"io.debezium.time.MicroTimestamp"`}},
	} {
		if got := NewTranslation(holder(t, c.writer), holder(t, c.reader)).Assumptions; len(got) != 1 || got[0] != c.want {
			t.Errorf("got %v, want %v", got, c.want)
		}
		if same := NewTranslation(holder(t, c.reader), holder(t, c.reader)); !same.Same || len(same.Assumptions) > 0 {
			t.Errorf("%s is not the same as itself", c.reader)
		}
	}
}
