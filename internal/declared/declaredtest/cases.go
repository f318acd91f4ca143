// Package declaredtest has values of each declared type with what they mean, worked out
// by hand, so that everything which converts them can be held to the same cases.
package declaredtest

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Bad is the meaning of a value that does not fit its declared type.
const Bad = "bad"

// Field is one field of the event that Event writes.
type Field struct {
	Name string
	// Avro is its type in the schema, Declared its entry under `types`, and Type that of the object's field.
	Avro, Declared, Type string
	// Values are in turn a value in plain JSON and its meaning, as `simulate` spells it.
	Values []string
}

const (
	first, last = "0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z"
	variable    = `{type: record, name: NAME.VariableScaleDecimal, fields: [{name: scale, type: int}, {name: value, type: bytes}]}`
)

// Fields has every pair of an Avro type and a declared type.
var Fields = []Field{
	{"int_seconds", "int", "timestamp-seconds", "timestamp", []string{"1792420200", "2026-10-19T14:30:00Z", "-1", "1969-12-31T23:59:59Z"}},
	{"long_seconds", "long", "timestamp-seconds", "timestamp", []string{"1792420200", "2026-10-19T14:30:00Z", "1792420200000", Bad, "9000000000000000000", Bad}},
	{"long_millis", "long", "timestamp-millis", "timestamp", []string{"1792420200123", "2026-10-19T14:30:00.123Z", "9223372036825200000", last, "-9223372036832400000", first}},
	{"long_micros", "long", "timestamp-micros", "timestamp", []string{"-1", "1969-12-31T23:59:59.999999Z", "9223372036854775807", last, "-9223372036854775808", first, "253402300800000000", Bad}},
	{"long_nanos", "long", "timestamp-nanos", "timestamp", []string{"1792420200123456789", "2026-10-19T14:30:00.123456Z", "-1", "1969-12-31T23:59:59.999999Z"}},
	{"double_seconds", "double", "timestamp-seconds", "timestamp", []string{
		"1792420200.123", "2026-10-19T14:30:00.123Z", "-0.5", "1969-12-31T23:59:59.5Z", `"Infinity"`, last, `"-Infinity"`, first, `"NaN"`, Bad, "1e300", Bad}},
	{"double_nanos", "double", "timestamp-nanos", "timestamp", []string{"1500400", "1970-01-01T00:00:00.0015Z"}},
	{"text_seconds", "string", "timestamp-seconds", "timestamp", []string{
		`"1792420200"`, "2026-10-19T14:30:00Z", `" 1792420200.1234567 "`, "2026-10-19T14:30:00.123456Z", `"-0.0000001"`, "1969-12-31T23:59:59.999999Z",
		`"-infinity"`, first, `""`, Bad, `"soon"`, Bad, `"1792420200000"`, Bad}},
	{"text_nanos", "string", "timestamp-nanos", "timestamp", []string{`"1792420200123456789"`, "2026-10-19T14:30:00.123456Z", `"9223372036854775807"`, last}},
	{"iso", "string", "timestamp-iso", "timestamp", []string{
		`"2026-10-19T14:30:00Z"`, "2026-10-19T14:30:00Z", `"2026-10-19t16:30:00.123456789+02:00[Europe/Oslo]"`, "2026-10-19T14:30:00.123456Z",
		`"2026-10-19 11:00-0330"`, "2026-10-19T14:30:00Z", `"20261019T143000,5"`, "2026-10-19T14:30:00.5Z", `"2026-10-19"`, "2026-10-19T00:00:00Z",
		`"2026-10-19T24:00:00Z"`, "2026-10-20T00:00:00Z", `"1500-03-01 00:00:00 UTC"`, "1500-03-01T00:00:00Z", `"Infinity"`, last, `"-infinity"`, first,
		`"2026-10-19T24:00:01Z"`, Bad, `"2026-02-30T00:00:00Z"`, Bad, `"2026-10-19T14:60:00Z"`, Bad, `"19.10.2026"`, Bad, `"9999-12-31T23:00:00-02:00"`, Bad}},
	{"local", "{type: long, logicalType: local-timestamp-millis}", "timestamp-millis", "timestamp", []string{`"2026-10-19T14:30:00"`, "2026-10-19T14:30:00Z"}},
	{"int_days", "int", "date", "date", []string{"20745", "2026-10-19", "-1", "1969-12-31", "2146033979", "9999-12-31", "-2147472692", "0001-01-01", "20261019", Bad}},
	{"text_date", "string", "date", "date", []string{`"2026-10-19"`, "2026-10-19", `"20261019"`, "2026-10-19", `"infinity"`, "9999-12-31", `"2026-10-19T14:30:00Z"`, Bad, `"2026-13-01"`, Bad}},
	{"text_decimal", "string", "decimal(6,2)", "decimal(6,2)", []string{
		`"1234.5"`, "1234.50", `" -.5"`, "-0.50", `"+7.000"`, "7.00", `"1.5E+2"`, "150.00", `"0E-8"`, "0.00", `"-Infinity"`, "-9999.99",
		`"1.005"`, Bad, `"15e-4"`, Bad, `"12345"`, Bad, `"1,5"`, Bad, `"NaN"`, Bad}},
	{"widest_decimal", "string", "decimal(38,2)", "decimal(38,2)", []string{`"123456789012345678901234567890123456.78"`, "123456789012345678901234567890123456.78", `"0.001"`, Bad}},
	{"long_decimal", "long", "decimal(6,2)", "decimal(6,2)", []string{"-12", "-12.00", "10000", Bad}},
	{"double_decimal", "double", "decimal(12,2)", "decimal(12,2)", []string{"19.99", "19.99", "0.30000000000000004", "0.30", "1e9", "1000000000.00", "12.345", Bad, "1e10", Bad, `"NaN"`, Bad}},
	{"float_decimal", "float", "decimal(6,2)", "decimal(6,2)", []string{"19.99", "19.99", "0.125", Bad}},
	{"real_decimal", "{type: bytes, logicalType: decimal, precision: 10, scale: 4}", "decimal(6,2)", "decimal(6,2)", []string{`"-1.25"`, "-1.25", `"1.2501"`, Bad}},
	{"wide_decimal", "{type: bytes, logicalType: decimal, precision: 64, scale: 3}", "decimal(6,2)", "decimal(6,2)", []string{`"-1.25"`, "-1.25", `"0"`, "0.00", `"1.251"`, Bad}},
	{"variable_decimal", variable, "decimal(6,2)", "decimal(6,2)", []string{
		`{"scale": 3, "value": "MDQ="}`, "12.34", `{"scale": -2, "value": "/w=="}`, "-100.00", `{"scale": 3, "value": "MDk="}`, Bad, `{"scale": 0, "value": "MDk="}`, Bad}},
	{"real_millis", "{type: long, logicalType: timestamp-millis}", "", "timestamp", []string{"9223372036854775807", last, "-9223372036854775808", first, "1", "1970-01-01T00:00:00.001Z"}},
	{"real_date", "{type: int, logicalType: date}", "", "date", []string{"2146033979", "9999-12-31", "1", "1970-01-02"}},
}

