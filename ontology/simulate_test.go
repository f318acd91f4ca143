package ontology_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"countersign/internal/ontologytest"
	"countersign/ontology"
)

const (
	factory = "../examples/factory/"
	shop    = "../examples/shop/"
	crm     = "../examples/crm/"
)

func TestExamplesEndInTheirDocumentedRows(t *testing.T) {
	cases := []struct{ example, object, events, rows string }{
		{factory, "assembly_order", "assembly_order.jsonl", "assembly_order.row.json"},
		{shop, "order", "events.jsonl", "order.rows.jsonl"},
		{shop, "order_line", "events.jsonl", "order_line.rows.jsonl"},
		{shop, "customer", "events.jsonl", "customer.rows.jsonl"},
		{shop, "stock", "events.jsonl", "stock.rows.jsonl"},
		{crm, "customer", "events.jsonl", "customer.rows.jsonl"},
		{crm, "contract", "events.jsonl", "contract.rows.jsonl"},
	}
	for _, c := range cases {
		catalog := ontologytest.Load(t, c.example+"contracts")
		samples := ontologytest.Samples(t, ontologytest.File(t, c.example+"samples/"+c.events))
		want := strings.TrimSpace(ontologytest.File(t, c.example+"samples/"+c.rows))
		backwards := slices.Clone(samples)
		slices.Reverse(backwards)
		for _, order := range [][]ontology.Sample{samples, slices.Concat(backwards, samples)} {
			if got := strings.Join(catalog.Rows(t, catalog.Bind(t, c.object), order), "\n"); got != want {
				t.Errorf("%s:\n got %s\nwant %s", c.object, got, want)
			}
		}
	}
}

func TestStepsSayWhatEachEventDid(t *testing.T) {
	catalog := ontologytest.Load(t, shop+"contracts")
	samples := ontologytest.Samples(t, ontologytest.File(t, shop+"samples/events.jsonl"))
	outcomes := func(object string) (string, *ontology.Result) {
		result, err := ontology.Simulate(catalog.Bind(t, object), catalog, samples)
		if err != nil {
			t.Fatal(err)
		}
		var letters string
		for _, step := range result.Steps {
			letters += string(step.Outcome[0])
		}
		return letters, result
	}
	if got, _ := outcomes("customer"); got != "iimmidiiii" {
		t.Errorf("outcomes for customer: %s", got)
	}
	got, result := outcomes("order")
	if got != "iimmmmmimr" {
		t.Errorf("outcomes for order: %s", got)
	}
	refund := result.Steps[8].Rows[0]
	if want := []string{"status", "balance", "refunds"}; !slices.Equal(refund.Changed, want) {
		t.Errorf("the refund changed %v", refund.Changed)
	}
	for field, id := range map[string]string{"status": "b4", "coupon": "9", "total": "10", "placed_at": "10"} {
		if got := refund.SetBy[field].ID; got != id {
			t.Errorf("%s was set by %s, want %s", field, got, id)
		}
	}
	if earlier := result.Steps[2].Rows[0].Row.String(); !strings.Contains(earlier, `"total": "47.00", "balance": null`) {
		t.Errorf("a later event changed an earlier step: %s", earlier)
	}
}

const tieEvent = `
kind: event
name: %s
module: m
id: id
time: at
schema: {type: record, name: E, fields: [{name: id, type: %s}, {name: at, type: {type: long, logicalType: timestamp-millis}},
  {name: vs, type: {type: array, items: ["null", string]}}]}
`

const tieObject = `
kind: object
name: o
module: m
key: [k]
fields:
  - {name: k, type: int}
  - {name: newest, type: string, rule: latest}
  - {name: kept, type: string, rule: latest, skip_null: true}
  - {name: oldest, type: string, rule: set-once}
feeds:
  - {event: a, each: vs, set: &all {k: {value: 1}, newest: $each, kept: $each, oldest: $each}}
  - {event: b, each: vs, set: *all}
  - {event: text, each: vs, set: *all}
  - {event: two, name: z, set: {k: {value: 1}, newest: {value: z}, kept: {value: z}, oldest: {value: z}}}
  - {event: two, name: m, each: vs, set: *all}
`

