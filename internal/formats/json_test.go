package formats

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/internal/outline"
)

// fromYAML lets a case be written without JSON's quotes.
func fromYAML(t testing.TB, text string, references ...Reference) Schema {
	t.Helper()
	docs, findings := document.Read("case.yaml", []byte("kind: event\nname: e\nmodule: m\nformat: json-schema\nschema: "+text)).Decode()
	if len(findings) > 0 {
		t.Fatalf("%s: %+v", text, findings)
	}
	return mustParse(t, document.JSONSchemaFormat, docs[0].(*document.Event).Source(), references...)
}

// validatorOf compiles a schema apart from the code under test.
func validatorOf(t testing.TB, schema Schema) func(value []byte) bool {
	t.Helper()
	compiler := validator.NewCompiler()
	compiler.DefaultDraft(validator.Draft7)
	doc, err := validator.UnmarshalJSON(strings.NewReader(schema.Text()))
	if err == nil {
		err = compiler.AddResource("test://schema", doc)
	}
	if err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("test://schema")
	return func(text []byte) bool {
		value, err := validator.UnmarshalJSON(strings.NewReader(string(text)))
		return err == nil && compiled.Validate(value) == nil
	}
}

const (
	closed  = "type: object, additionalProperties: false, "
	modern  = `$schema: "https://json-schema.org/draft/2020-12/schema", `
	draft4  = `$schema: "http://json-schema.org/draft-04/schema#", `
	aString = "properties: {a: {type: string}}"
)