// Documents writes the event `measured` of module m, which has all the Fields as optional ones, and
// the object `reading`, which has a row for each of its records with a field of the same name for each.
func Documents() string {
	var types, schema, fields, set []string
	for _, f := range Fields {
		if f.Declared != "" {
			types = append(types, fmt.Sprintf("%s: %q", f.Name, f.Declared))
		}
		schema = append(schema, fmt.Sprintf("{name: %s, type: [null, %s], default: null}", f.Name, strings.Replace(f.Avro, "NAME", f.Name, 1)))
		fields = append(fields, fmt.Sprintf("{name: %s, type: %q, rule: latest}", f.Name, f.Type))
		set = append(set, f.Name+": "+f.Name)
	}
	list := func(items []string) string { return strings.Join(items, ", ") }
	return fmt.Sprintf(`
{kind: event, name: measured, module: m, id: n, time: at, types: {at: timestamp-seconds, %s},
 schema: {type: record, name: Measured, fields: [{name: n, type: long}, {name: at, type: long}, %s]}}
---
{kind: object, name: reading, module: m, key: n, fields: [{name: n, type: long}, %s],
 feeds: [{event: measured, set: {n: n, %s}}], table: {refresh: 1h, keep_snapshots: 1d, buckets: 1}}
`, list(types), list(schema), list(fields), list(set))
}

// Case is a record of the event in which one of the Fields is set.
type Case struct {
	N     int
	Field Field
	Data  json.RawMessage
	Means string
}

// Cases has one for each value.
func Cases() (cases []Case) {
	for _, f := range Fields {
		for i := 0; i < len(f.Values); i += 2 {
			n := len(cases) + 1
			data := fmt.Appendf(nil, `{"n": %d, "at": 1792420200, %q: %s}`, n, f.Name, f.Values[i])
			cases = append(cases, Case{N: n, Field: f, Data: data, Means: f.Values[i+1]})
		}
	}
	return cases
}