func TestAgeAndTies(t *testing.T) {
	catalog := ontologytest.Read(t, fmt.Sprintf(tieEvent, "a", "long"), fmt.Sprintf(tieEvent, "b", "int"),
		fmt.Sprintf(tieEvent, "text", "string"), fmt.Sprintf(tieEvent, "two", "long"), tieObject)
	event := func(name, id string, at int, values string) string {
		return fmt.Sprintf(`{"event": %q, "data": {"id": %s, "at": %d, "vs": [%s]}}`, name, id, at, values)
	}
	cases := []struct{ name, first, second, want string }{
		{"time decides", event("a", "2", 1, `"x"`), event("a", "1", 2, `"y"`), `"y" "y" "x"`},
		{"numbers as numbers", event("a", "9", 1, `"x"`), event("b", "10", 1, `"y"`), `"y" "y" "y"`},
		{"negative numbers", event("a", "-10", 1, `"x"`), event("a", "-9", 1, `"y"`), `"y" "y" "y"`},
		{"across zero", event("a", "-9223372036854775808", 1, `"x"`), event("a", "0", 1, `"y"`), `"y" "y" "y"`},
		{"text as bytes", event("text", `"e10"`, 1, `"x"`), event("text", `"e9"`, 1, `"y"`), `"y" "y" "y"`},
		{"then the event name", event("a", "1", 1, `"x"`), event("b", "1", 1, `"y"`), `"y" "y" "y"`},
		{"then the feed name", event("two", "1", 1, `"x"`), "", `"z" "z" "z"`},
		{"then the position", event("a", "1", 1, `"x", "y"`), "", `"y" "y" "y"`},
		{"a newer null", event("a", "1", 1, `"x"`), event("a", "2", 2, `null`), `null "x" "x"`},
		{"an older null", event("a", "1", 1, `null`), event("a", "2", 2, `"y"`), `"y" "y" "y"`},
	}
	for _, c := range cases {
		v := strings.Fields(c.want)
		want := fmt.Sprintf(`{"k": 1, "newest": %s, "kept": %s, "oldest": %s}`, v[0], v[1], v[2])
		for _, text := range []string{c.first + "\n" + c.second, c.second + "\n" + c.first} {
			if got := catalog.Rows(t, catalog.Bind(t, "o"), ontologytest.Samples(t, text)); !slices.Equal(got, []string{want}) {
				t.Errorf("%s: got %v, want %s", c.name, got, want)
			}
		}
	}
}

func receipt(id, at, supplier string) string {
	return fmt.Sprintf(`{"event": "goods-receipt", "data": {"event_id": %q, "occurred_at": %q, "supplier_id": %q, "item_id": "I", `+
		`"ordered_qty": 1, "received_qty": 1, "lot": "L", "confirmed_by": "x"}}`+"\n", id, at, supplier)
}

func TestFirstRowKeepsTheFirstToArrive(t *testing.T) {
	catalog := ontologytest.Load(t, factory+"contracts")
	samples := ontologytest.Samples(t, receipt("2", "2026-01-02T00:00:00Z", "newer")+receipt("1", "2026-01-01T00:00:00Z", "older"))
	lot := catalog.Bind(t, "lot")
	for want, obj := range map[string]*ontology.Object{"newer": lot, "older": lot.WithEngine(ontology.PartialUpdate)} {
		if got := catalog.Rows(t, obj, samples)[0]; !strings.Contains(got, want) {
			t.Errorf("%s kept %s", obj.Engine, got)
		}
	}
}

func TestAnIDWithTwoContentsIsPointedOut(t *testing.T) {
	catalog := ontologytest.Load(t, factory+"contracts")
	const at = "2026-01-01T00:00:00Z"
	result, err := ontology.Simulate(catalog.Bind(t, "lot"), catalog, ontologytest.Samples(t, receipt("1", at, "a")+receipt("1", at, "a")+receipt("1", at, "b")))
	if err != nil {
		t.Fatal(err)
	}
	if same, other := result.Steps[1].Note, result.Steps[2].Note; same != "It repeats line 1." || !strings.Contains(other, "other content") {
		t.Errorf("notes: %q, %q", same, other)
	}
}

