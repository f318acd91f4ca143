package statetables_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"countersign/internal/finding"
	"countersign/internal/ontologytest"
	"countersign/statetables"
)

const deliveries = `
{kind: event, name: delivered, module: m, id: [id], time: at, schema: {type: record, name: Delivered, fields: [
  {name: id, type: long}, {name: at, type: {type: long, logicalType: timestamp-millis}},
  {name: site, type: string}, {name: sort, type: string}, {name: other, type: int},
  {name: lines, type: {type: array, items: {type: record, name: Line, fields: [{name: qty, type: int}, {name: lot, type: string}]}}}]}}
---
{kind: object, name: stock, module: m, key: [site], table: {writer: server, refresh: stream, keep_snapshots: 1d},
 fields: [{name: site, type: string}, {name: owed, type: long, rule: sum}, {name: lots, type: string, rule: collect}],
 feeds: [{event: delivered, name: a, each: lines, when: {field: sort, equals: in}, set: {site: site, owed: {field: $each.qty, negate: true}}},
         {event: delivered, name: b, set: {site: site, lots: "lines[].lot"}}]}
`

func stockAfter(t *testing.T, previous *statetables.Layout, edits ...string) (*statetables.Layout, *statetables.Migration, []finding.Finding) {
	t.Helper()
	return statetables.Evolve(stored(t, previous), ontologytest.Read(t, edited(t, deliveries, edits...)).Bind(t, "stock"))
}

func TestAFeedThatFollowsARenameInItsEventHasNotChanged(t *testing.T) {
	for name, rename := range map[string][]string{
		"a summand":   {"name: qty,", "name: amount, aliases: [qty],", "$each.qty", "$each.amount"},
		"a list":      {"name: lot,", "name: batch, aliases: [lot],", "[].lot", "[].batch"},
		"the array":   {"name: lines,", "name: parts, aliases: [lines],", "each: lines", "each: parts", "lines[]", "parts[]"},
		"a condition": {"name: sort,", "name: way, aliases: [sort],", "field: sort", "field: way"},
		"the key":     {"name: site,", "name: place, aliases: [site],", "site: site, owed", "site: place, owed", "site: site, lots", "site: place, lots"},
		"the id":      {"name: id,", "name: uid, aliases: [id],", "id: [id]", "id: [uid]"},
		"the time":    {"name: at,", "name: when, aliases: [at],", "time: at", "time: when"},
	} {
		for want, writer := range map[string][]string{"sum-window": nil, "sum-state": {"writer: server, ", ""}} {
			before, _, _ := stockAfter(t, nil, writer...)
			after, migration, findings := stockAfter(t, before, slices.Concat(writer, rename)...)
			if writer != nil && !strings.Contains(outline(migration), "start-job+state") {
				want = "feed-changed " + want
			}
			if got := rules(findings); got != want || len(after.Backfills(before)) > 0 || after.FormerSummands != nil {
				t.Errorf("%s raises %q, want %q; it replays %v and has the former summands %v", name, got, want, after.Backfills(before), after.FormerSummands)
			}
			if again, next, _ := stockAfter(t, after, slices.Concat(writer, rename)...); next != nil || !reflect.DeepEqual(again, after) {
				t.Errorf("%s: planning it a second time gives %s", name, outline(next))
			}
		}
	}
}

func TestAnotherFieldIsAChangedFeedWhateverItsName(t *testing.T) {
	renamed := []string{"name: qty,", "name: amount, aliases: [qty],", "$each.qty", "$each.amount"}
	for name, c := range map[string]struct{ first, second []string }{
		"a new name without an alias":      {nil, []string{"name: qty,", "name: amount,", "$each.qty", "$each.amount"}},
		"an alias while the old one stays": {nil, []string{"{name: qty, type: int}", "$0, {name: amount, aliases: [qty], type: int}", "$each.qty", "$each.amount"}},
		"a rename that drops the sign":     {nil, slices.Concat(renamed, []string{", negate: true", ""})},
		"a new field with the first name":  {renamed, []string{"{name: qty, type: int}", "$0, {name: amount, type: int}"}},
	} {
		original, _, _ := stockAfter(t, nil)
		before, _, _ := stockAfter(t, original, c.first...)
		after, _, findings := stockAfter(t, before, c.second...)
		if got := rules(findings); got != "feed-changed not-backfilled sum-window" || len(after.Backfills(before)) > 0 {
			t.Errorf("%s raises %q, and replays %v", name, got, after.Backfills(before))
		}
	}
}

// A fill that is under way knows its feeds by their IDs.
func TestAFeedKeepsItsIDWhenItIsRenamedTogetherWithItsPaths(t *testing.T) {
	before, _, _ := stockAfter(t, nil)
	after, _, _ := stockAfter(t, before, "name: lines,", "name: parts, aliases: [lines],", "each: lines", "each: parts", "lines[]", "parts[]",
		"name: lots,", "name: batches, was: lots,", `lots: "`, `batches: "`, "name: a,", "name: c,")
	if was, is := before.Backfills(new(statetables.Layout)), after.Backfills(new(statetables.Layout)); !slices.Equal(was, is) {
		t.Errorf("a fill of everything was %v, and is %v", was, is)
	}
}
