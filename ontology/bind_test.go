package ontology_test

import (
	"slices"
	"strings"
	"testing"

	"countersign/internal/finding"
	"countersign/internal/ontologytest"
	"countersign/ontology"
)

const sound = `
kind: event
name: sold
module: shop
id: id
time: at
personal: [buyer, "lines[].note"]
schema:
  type: record
  name: Sold
  fields:
    - {name: id, type: string}
    - {name: at, type: {type: long, logicalType: timestamp-millis}}
    - {name: sku, type: string}
    - {name: qty, type: int}
    - {name: buyer_count, type: int}
    - {name: price, type: {type: bytes, logicalType: decimal, precision: 6, scale: 2}}
    - {name: how, type: {type: enum, name: How, symbols: [online, till]}}
    - {name: buyer, type: ["null", {type: record, name: Buyer, fields: [{name: name, type: string}, {name: friend, type: ["null", Buyer]}]}]}
    - {name: lines, type: {type: array, items: {type: record, name: Line, fields: [{name: note, type: string}, {name: code, type: string}]}}}
---
{kind: object, name: shelf, module: shop, key: [code], fields: [{name: code, type: string}]}
---
kind: object
name: item
module: shop
key: [sku]
fields:
  - {name: sku, type: string}
  - {name: units, type: long, rule: sum}
  - {name: price, type: "decimal(8,2)", rule: latest}
  - {name: channel, type: string, rule: latest}
feeds:
  - {event: sold, set: {sku: sku, units: qty, price: price, channel: how}}
links:
  - {name: shelf, to: shelf, via: [channel]}
signals:
  - {name: at_till, field: channel, becomes: till}
table: {refresh: stream, keep_snapshots: 1d}
`

// bind binds item after replacing each text of edits by the next.
func bind(t *testing.T, edits ...string) (*ontology.Object, []finding.Finding) {
	t.Helper()
	text := sound
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(text, edits[i]) {
			t.Fatalf("the documents have no %q", edits[i])
		}
		text = strings.ReplaceAll(text, edits[i], edits[i+1])
	}
	catalog := ontologytest.Read(t, text)
	return ontology.Bind(catalog.Object("item"), catalog)
}

