package avro

import (
	"fmt"
	"strings"
	"testing"
)

func logical(base Kind, l Logical) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, l)
}

// holder is a record whose one field, v, has the given type.
func holder(t testing.TB, typ string) *Schema {
	t.Helper()
	return mustParse(t, `{"type":"record","name":"Holder","fields":[{"name":"v","type":`+typ+`}]}`)
}

const (
	money  = `{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`
	status = `{"type":"enum","name":"Status","symbols":["open","held"]}`
	line   = `{"type":"record","name":"Line","fields":[{"name":"qty","type":"int","aliases":["count"]},
		{"name":"unit","type":"string","default":"pc"},{"name":"note","type":["null","string"]}]}`
)

func TestPlainJSONAsPeopleWriteIt(t *testing.T) {
	for _, c := range []struct {
		typ, want string
		spellings []string
	}{
		{logical(Long, TimestampMillis), `"2026-10-19T06:00:00Z"`, []string{
			`1792389600000`, `"2026-10-19T08:00:00+02:00"`, `"2026-10-19 06:00:00Z"`, `"2026-10-19t06:00:00z"`, `"2026-10-19 08:00+0200"`,
			`"2026/10/19 06:00:00 UTC"`, `"20261019T060000Z"`, `"Mon, 19 Oct 2026 06:00:00 GMT"`, `"19.10.2026 01:00:00-05"`,
			`"10/19/2026 6:00 AM UTC"`, `" 2026-10-19T06:00:00.0004Z "`, `"2026-10-19 06:00:00 +0000 UTC"`, `"2026-10-19T08:00+02:00[Europe/Berlin]"`,
		}},
		{logical(Long, TimestampMicros), `"1969-12-31T23:59:59.999999Z"`, []string{`-1`, `"1969-12-31 23:59:59,999999Z"`}},
		{logical(Long, TimestampNanos), `"2262-04-11T23:47:16.854775807Z"`, []string{`9223372036854775807`}},
		{logical(Long, LocalTimestampNanos), `"1677-09-21T00:12:43.145224192"`, []string{`-9223372036854775808`}},
		{logical(Long, LocalTimestampMillis), `"2026-10-19T18:00:00"`, []string{`"2026-10-19 18:00"`, `"Oct 19, 2026, 6:00 pm"`}},
		{logical(Int, Date), `"2026-10-20"`, []string{
			`20746`, `"2026/10/20"`, `"20.10.2026"`, `"20/10/2026"`, `"10/20/2026"`, `"20 OCT 2026"`, `"October 20, 2026"`, `"20261020"`, `"2026-10-20T00:00:00+02:00"`,
		}},
		{logical(Int, TimeMillis), `"09:30:00"`, []string{`"9:30"`, `34200000`}},
		{logical(Int, TimeMillis), `"24:00:00"`, []string{`"24:00"`, `"24:00:00.000"`, `86400000`}},
		{logical(Int, Date), `"9999-12-31"`, []string{`"infinity"`, `"+Infinity"`}},
		{logical(Int, Date), `"0001-01-01"`, []string{`"-infinity"`}},
		{logical(Long, TimestampMicros), `"9999-12-31T23:59:59.999999Z"`, []string{`"infinity"`}},
		{logical(Long, LocalTimestampMillis), `"-infinity"`, []string{`-9223372036854775808`}},
		{money, `"-12.50"`, []string{`-12.5`, `"-12.5000"`, `-125e-1`, `" -012.5"`}},
		{money, `"0.00"`, []string{`0`, `"-0.000"`, `0e9`}},
		{money, `"9999.99"`, []string{`9999.99`}},
		{`{"type":"fixed","name":"F","size":8,"logicalType":"decimal","precision":18,"scale":2}`, `"-1.28"`, []string{`-1.28`}},
		{logical(Bytes, BigDecimal), `"3.140"`, []string{`3.140`}},
		{logical(String, UUID), `"6ba7b810-9dad-11d1-80b4-00c04fd430c8"`, []string{`"6BA7B810-9DAD-11D1-80B4-00C04FD430C8"`}},
		{`"long"`, `9007199254740993`, []string{`9007199254740993.0`}},
		{`"int"`, `1000`, []string{`1e3`}},
		{`"double"`, `"NaN"`, []string{`NaN`}},
		{`["null","float"]`, `"-Infinity"`, []string{`-Infinity`}},
		{`"bytes"`, `"//4="`, []string{`"__4"`}},
		{status, `"held"`, []string{`"HELD"`}},
		{`["null","string"]`, `"x"`, []string{`{"string":"x"}`}},
		{`["double","long"]`, `9007199254740993`, nil},
		{`["bytes","int","string"]`, `"5"`, nil},
		{`{"type":"array","items":` + line + `}`, `[{"qty":2,"unit":"pc","note":null}]`, []string{`[{"qty":2}]`, `[{"note":null,"count":2}]`, `[{"QTY":2}]`}},
		{`{"type":"map","values":"boolean"}`, `{"a":true,"b":false}`, []string{`{"b":false,"a":true}`}},
	} {
		s := holder(t, c.typ)
		for _, spelling := range append(c.spellings, c.want) {
			v, err := FromJSON(s, []byte("\ufeff{\"v\":"+spelling+"}\r\n"))
			if err != nil {
				t.Errorf("%s: %v", spelling, err)
				continue
			}
			if got, err := ToJSON(s, v); err != nil || string(got) != `{"v":`+c.want+`}` {
				t.Errorf("%s reads as %s (%v), want %s", spelling, got, err, c.want)
			}
		}
	}
}

