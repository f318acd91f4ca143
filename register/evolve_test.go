package register_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/register"
)

// version is an event with an id, a time and some more fields, and its register.
type version struct{ fields, event, register string }

func decode(t *testing.T, text []byte) []document.Document {
	t.Helper()
	docs, findings := document.Read("test.yaml", text).Decode()
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return docs
}

func evolve(t *testing.T, previous *register.Layout, docs []document.Document) (*register.Layout, *register.Migration, []finding.Finding) {
	t.Helper()
	var fed []*document.Object
	var doc *document.Register
	events := map[string]*document.Event{}
	for _, d := range docs {
		switch d := d.(type) {
		case *document.Event:
			events[d.Name] = d
		case *document.Object:
			fed = append(fed, d)
		case *document.Register:
			doc = d
		}
	}
	schema, err := avro.Parse(string(events[doc.Event].Schema))
	if err != nil {
		t.Fatal(err)
	}
	return register.Evolve(previous, doc, events[doc.Event], schema, fed)
}

// withDefaults adds to some lines of YAML those whose keys they lack.
func withDefaults(given string, defaults ...string) string {
	for _, line := range defaults {
		if key, _, _ := strings.Cut(line, ":"); !strings.Contains("\n"+given, "\n"+key+":") {
			given += "\n" + line
		}
	}
	return given
}

func (v version) evolve(t *testing.T, previous *register.Layout) (*register.Layout, *register.Migration, []finding.Finding) {
	t.Helper()
	schema := `schema: {type: record, name: E, fields: [{name: id, type: string}, {name: at, type: {type: long, logicalType: timestamp-millis}}, ` + v.fields + `]}`
	event := withDefaults(v.event, "kind: event", "name: e", "module: m", "id: id", "time: at", schema)
	doc := withDefaults(v.register, "kind: register", "name: r", "module: m", "event: e", "batch_interval: 1m", "retention: 1y", "erasure: none")
	return evolve(t, previous, decode(t, []byte(event+"\n---\n"+doc)))
}

// stored passes a layout through JSON, as the catalog does.
func stored(t *testing.T, layout *register.Layout) (again *register.Layout) {
	t.Helper()
	text, err := json.Marshal(layout)
	if err == nil {
		err = json.Unmarshal(text, &again)
	}
	if err != nil {
		t.Fatal(err)
	}
	return again
}

// history evolves a register through versions, of which only the last may have errors.
func history(t *testing.T, versions ...version) (layout *register.Layout, migration *register.Migration, findings []finding.Finding) {
	t.Helper()
	for _, v := range versions {
		if finding.HasErrors(findings) {
			t.Fatal(findings)
		}
		previous := stored(t, layout)
		next, m, f := v.evolve(t, previous)
		if !reflect.DeepEqual(previous, stored(t, layout)) {
			t.Fatal("Evolve changed the previous layout")
		}
		if layout, migration, findings = next, m, f; finding.HasErrors(f) {
			continue
		}
		if _, again, left := v.evolve(t, stored(t, layout)); again != nil || len(left) > 0 {
			t.Fatalf("the same documents change the layout again: %+v %+v", again, left)
		}
	}
	return layout, migration, findings
}

func describe(layout *register.Layout) string {
	var columns []string
	for path := range layout.Paths() {
		c := path.Column()
		columns = append(columns, fmt.Sprintf("%d %s %s%s", c.ID, path, c.Type, map[bool]string{false: "?"}[c.Required]))
	}
	return strings.Join(columns[2:], "; ")
}