func TestEachFaultGivesOneFindingThatSaysWhatToDo(t *testing.T) {
	if _, findings := bind(t); len(findings) > 0 {
		t.Fatalf("the sound documents have findings: %+v", findings)
	}
	const feed = "{event: sold, set:"
	with := func(keys string) []string { return []string{feed, "{event: sold, " + keys + ", set:"} }
	cases := []struct {
		rule, path, against, says string
		edits                     []string
	}{
		{"table-without-key", "key", "", "remove `table`", []string{"key: [sku]\nfields:\n  - {name: sku, type: string}", "fields:\n  - {name: sku, type: string, rule: latest}"}},
		{"object-key-invalid", "key.skus", "", "Did you mean sku?", []string{"key: [sku]", "key: [sku, skus]"}},
		{"object-key-invalid", "fields.sku.rule", "", "never merged", []string{"\n  - {name: sku, type: string}", "\n  - {name: sku, type: string, rule: latest}"}},
		{"object-key-invalid", "fields.sku.type", "", "double", []string{"\n  - {name: sku, type: string}", "\n  - {name: sku, type: double}", "sku: sku", "sku: qty"}},
		{"object-name-reserved", "fields.units__at", "", "hidden", []string{"units", "units__at"}},
		{"object-name-reserved", "fields.rowkind", "", "row_kind", []string{"units", "rowkind"}},
		{"object-name-repeated", "fields.units", "", "two fields", []string{"feeds:", "  - {name: units, type: int, rule: max}\nfeeds:"}},
		{"object-type-unknown", "fields.units.type", "", "decimal(p,s)", []string{"type: long, rule", "type: bigint, rule"}},
		{"object-type-unknown", "fields.price.type", "", "38", []string{"decimal(8,2)", "decimal(39,2)"}},
		{"merge-rule-missing", "fields.units.rule", "", "set-once", []string{", rule: sum", ""}},
		{"merge-rule-type", "fields.units.rule", "", "overflows", []string{"long, rule: sum", "int, rule: sum"}},
		{"merge-rule-type", "fields.units.rule", "", "order of its terms", []string{"long, rule: sum", "double, rule: sum"}},
		{"merge-rule-type", "fields.units.rule", "", "no order", []string{"long, rule: sum", "boolean, rule: max", "units: qty", "units: {value: true}"}},
		{"field-never-fed", "fields.units", "", "stays null", []string{"units: qty, ", ""}},
		{"feed-event-unknown", "feeds.bought", "event/bought", "no such event", []string{"event: sold", "event: bought", "signals:\n  - {name: at_till, field: channel, becomes: till}", ""}},
		{"feed-event-identity", "feeds.sold.id", "event/sold", "no `id`", []string{"id: id\n", ""}},
		{"feed-event-identity", "feeds.sold.time", "event/sold", "no `time`", []string{"time: at\n", ""}},
		{"feed-event-identity", "feeds.sold.time", "event/sold", "local-timestamp-millis", []string{"timestamp-millis", "local-timestamp-millis"}},
		{"feed-event-identity", "feeds.sold.id", "event/sold", "may be null", []string{"id: id\n", "id: buyer.name\n"}},
		{"feed-name", "feeds.sold.name", "", "2 feeds", []string{"links:", "  - {event: sold, set: {sku: sku}}\nlinks:"}},
		{"feed-misses-key", "feeds.sold.set.sku", "event/sold", "Add sku", []string{"sku: sku, ", ""}},
		{"feed-misses-key", "feeds.sold.set.sku", "", "null", []string{"sku: sku", "sku: {value: null}"}},
		{"feed-field-unknown", "feeds.sold.set.unit", "", "Did you mean units?", []string{"units: qty", "unit: qty"}},
		{"feed-source-missing", "feeds.sold.set.units", "event/sold", "field qty of event sold feeds the field units of object item and its state table item",
			[]string{"    - {name: qty, type: int}\n", ""}},
		{"feed-source-missing", "feeds.sold.set.units", "event/sold", "now called count", []string{"{name: qty,", "{name: count, aliases: [qty],"}},
		{"feed-source-missing", "feeds.sold.set.sku", "event/sold", "$each.code", []string{"sku: sku", "sku: lines.code"}},
		{"feed-source-missing", "feeds.sold.set.sku", "event/sold", "no `each`", []string{"sku: sku", "sku: $each.code"}},
		{"feed-type-mismatch", "feeds.sold.set.units", "event/sold", "string does not fit into long", []string{"units: qty", "units: sku"}},
		{"feed-type-mismatch", "feeds.sold.set.units", "event/sold", "timestamp-millis does not fit", []string{"units: qty", "units: at"}},
		{"feed-type-mismatch", "feeds.sold.set.price", "event/sold", "decimal(6,2)", []string{"decimal(8,2)", "decimal(8,1)"}},
		{"feed-type-mismatch", "feeds.sold.set.price", "event/sold", "decimal(6,2)", []string{"decimal(8,2)", "decimal(8,5)"}},
		{"feed-type-mismatch", "feeds.sold.set.sku", "event/sold", "cannot be negated", []string{"sku: sku", "sku: {field: sku, negate: true}"}},
		{"feed-type-mismatch", "feeds.sold.set.units", "", "whole number", []string{"units: qty", "units: {value: 1.5}"}},
		{"feed-type-mismatch", "feeds.sold.set.price", "", "2 after it", []string{"price: price", "price: {value: 0.001}"}},
		{"feed-type-mismatch", "feeds.sold.set.units", "", "ignores nulls", []string{"units: qty", "units: {value: null}"}},
		{"feed-type-mismatch", "feeds.sold.when", "event/sold", "Did you mean till?", with("when: {field: how, in: [online, til]}")},
		{"feed-type-mismatch", "feeds.sold.when", "event/sold", "can never be", with("when: {field: qty, equals: many}")},
		{"feed-type-mismatch", "feeds.sold.each", "event/sold", "Name an array", append(with("each: sku"), "signals:\n  - {name: at_till, field: channel, becomes: till}", "")},
		{"feed-type-mismatch", "feeds.sold", "event/sold", "recursive", []string{"channel: how", "channel: buyer.friend.name"}},
		{"feed-not-owner", "feeds.sold.set.units", "event/sold", "Add shop to the `writers`", []string{"rule: sum", "rule: sum, module: stock"}},
		{"feed-key-nullable", "feeds.sold.set.sku", "event/sold", "diverted", []string{"sku: sku", "sku: buyer.name"}},
		{"link-target-unknown", "links.shelf.to", "object/rack", "no such object", []string{"to: shelf", "to: rack"}},
		{"link-key-mismatch", "links.shelf.via", "object/shelf", "its key is [code]", []string{"via: [channel]", "via: [channel, sku]"}},
		{"link-key-mismatch", "links.shelf.via.units", "object/shelf", "same type", []string{"via: [channel]", "via: [units]"}},
		{"link-key-mismatch", "links.shelf.to", "object/shelf", "no key", []string{"key: [code], ", ""}},
		{"signal-invalid", "signals.at_till.field", "", "never changes", []string{"field: channel", "field: sku"}},
		{"signal-invalid", "signals.at_till.becomes", "", "long", []string{"field: channel", "field: units"}},
		{"signal-never-fires", "signals.at_till.becomes", "", "spelling", []string{"becomes: till", "becomes: phone"}},
		{"table-engine-unfit", "table.engine", "", "units has the rule sum", []string{"refresh: stream", "refresh: stream, engine: deduplicate"}},
		{"table-changelog-unfit", "table.changelog", "", "signals", []string{"refresh: stream", "refresh: stream, changelog: none"}},
		{"table-changelog-unfit", "table.changelog", "", "merged row", []string{"refresh: stream", "refresh: stream, changelog: input"}},
	}
	for _, c := range cases {
		obj, findings := bind(t, c.edits...)
		if len(findings) != 1 {
			t.Errorf("%q: want just %s, got %+v", c.edits, c.rule, findings)
			continue
		}
		f := findings[0]
		if f.Rule != c.rule || f.Path != c.path || f.Against != c.against || f.Document != "object/item" || f.Fix == "" || !strings.Contains(f.Message+" "+f.Fix, c.says) {
			t.Errorf("%q: want %s at %s against %q saying %q, got %+v", c.edits, c.rule, c.path, c.against, c.says, f)
		}
		if (obj == nil) != (f.Severity == finding.Error) {
			t.Errorf("%q: a finding of severity %s, and the object is %v", c.edits, f.Severity, obj)
		}
	}
}