// Each of these findings must come with a witness, except where the expectation ends in a question mark.
func TestJSONSchemaVerdicts(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"{type: integer}", "{type: number}", ""},
		{"{type: number}", "{type: integer}", "type-changed"},
		{"{type: string}", "{type: [string, null]}", ""},
		{"{type: [string, null]}", "{type: string}", "type-changed"},
		{"{type: [string, null]}", "{type: [null, string], maxLength: 3}", "limit-tightened"},
		{"{type: string, title: A, description: B}", "{type: string, title: C}", ""},
		{"{type: string, minLength: 2}", "{type: string, minLength: 3}", "limit-tightened"},
		{`{type: string, pattern: "^[A-Z]{2}-\\d+$"}`, `{type: string, pattern: "^[A-Z]{3}$"}`, "limit-tightened"},
		{`{type: string}`, `{type: string, pattern: "^(?!x)"}`, "limit-tightened?"},
		{"{type: number, maximum: 10}", "{type: number, maximum: 9.5}", "limit-tightened"},
		{"{type: number, multipleOf: 0.1}", "{type: number, multipleOf: 0.01}", ""},
		{"{type: number, multipleOf: 0.01}", "{type: number, multipleOf: 0.1}", "limit-tightened"},
		{"{type: string, enum: [a, b]}", "{type: string, enum: [b, a, c]}", ""},
		{"{type: string, enum: [a, b]}", "{type: string, enum: [a]}", "choice-missing"},
		{"{type: string}", "{type: string, enum: [a]}", "type-changed"},
		{"{enum: [1]}", "{enum: [1.0]}", ""},
		{"{type: object}", "{type: object, " + aString + "}", "property-added-to-open at a"},
		{"{type: object, " + aString + "}", "{type: object}", ""},
		{"{" + closed + "}", "{" + closed + aString + "}", ""},
		{"{" + closed + aString + "}", "{" + closed + "}", "property-missing at a"},
		{"{" + closed + "}", "{" + closed + aString + ", required: [a]}", "required-added at a"},
		{"{type: object}", "{" + closed + "}", "others-narrowed"},
		{"{additionalProperties: {type: string}}", "{additionalProperties: {type: string}, " + aString + "}", ""},
		{"{additionalProperties: {type: number}}", "{additionalProperties: {type: integer}}", "type-changed at {}"},
		{"{" + modern + "unevaluatedProperties: false}", "{" + modern + "unevaluatedProperties: false, " + aString + "}", ""},
		{"{" + aString + "}", "{" + aString + ", dependencies: {a: [b]}}", "limit-tightened at a"},
		{"{maxProperties: 3}", "{maxProperties: 2}", "limit-tightened"},
		{"{type: array}", "{type: array, uniqueItems: true}", "limit-tightened"},
		{"{items: [{type: string}], additionalItems: false}", "{items: [{type: string}, {type: number}], additionalItems: false}", ""},
		{"{" + modern + "prefixItems: [{type: string}]}", "{" + modern + "prefixItems: [{type: string}, {type: number}]}", "property-added-to-open"},
		{"{not: {type: integer}}", "{not: {type: number}}", "limit-tightened"},
		{"{anyOf: [{type: string}, {type: number}, {type: boolean}]}", "{anyOf: [{type: number}, {type: string}]}", "alternatives-changed"},
		{"{oneOf: [{type: string}, {type: number}]}", "{oneOf: [{type: number}, {type: null}, {type: string}]}", ""},
		{
			`{required: [id, lines], properties: {id: {type: string, format: uuid}, lines: {type: array, minItems: 2, items: {$ref: "#/definitions/line"}}}, definitions: {line: {type: object, required: [sku], properties: {sku: {type: string, pattern: "^S\\d{4}$"}, qty: {type: number}}}}}`,
			`{required: [id, lines], properties: {id: {type: string, format: uuid}, lines: {type: array, minItems: 2, items: {$ref: "#/definitions/line"}}}, definitions: {line: {type: object, required: [sku], properties: {sku: {type: string, pattern: "^S\\d{4}$"}, qty: {type: integer}}}}}`,
			"type-changed at lines[].qty",
		},
		{`{properties: {next: {$ref: "#"}, n: {type: number}}}`, `{properties: {next: {$ref: "#"}, n: {type: integer}}}`, "type-changed at n"},

		{"{" + aString + "}", "{properties: {a: {type: string, default: x}}, required: [a]}", "value-refused at a"},
		{"{type: object}", "{type: object, required: [a]}", "value-refused at a"},
		{"{" + aString + "}", "{type: object, " + aString + "}", "value-refused"},
		{"{" + draft4 + "type: number, minimum: 0}", "{" + draft4 + "type: number, minimum: 0, exclusiveMinimum: true}", "value-refused"},
		{"{type: string, connect.type: bytes}", "{type: number, connect.type: bytes}", "value-refused"},
		{"{properties: {a: {default: 1}}}", "{properties: {a: {default: 2}}}", "default-changed at a?"},
		{"{type: string}", "{type: string, format: date}", "keyword-unjudged"},
		{"{type: string, format: date}", "{type: string}", ""},
		{"{" + modern + "type: integer, format: int64}", "{" + modern + "type: integer, format: int32}", "keyword-unjudged?"},
		{"{" + draft4 + "required: [], description: null, enum: [1, 1]}", "{" + draft4 + "enum: [1]}", ""},
		{"{type: object}", `{type: object, patternProperties: {"^x-": {type: string}}}`, "keyword-unjudged"},
		{"{type: object}", "{type: object, propertyNames: {maxLength: 3}}", "keyword-unjudged"},
		{"{type: array}", "{type: array, contains: {const: 1}}", "keyword-unjudged"},
		{"{if: {type: string}, then: {minLength: 1}}", "{if: {type: string}, then: {minLength: 2}}", "keyword-unjudged"},
		{"{if: {type: string}, then: {minLength: 1}}", "{if: {type: string, description: Text.}, then: {minLength: 1}}", ""},
		{"{oneOf: [{type: integer}, {type: string}]}", "{oneOf: [{type: integer}, {type: string}, {type: number}]}", "keyword-unjudged"},
		{
			"{oneOf: [{type: object, required: [is], properties: {is: {const: paid}}}]}",
			"{oneOf: [{type: object, required: [is], properties: {is: {const: paid}}}, {type: object, required: [is], properties: {is: {const: sent}}}]}", "",
		},
	} {
		before, after := fromYAML(t, c.before), fromYAML(t, c.after)
		findings := judge(document.Backward, after, before)
		want, optional := strings.CutSuffix(c.want, "?")
		if got := summary(t, findings); got != want {
			t.Errorf("%s to %s: got %q, want %q", c.before, c.after, got, want)
		}
		if got := summary(t, judge(document.Forward, before, after)); got != want {
			t.Errorf("%s to %s, forward: got %q, want %q", c.after, c.before, got, want)
		}
		for _, f := range findings {
			if w := f.Witness; (w == nil) != optional || w != nil && (!validatorOf(t, before)(w.Written) || validatorOf(t, after)(w.Written) || w.Error == "") {
				t.Errorf("%s to %s: the witness is %+v", c.before, c.after, w)
			}
		}
	}
}

func TestJSONSchemaReferences(t *testing.T) {
	with := func(id, ref, name, units string) Schema {
		currency := fromYAML(t, "{enum: [EUR]}")
		money := fromYAML(t, `{$id: "https://example.com/types/money", properties: {units: {type: `+units+`}, in: {$ref: currency.json}}}`, Reference{"currency.json", currency})
		return fromYAML(t, fmt.Sprintf(`{%s properties: {total: {$ref: %q}}}`, id, ref), Reference{name, money})
	}
	for _, c := range [][3]string{
		{"", "money.json", "money.json"}, {"", "../types/money.json#", "../types/money.json"}, {`$id: "https://example.com/orders/order",`, "money.json", "money.json"},
		{"", "https://example.com/types/money", "money"}, {"", "urn:money", "urn:money"},
	} {
		findings := judge(document.Backward, with(c[0], c[1], c[2], "integer"), with(c[0], c[1], c[2], "number"))
		if got := summary(t, findings); got != "type-changed at total.units" || string(findings[0].Witness.Written) != `{"total":{"units":0.5}}` {
			t.Errorf("%q: got %+v", c, findings)
		}
	}
}