func TestExampleIsLaidOutFromTheOntology(t *testing.T) {
	text, err := os.ReadFile("../examples/factory/contracts/warehouse.yaml")
	if err != nil {
		t.Fatal(err)
	}
	layout, migration, findings := evolve(t, nil, decode(t, text))
	if len(findings) > 0 || migration.Action != "create" {
		t.Fatal(findings, migration)
	}
	if want := []string{"item_id", "lot", "supplier_id", "occurred_at"}; !slices.Equal(layout.Sort.Columns, want) || !strings.Contains(layout.Sort.Reason, "supplier_deliveries") {
		t.Errorf("sort: %+v", layout.Sort)
	}
	if c := layout.Find("confirmed_by").Column(); c.Required || !c.Personal {
		t.Errorf("an erasable column must be nullable: %+v", c)
	}
	if layout.Partition.Transform != "month" || !slices.Equal(layout.Bloom.Columns, []string{"event_id"}) || slices.Contains(layout.Dictionary.Columns, "event_id") {
		t.Errorf("%+v", layout)
	}
}

func TestColumns(t *testing.T) {
	for want, fields := range map[string][]string{
		"3 a list; 4 a[] struct?; 5 a[].m map; 6 a[].m{key} string; 7 a[].m{} date": {
			`{name: a, type: {type: array, items: ["null", {type: record, name: L, fields: [{name: m, type: {type: map, values: {type: int, logicalType: date}}}]}]}}`},
		"3 u struct?; 4 u.int int?; 5 u.F fixed[2]?; 6 u.Empty boolean?": {
			`{name: u, type: ["null", int, {type: fixed, name: F, size: 2}, {type: record, name: Empty, fields: []}]}, {name: nothing, type: "null"}`},
		"3 d decimal(38,2); 4 wide string": {
			`{name: d, type: {type: bytes, logicalType: decimal, precision: 38, scale: 2}}, {name: wide, type: {type: bytes, logicalType: decimal, precision: 39}}`},
		"3 b long; 4 gone string?; 5 added int?": {
			`{name: a, type: int}, {name: gone, type: string}`, `{name: added, type: int, default: 0}, {name: b, aliases: [a], type: long}`, `{name: added, type: int}, {name: b, type: int}`},
		"3 a string?":      {`{name: a, type: string}`, ``, `{name: a, type: string}`},
		"3 a int":          {`{name: a, type: int}`, `{name: b, aliases: [a], type: int}`, `{name: a, aliases: [b], type: int}`},
		"3 a int; 4 b int": {`{name: a, type: int}, {name: b, type: int}`, `{name: b, aliases: [a], type: int}, {name: a, type: int}`},
		"3 u struct; 4 u.int int?; 5 u.R struct?; 6 u.R.x int": {
			`{name: u, type: [int, {type: record, name: R, fields: [{name: x, type: int}]}]}`, `{name: u, type: {type: record, name: R, fields: [{name: x, type: int}]}}`},
	} {
		var versions []version
		for _, f := range fields {
			versions = append(versions, version{fields: f})
		}
		if layout, _, findings := history(t, versions...); finding.HasErrors(findings) || describe(layout) != want {
			t.Errorf("got %s, want %s: %v", describe(layout), want, findings)
		}
	}
}