func TestAWriterMayFeedAnothersField(t *testing.T) {
	if _, findings := bind(t, "rule: sum", "rule: sum, module: stock, writers: [shop]"); len(findings) > 0 {
		t.Errorf("%+v", findings)
	}
}

func TestWhatPersonalDataFeedsIsPersonal(t *testing.T) {
	for _, c := range []struct{ edits, want []string }{
		{[]string{"units: qty", "units: buyer_count"}, nil},
		{[]string{"channel: how", "channel: buyer.name"}, []string{"channel"}},
		{[]string{"set: {sku: sku", "each: lines, set: {sku: $each.code", "channel: how", "channel: $each.note"}, []string{"channel"}},
		{[]string{"set: {", "when: {field: buyer.name, equals: x}, set: {"}, []string{"units", "price", "channel"}},
	} {
		if obj, _ := bind(t, c.edits...); !slices.Equal(obj.PersonalFields(), c.want) {
			t.Errorf("%q: %v are personal, want %v", c.edits, obj.PersonalFields(), c.want)
		}
	}
}

func TestTheEngineIsTheNarrowestThatSuffices(t *testing.T) {
	latest, once := []string{"rule: sum", "rule: latest"}, []string{"rule: sum", "rule: set-once", "rule: latest", "rule: set-once"}
	partialFeed := []string{"{event: sold,", "{event: sold, name: a, set: {sku: sku}}\n  - {event: sold, name: b,"}
	nullable := []string{"channel: how", "channel: buyer.name"}
	for _, c := range []struct {
		want  ontology.Engine
		edits []string
	}{
		{ontology.PartialUpdate, nil},
		{ontology.Deduplicate, latest},
		{ontology.Deduplicate, slices.Concat(latest, nullable)},
		{ontology.PartialUpdate, slices.Concat(latest, partialFeed)},
		{ontology.PartialUpdate, []string{"rule: sum", "rule: latest, skip_null: true"}},
		{ontology.PartialUpdate, slices.Concat(latest, []string{"refresh: stream", "refresh: stream, engine: partial-update"})},
		{ontology.FirstRow, once},
		{ontology.PartialUpdate, slices.Concat(once, nullable)},
		{ontology.PartialUpdate, slices.Concat(once, partialFeed)},
		{ontology.Aggregation, slices.Concat([]string{"rule: latest", "rule: max"}, partialFeed)},
	} {
		if obj, findings := bind(t, c.edits...); obj == nil || obj.Engine != c.want {
			t.Errorf("%q: got %+v %+v, want %s", c.edits, obj, findings, c.want)
		}
	}
}

func TestEachRefusesElementsThatHoldNothing(t *testing.T) {
	for items, refused := range map[string]bool{`[int, string]`: false, `"null"`: true, `{type: map, values: "null"}`: true, `["null", int]`: false} {
		catalog := ontologytest.Read(t, `
{kind: event, name: e, module: m, id: id, time: at, schema: {type: record, name: E, fields: [{name: id, type: long},
  {name: at, type: {type: long, logicalType: timestamp-millis}}, {name: list, type: {type: array, items: `+items+`}}]}}
---
{kind: object, name: o, module: m, key: [id], fields: [{name: id, type: long}, {name: n, type: long, rule: sum}],
 feeds: [{event: e, each: list, set: {id: id, n: {value: 1}}}]}`)
		if object, findings := ontology.Bind(catalog.Object("o"), catalog); (object == nil) != refused {
			t.Errorf("elements of %s give %+v", items, findings)
		}
	}
}