func TestSamplesAsPeopleSaveThem(t *testing.T) {
	clean := ontologytest.File(t, factory+"samples/assembly_order.jsonl")
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	catalog := ontologytest.Load(t, factory+"contracts")
	obj := catalog.Bind(t, "assembly_order")
	want := catalog.Rows(t, obj, ontologytest.Samples(t, clean))
	for name, text := range map[string]string{
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines":  "\n" + strings.ReplaceAll(clean, "\n", "\n  \n"),
		"UTF-16":       string(wide),
		"an array":     "[\n" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", ",\n") + "\n]\n",
		"indented":     strings.ReplaceAll(clean, ", ", ",\n  "),
	} {
		if got := catalog.Rows(t, obj, ontologytest.Samples(t, text)); !slices.Equal(got, want) {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestBadSamplesNameTheirLine(t *testing.T) {
	catalog := ontologytest.Load(t, factory+"contracts")
	good := receipt("1", "2026-01-01T00:00:00Z", "s")
	for bad, want := range map[string]string{
		`{"event": "goods-receipt", "data": {`:      "ends in the middle",
		`{"event": "goods-receipt"}`:                "lacks `event` or `data`",
		`{"event": "goods-receipt", "payload": {}}`: `"payload"`,
		`goods-receipt,1`:                           "on each line",
		`"text"`:                                    "out of place",
		`}`:                                         "brackets",
		strings.Replace(good, "goods-receipt", "goods-receipts", 1): "Did you mean goods-receipt?",
		strings.Replace(good, `"lot": "L", `, "", 1):                "lot",
		strings.Replace(good, `"L"`, "\"\xe9\"", 1):                 "UTF-8",
	} {
		samples, err := ontology.ReadSamples([]byte(good + "\r\n" + bad))
		if err == nil {
			_, err = ontology.Simulate(catalog.Bind(t, "lot"), catalog, samples)
		}
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 3 and %q", bad, err, want)
		}
	}
}

func TestASumThatNoTableCouldHoldIsRefused(t *testing.T) {
	catalog := ontologytest.Read(t, fmt.Sprintf(tieEvent, "a", "long"), `
{kind: object, name: o, module: m, key: [k], fields: [{name: k, type: int}, {name: total, type: long, rule: sum}],
 feeds: [{event: a, set: {k: {value: 1}, total: id}}]}`)
	samples := ontologytest.Samples(t, `{"event": "a", "data": {"id": 9223372036854775807, "at": 1, "vs": []}}
{"event": "a", "data": {"id": 1, "at": 1, "vs": []}}`)
	if _, err := ontology.Simulate(catalog.Bind(t, "o"), catalog, samples); err == nil || !strings.Contains(err.Error(), "line 2: the sum total overflows") {
		t.Errorf("got %v", err)
	}
}

func TestExamplesReachEveryFieldThatIsFed(t *testing.T) {
	for _, example := range []string{factory, shop} {
		catalog := ontologytest.Load(t, example+"contracts")
		for _, name := range catalog.Objects {
			obj := catalog.Bind(t, name)
			rows := catalog.Rows(t, obj, ontology.Examples(obj))
			if len(rows) == 0 || len(rows) > 1 && name != "stock" || strings.Contains(strings.Join(rows, ""), "null") {
				t.Errorf("%s: %v", name, rows)
			}
		}
	}
}

func TestAnEventWithAHugeArrayIsRefused(t *testing.T) {
	catalog := ontologytest.Read(t, fmt.Sprintf(tieEvent, "a", "long"), `
{kind: object, name: o, module: m, key: [k], feeds: [{event: a, each: vs, set: {k: $each}}],
 fields: [{name: k, type: string}`+manyFields(500)+`]}`)
	samples := ontologytest.Samples(t, `{"event": "a", "data": {"id": 1, "at": 1, "vs": [`+strings.Repeat(`"x", `, 1000)+`"x"]}}`)
	if _, err := ontology.Simulate(catalog.Bind(t, "o"), catalog, samples); err == nil || !strings.Contains(err.Error(), "line 1: its arrays would set more than") {
		t.Errorf("got %v", err)
	}
}

func manyFields(count int) (list string) {
	for i := range count {
		list += fmt.Sprintf(", {name: f%d, type: int}", i)
	}
	return list
}