func TestBadJSONNamesTheFieldAndTheCause(t *testing.T) {
	lines := `["null",{"type":"array","items":` + line + `}]`
	for _, c := range []struct{ typ, value, want string }{
		{logical(Long, TimestampMillis), `"2026-10-19T06:00:00"`, "v: \"2026-10-19T06:00:00\" names no time zone"},
		{logical(Long, TimestampNanos), `"2262-04-11T23:47:16.854775808Z"`, "outside the range"},
		{logical(Long, LocalTimestampNanos), `"1677-09-21T00:12:43.145224191"`, "outside the range"},
		{logical(Long, LocalTimestampMillis), `"2026-10-19T06:00:00Z"`, "would lose"},
		{logical(Int, Date), `"03/04/2026"`, "ambiguous"},
		{logical(Int, Date), `"2026-02-30"`, "not a valid date"},
		{logical(Int, Date), `"2026-02-03T10:00:00Z"`, "would lose"},
		{logical(Int, TimeMillis), `"25:00"`, "not a valid"},
		{logical(Int, TimeMillis), `-1`, "within one day"},
		{money, `1.234`, "more than 2 digits after the point"},
		{money, `10000`, "does not fit decimal(6,2)"},
		{money, `"1,50"`, "with a point"},
		{money, `1e30000`, "limit"},
		{`"int"`, `2147483648`, "outside the range of int"},
		{`"long"`, `9223372036854775808`, "outside the range of long"},
		{`["null","int"]`, `NaN`, "v: expected a whole number, found NaN"},
		{`"int"`, `1.5`, "expected a whole number"},
		{`"int"`, `"1"`, `expected a number, found the text "1"`},
		{`"float"`, `1e39`, "outside the range"},
		{`"string"`, `null`, "expected text, found null"},
		{status, `"hold"`, `Did you mean "held"?`},
		{lines, `[{"qty":1},{}]`, "v[].qty: the field is missing"},
		{lines, `[{"qty":1,"nite":""}]`, `v[].nite: record Line has no such field. Did you mean "note"?`},
		{lines, `[{"qty":1,"qty":2}]`, "v[].qty: the field is given twice"},
		{`["int","boolean"]`, `"x"`, "expected a value of int or boolean"},
		{`{"type":"fixed","name":"F","size":2}`, `"AA=="`, "exactly 2 bytes"},
		{`"int"`, `1,`, "not valid JSON"},
		{`"int"`, strings.Repeat("[", 100_000), "limit"},
	} {
		out, err := EncodeJSON([]byte("kept"), holder(t, c.typ), []byte(`{"v":`+c.value+`}`))
		if err == nil || !strings.Contains(err.Error(), c.want) || string(out) != "kept" {
			t.Errorf("%s: got %q and %v, want an error with %q", excerpt(c.value), out, err, c.want)
		}
	}
}