func TestAJSONSchemaOpensNoFileAndNoAddress(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an address was fetched") }))
	defer server.Close()
	onDisk := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(onDisk, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"$ref": "none of its references", "$schema": "not a draft"} {
		for _, address := range []string{server.URL + "/schema.json", "file://" + onDisk} {
			wantRefusal(t, document.JSONSchemaFormat, fmt.Sprintf(`{%q: %q}`, key, address), want)
		}
	}
	wantRefusal(t, document.JSONSchemaFormat, fmt.Sprintf(`{"$ref": %q}`, onDisk), "none of its references")
	fromYAML(t, `{properties: {inner: {$ref: "http://json-schema.org/draft-07/schema#"}}}`)
}

func TestJSONSchemaRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"type": "strin"}`: "/type", `{"type": "object",}`: "not valid JSON on line 1", `[]`: "not one JSON object", `{"pattern": "("}`: "pattern",
		`{"$ref": "#/definitions/gone"}`: "gone", `{"allOf": [{"$ref": "#"}]}`: "leads back to itself", `{"maximum": 1e99999}`: "exponent",
		`{"$schema": "https://json-schema.org/draft/2020-12/schema", "$ref": "#", "$dynamicRef": "#"}`:                                                             "leads back to itself",
		`{"$schema": "https://json-schema.org/draft/2020-12/meta/core", "properties": {"a": {}}}`:                                                                  "not a draft",
		`{"definitions": {"e": {"enum": [` + numbered("%d,", 5000) + `-1]}}, "properties": {` + numbered(`"p%d": {"$ref": "#/definitions/e"},`, 300) + `"p": {}}}`: "more steps than the limit",
		strings.Repeat(`{"not":`, 200) + "{}" + strings.Repeat("}", 200):                                                                                           "nested more than 128",
		`{"anyOf": [` + strings.Repeat("{},", 10_000) + "{}]}":                                                                                                     "more than 10000",
		`{"title": "` + strings.Repeat("a", 1<<20) + `"}`:                                                                                                          "1 MiB",
	} {
		wantRefusal(t, document.JSONSchemaFormat, text, want)
	}
}

// definitions makes a schema of many definitions, of which the first is its own.
func definitions(t testing.TB, count int, definition func(i int, ref func(int) any) any) Schema {
	t.Helper()
	ref := func(i int) any { return map[string]any{"$ref": fmt.Sprint("#/definitions/d", i%count)} }
	all := map[string]any{}
	for i := range count {
		all[fmt.Sprint("d", i)] = definition(i, ref)
	}
	text, _ := json.Marshal(map[string]any{"allOf": []any{ref(0)}, "definitions": all})
	return mustParse(t, document.JSONSchemaFormat, string(text))
}

func TestTheCheckOfJSONSchemasIsBounded(t *testing.T) {
	// Each definition uses the next twice, so a validator would visit the last 2^50 times.
	doubling := func(last string) Schema {
		return definitions(t, 51, func(i int, ref func(int) any) any {
			if i == 50 {
				return map[string]any{"type": last}
			}
			return map[string]any{"allOf": []any{ref(i + 1), map[string]any{"$ref": ref(i + 1).(map[string]any)["$ref"], "title": "again"}}}
		})
	}
	if findings := judge(document.Backward, doubling("integer"), doubling("number")); !finding.HasErrors(findings) || findings[0].Witness != nil {
		t.Errorf("got %+v", findings)
	}
	// Every definition has each of the others as an alternative.
	tangled := func(count int, leaf string) Schema {
		return definitions(t, count, func(i int, ref func(int) any) any {
			var alternatives []any
			for j := range count {
				alternatives = append(alternatives, ref(j))
			}
			return map[string]any{"type": "object", "properties": map[string]any{"next": map[string]any{"anyOf": alternatives}, "n": map[string]any{"type": leaf, "minimum": i}}}
		})
	}
	if got := summary(t, judge(document.Backward, tangled(30, "number"), tangled(30, "integer"))); got != "" {
		t.Errorf("a widening gave %q", got)
	}
	if got := summary(t, judge(document.Backward, tangled(8, "integer"), tangled(8, "number"))); !strings.Contains(got, "type-changed at n") {
		t.Errorf("a narrowing gave %q", got)
	}
	// Rings of 97 and 89 definitions meet in every pair.
	ring := func(count int) Schema {
		return definitions(t, count, func(i int, ref func(int) any) any {
			return map[string]any{"properties": map[string]any{"a": ref(i + 1)}}
		})
	}
	if got := summary(t, judge(document.Backward, ring(97), ring(89))); got != "comparison-too-large" {
		t.Errorf("two rings gave %q", got)
	}
}

func TestJSONSchemaFieldsAndTheirDiff(t *testing.T) {
	const text = `{title: Order, required: [id], properties: {id: {type: string, maxLength: 20}, a.b: {type: boolean}, state: {enum: [new]},
  lines: {type: array, items: {properties: {qty: {type: integer}}}}, notes: {type: object, additionalProperties: {type: string}},
  payer: {oneOf: [{type: null}, {type: object, properties: {email: {type: string, description: Theirs.}}}]}}}`
	before := fromYAML(t, text)
	if got := pathsOf(before); got != "id a.b state lines lines[].qty notes payer payer.email" || before.CheckPath("a.b") != nil || before.CheckPath("notes{}") != nil || before.Name() != "Order" {
		t.Errorf("the fields are %s", got)
	}
	after := fromYAML(t, strings.NewReplacer("[id]", "[state]", "20", "30", "[new]", "[new, paid]", "integer", "number", "Theirs.", "Ours.", "a.b: {type: boolean}", "at: {type: string, format: date-time}").Replace(text))
	want := `"id" may now be left empty.
The rules for "id" are now: at most 30 characters. They were: at most 20 characters.
"at" is new: point in time, optional.
"state" can no longer be left empty.
"state" can now also be "paid".
"lines[].qty" changes from whole number to number.
The description of "payer.email" changes.
"a.b" is no longer a part of the schema.`
	if got := diffSummary(before, after); got != want {
		t.Errorf("the diff is\n%s", got)
	}
	one, other := mustParse(t, document.JSONSchemaFormat, `{"type":"string","title":"A"}`), mustParse(t, document.JSONSchemaFormat, ` { "title": "A", "type": "string" }`)
	if got := fmt.Sprintf("%x", one.Identity()); other.Identity() != one.Identity() || got != "ff18192b05837d237b756017718f48816f2f765053fed584e882442df75e9102" {
		t.Errorf("the identity is %s", got)
	}
}

func TestTheDiffOfJSONSchemasHidesNoProperty(t *testing.T) {
	const list = "{type: array, items: {properties: {email: {type: string}}}}"
	for _, c := range []struct{ before, after, want string }{
		{"{type: object}", "{type: object, properties: {ssn: {type: string}}}", `"c.ssn" is new`},
		{"{" + aString + "}", "{" + aString + ", additionalProperties: {properties: {ssn: {}}}}", `"c{}" is new`},
		{"{" + aString + ", additionalProperties: {type: object}}", "{" + aString + ", additionalProperties: {type: object, properties: {ssn: {}}}}", `"c{}.ssn" is new`},
		{"{type: array}", list, `"c[].email" is new`},
		{list, "{anyOf: [" + list + ", {" + aString + "}]}", `"c.a" is new`},
	} {
		before, after := fromYAML(t, "{properties: {c: "+c.before+"}}"), fromYAML(t, "{description: New., properties: {c: "+c.after+"}}")
		if got := diffSummary(before, after); !strings.Contains(got, c.want) || strings.Contains(got, "no longer a part") {
			t.Errorf("%s to %s: the diff is\n%s", c.before, c.after, got)
		}
		for path := range before.Fields() {
			if now := after.Follow(before, path); now != path {
				t.Errorf("%s to %s: %s is followed to %q", c.before, c.after, path, now)
			}
		}
	}
	schema := fromYAML(t, "{properties: {c: "+list+"}}")
	for path, want := range map[string]string{"c.email": `Write "c[]"`, "c.[].email": `Write "c[]"`, "c[]email": "c[]"} {
		if err := schema.CheckPath(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestAFieldHoldsItsOneTypeBesideNullOrThatOfItsItems(t *testing.T) {
	for property, want := range map[string]string{
		`{"type": "string", "format": "email"}`:                          outline.Text,
		`{"type": "string", "enum": ["a", "b"]}`:                         outline.Text,
		`{"type": ["null", "integer"]}`:                                  outline.WholeNumber,
		`{"oneOf": [{"type": "null"}, {"type": "string"}]}`:              outline.Text,
		`{"type": ["array", "null"], "items": {"type": "integer"}}`:      outline.WholeNumber,
		`{"type": ["string", "integer"]}`:                                "",
		`{"type": "array"}`:                                              "",
		`{"type": "object", "additionalProperties": {"type": "string"}}`: outline.Fields,
		`{}`: "",
	} {
		field, err := OutlineOf(mustParse(t, document.JSONSchemaFormat, `{"properties": {"who": `+property+`}}`)).Lookup("who")
		if err != nil || field.Holds != want {
			t.Errorf("%s: got %+v and %v, want it to hold %q", property, field, err, want)
		}
	}
}