func TestFindings(t *testing.T) {
	const who = `{name: who, type: string}, {name: note, type: string}`
	const erased = "erasure: [{of: customer, subject: who, fields: [who, note]}]"
	personal := version{who, "personal: [note]", erased}
	a := version{fields: `{name: a, type: int}`}
	wide := `{name: w, type: {type: record, name: W0, fields: [{name: x, type: int}]}}`
	for i := 1; i < 13; i++ {
		wide += fmt.Sprintf(`, {name: w%d, type: {type: record, name: W%[1]d, fields: [{name: x, type: W%d}, {name: z, type: W%[2]d}]}}`, i, i-1)
	}
	for _, c := range []struct {
		rule, against string
		versions      []version
	}{
		{"register-recursive-schema", "event/e", []version{{fields: `{name: parent, type: ["null", E]}`}}},
		{"register-too-many-columns", "event/e", []version{{fields: wide}}},
		{"register-type-changed", "event/e", []version{a, {fields: `{name: a, type: double}`}}},
		{"register-type-changed", "event/e", []version{a, {fields: `{name: a, type: [int, string]}`}}},
		{"register-column-named-apart", "event/e", []version{{fields: `{name: ID, type: int}`}}},
		{"register-name-clash", "event/e", []version{a, {fields: `{name: b, aliases: [a], type: int}`}, {fields: `{name: a, type: int}, {name: b, type: int}`}}},
		{"register-column-retired", "event/e", []version{a, {}}},
		{"register-nanoseconds-dropped", "event/e", []version{{fields: `{name: n, type: {type: long, logicalType: timestamp-nanos}}`}}},
		{"register-event-id", "event/e", []version{{fields: `{name: a, type: ["null", string]}`, event: "id: a"}}},
		{"register-event-time", "event/e", []version{{fields: a.fields, event: "time: a"}}},
		{"register-id-changed", "event/e", []version{a, {fields: a.fields, event: "id: a"}}},
		{"register-time-changed", "event/e", []version{{}, {fields: `{name: t, type: {type: long, logicalType: timestamp-micros}}`, event: "time: t"}}},
		{"register-event-changed", "", []version{{}, {event: "name: other", register: "event: other"}}},
		{"register-type-changed", "event/e", []version{{}, {event: `schema: {type: array, items: int}`}}},
		{"register-type-changed", "event/e", []version{a, {fields: a.fields, event: "types: {a: date}"}}},
		{"register-type-changed", "event/e", []version{{fields: a.fields, event: "types: {a: 'decimal(9,2)'}"}, {fields: a.fields, event: "types: {a: 'decimal(9,3)'}"}}},
		{"register-nanoseconds-dropped", "event/e", []version{{fields: a.fields, event: "types: {a: timestamp-nanos}"}}},
		{"register-id-changed", "event/e", []version{{}, {event: "id: $content"}}},
		{"register-id-changed", "event/e", []version{{event: "id: $offset"}, {event: "id: [id]"}}},
		{"register-id-changed", "event/e", []version{{event: "id: [id]"}, {event: "id: [id, at]"}}},
		{"register-time-changed", "event/e", []version{{}, {event: "time: $timestamp"}}},
		{"register-time-changed", "event/e", []version{{event: "time: [at]"}, {}}},
		{"register-erases-id-or-time", "event/e", []version{{fields: who, event: "time: [at]", register: "erasure: [{of: customer, subject: who, fields: [at]}]"}}},
		{"register-unknown-field", "event/e", []version{{register: "sort: [a]"}}},
		{"register-sort", "", []version{{fields: `{name: a, type: {type: array, items: int}}`, register: "sort: [a]"}}},
		{"register-personal-not-erasable", "event/e", []version{{fields: who, event: "personal: [note]"}}},
		{"register-erases-id-or-time", "event/e", []version{{fields: who, register: "erasure: [{of: customer, subject: who, fields: [at]}]"}}},
		{"register-erasure-subject", "", []version{{fields: who, register: "erasure: [{of: customer, subject: at, fields: [note]}]"}}},
		{"register-erasure-narrowed", "", []version{personal, {who, "personal: [note]", "erasure: [{of: customer, subject: who, fields: [note]}]"}}},
		{"register-retention-shortened", "", []version{{register: "retention: forever"}, {}}},
		{"register-personal-not-erasable", "event/e", []version{
			{fields: `{name: u, type: [int, {type: record, name: R, fields: [{name: x, type: int}]}]}`},
			{fields: `{name: u, type: {type: record, name: R, fields: [{name: x, type: int}]}}`},
			{fields: `{name: u, type: {type: record, name: R, fields: [{name: x, type: int}]}}`, event: "personal: [u.x]"}}},
		// What left the event is still in the files.
		{"register-personal-not-erasable", "event/e", []version{personal, {register: erased}, {}}},
	} {
		_, _, findings := history(t, c.versions...)
		if len(findings) != 1 || findings[0].Rule != c.rule || findings[0].Against != c.against || findings[0].Document != "register/r" || findings[0].Fix == "" {
			t.Errorf("want %s against %q, got %+v", c.rule, c.against, findings)
		}
	}
}