const orderEvents = `[{"type":"record","name":"x.Paused","fields":[{"name":"id","type":"int"}]},
	{"type":"record","name":"x.Resumed","fields":[{"name":"id","type":"int"},{"name":"by","type":["null","string"]}]}]`

// readJSON gives the plain spelling of what a text reads as, or the error.
func readJSON(s *Schema, form JSONForm, text string) string {
	var encoded Encoded
	if err := ScanJSON([]byte(text), func(r JSONRecord) error { return r.Encode(&encoded, s, form) }); err != nil {
		return err.Error()
	}
	return string(must(ToJSON(s, must(Decode(s, encoded.Data)))))
}

func TestEachFormOfJSONHasOneReading(t *testing.T) {
	optionalMoney := `["null",` + money + `]`
	priced := `{"type":"record","name":"P","fields":[{"name":"note","type":["null","string"]},{"name":"price","type":` + money + `}]}`
	for _, c := range []struct{ schema, text, plain, specified string }{
		{optionalMoney, `{"bytes":"09"}`, "the value has two readings: 9.00 as plain JSON, and 123.45 in Avro's", `"123.45"`},
		{optionalMoney, `{"bytes":"12.50"}`, `"12.50"`, "2112952865.76 does not fit"},
		{optionalMoney, `{"bytes":"\u0001"}`, `"\x01" is not a decimal number. It is not plain JSON. Send Avro's JSON encoding as application/avro+json`, `"0.01"`},
		{optionalMoney, `"09"`, `"9.00"`, "expected the name of a branch"},
		{optionalMoney, `null`, `null`, `null`},
		{`["null","bytes"]`, `{"bytes":"AQID"}`, "the value has two readings: the bytes [01 02 03]", `"QVFJRA=="`},
		{`["null","bytes"]`, `{"bytes":"\u00ff"}`, "expected bytes in base64", `"/w=="`},
		{priced, `{"note":{"string":"x"},"price":"09"}`, "price: the value has two readings", `{"note":"x","price":"123.45"}`},
		{priced, `{"note":{"string":"x"},"price":9}`, `{"note":"x","price":"9.00"}`, "price: expected text"},
		{`["string",{"type":"map","values":"string"}]`, `{"string":"x"}`, "the value has two readings", `"x"`},
		{`["int",` + logical(Long, TimestampMillis) + `]`, `5`, "the value has two readings", "expected the name"},
		{logical(Int, Date), `"2026-10-20"`, `"2026-10-20"`, "expected the number"},
		{orderEvents, `{"Paused":{"id":1}}`, `{"Paused":{"id":1}}`, `{"Paused":{"id":1}}`},
		{orderEvents, `{"x.Resumed":{"id":1,"by":{"string":"a"}}}`, `{"id":1,"by":"a"}`, `{"id":1,"by":"a"}`},
		{orderEvents, `{"id":1,"by":"a"}`, `{"id":1,"by":"a"}`, "expected the name"},
		{orderEvents, `{"id":1}`, `the value has two readings: it fits both Paused and Resumed. Put the name of the branch around it, as in {"Paused"`, "expected the name"},
		{orderEvents, `{"id":"1","by":"a"}`, "Resumed.id: expected a number", "expected the name"},
		{orderEvents, `{"Paused":{"di":1}}`, "Paused.di: record Paused has no such field", "Paused.di"},
		{`"string"`, `"x\ud800"`, `not valid JSON: in "x\ud800", a \u escape is half`, "not valid JSON"},
		{`{"type":"map","values":"int"}`, `{"\udc00":1}`, "not valid JSON", "not valid JSON"},
	} {
		s := mustParse(t, c.schema)
		for form, want := range map[JSONForm]string{PlainJSON: c.plain, AvroJSON: c.specified} {
			if got := readJSON(s, form, c.text); !strings.HasPrefix(got, want) {
				t.Errorf("%s in form %d: got %s, want %s", c.text, form, got, want)
			}
		}
	}
}