func TestMigrationSaysWhatHappens(t *testing.T) {
	_, migration, findings := history(t,
		version{fields: `{name: a, type: int}`},
		version{fields: `{name: b, aliases: [a], type: long}, {name: c, type: string}`, register: "sort: [b]\nretention: 2y"})
	want := []string{
		"Rename the column a to b.", "Widen the column b from int to long.", "Add the column c (string). It is null in the rows already kept.",
		"Sort by b instead of at.", "Change retention from 1y to 2y.",
	}
	if len(findings) > 0 || !migration.Rewrite || !slices.Equal(migration.Steps, want) {
		t.Errorf("%+v %v", migration, findings)
	}
}

func TestWhatTheDocumentDeclaresShapesTheColumns(t *testing.T) {
	const arrival = "id: $content\ntime: $timestamp\n"
	const paused = `{type: record, name: Paused, fields: [{name: at, type: long}]}`
	for want, versions := range map[string][]version{
		"id string; at timestamptz; a timestamptz; b list; b[] decimal(12,2)": {
			{fields: `{name: a, type: string}, {name: b, type: {type: array, items: double}}`, event: `types: {a: timestamp-iso, "b[]": "decimal(12,2)"}`}},
		"id string; at timestamptz; _event_id string; _event_time timestamptz; a int?": {
			{event: "id: $offset\ntime: [at, $timestamp]"}, {fields: `{name: a, type: int}`, event: "id: $offset\ntime: [at]"}},
		"id string; at timestamptz; _event_id string?": {{}, {event: "id: $offset"}},
		"id string; at timestamptz; ID__ int; id_ int; _EVENT_TIME int; _event_time_ timestamptz": {
			{fields: `{name: ID, type: int}, {name: id_, type: int}, {name: _EVENT_TIME, type: int}`, event: arrival}},
		"id string; at timestamptz; _event_time_ timestamptz; _event_time int?": {{event: arrival}, {fields: `{name: _event_time, type: int}`, event: arrival}},
		"Paused struct?; Paused.at timestamptz; string string?; _event_time timestamptz": {
			{event: "id: [Paused.at, string]\ntime: [Paused.at, $timestamp]\ntypes: {Paused.at: timestamp-seconds}\nschema: [" + paused + ", string]"}},
		"at long?; _event_time timestamptz":                 {{event: arrival + `schema: ["null", ` + paused + `]`}},
		"value list; value[] date; _event_time timestamptz": {{event: arrival + "types: {'[]': date}\nschema: {type: array, items: int}"}},
		"_event_time timestamptz; at long?": {
			{event: arrival + "schema: {type: record, name: Paused, fields: []}"}, {event: arrival + "schema: " + paused}},
	} {
		var layout *register.Layout
		for _, v := range versions {
			next, _, findings := v.evolve(t, stored(t, layout))
			if finding.HasErrors(findings) {
				t.Fatalf("%s: %v", want, findings)
			}
			if _, again, left := v.evolve(t, stored(t, next)); again != nil || len(left) > 0 {
				t.Errorf("%s changes again: %+v %+v", want, again, left)
			}
			layout = next
		}
		var columns []string
		for path := range layout.Paths() {
			columns = append(columns, fmt.Sprintf("%s %s%s", path, path.Column().Type, map[bool]string{false: "?"}[path.Column().Required]))
		}
		if got := strings.Join(columns, "; "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAPersonalFieldIsFoundUnderItsNameInTheSchema(t *testing.T) {
	for column, v := range map[string]version{
		"ID_": {`{name: ID, type: string}`, "id: [ID, at]\npersonal: [ID]", "erasure: [{of: customer, subject: ID, fields: [ID]}]"},
		"value[]": {event: "id: $content\ntime: $timestamp\npersonal: ['[]']\nschema: {type: array, items: string}",
			register: "erasure: [{of: customer, subject: '[]', fields: ['[]']}]"},
	} {
		layout, _, findings := history(t, v)
		if finding.HasErrors(findings) || !layout.Find(column).Column().Personal || layout.ID != "" || len(layout.Bloom.Columns) > 0 {
			t.Errorf("%s: %+v %v", column, layout, findings)
		}
	}
}
