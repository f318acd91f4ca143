package registry

import (
	"strings"
	"testing"
)

const gauges = `
{kind: event, name: gauged, module: station, id: $offset, time: at, types: {at: timestamp-seconds, price: "decimal(6,2)"},
 schema: {type: record, name: Gauged, fields: [{name: at, type: long}, {name: due, type: long}, {name: price, type: string}]}}
---
{kind: subscription, name: board-gauged, module: board, event: gauged}
---
{kind: event, name: rows, module: station, envelope: debezium, schema: {type: record, name: Envelope, fields: [
  {name: before, type: [null, {type: record, name: Value, fields: [{name: at, type: {type: long, connect.name: io.debezium.time.Timestamp}}]}], default: null},
  {name: after, type: [null, Value], default: null}, {name: op, type: string},
  {name: source, type: {type: record, name: Source, fields: [{name: ts_ms, type: long}, {name: lsn, type: [null, long], default: null}]}}]}}`

func TestAChangedMeaningIsJudgedAsAChangedType(t *testing.T) {
	c := applied(t, factory(t), changesOf(t, gauges)...)
	const changed, invalid = "hazard declared-type-changed", "error event-type-invalid"
	for _, row := range []struct {
		ref   string
		edits []string
		want  []string
	}{
		{"event/gauged", []string{"timestamp-seconds", "timestamp-millis"}, []string{changed}},
		{"event/gauged", []string{`"types":{`, `"types":{"due":"date",`}, []string{changed}},
		{"event/gauged", []string{`,"price":"decimal(6,2)"`, ""}, []string{changed}},
		{"event/gauged", []string{"decimal(6,2)", "decimal(6,3)"}, []string{changed}},
		{"event/gauged", []string{"decimal(6,2)", "decimal(9,2)"}, nil},
		{"event/gauged", []string{`"types":{`, `"types":{"due":"timestamp-iso",`}, []string{invalid}},
		{"event/gauged", []string{`"types":{`, `"types":{"dew":"date",`}, []string{invalid}},
		{"event/gauged", []string{`"types":{`, `"types":{"due":"instant",`}, []string{invalid}},
		{"event/gauged", []string{`"$offset"`, `["at","$offset"]`}, []string{"error event-word-unknown"}},
		{"event/gauged", []string{`"time":"at"`, `"time":"$timestamp","personal":["price"]`}, []string{"hazard event-time-of-arrival"}},
		{"event/gauged", []string{`"id":"$offset"`, `"envelope":"debezium"`}, []string{"error event-envelope-mismatch"}},
		{"event/rows", []string{`"envelope"`, `"id":"source.lsn","envelope"`}, []string{"error event-envelope-mismatch"}},
		{"event/rows", []string{"time.Timestamp", "time.MicroTimestamp"}, []string{changed}},
	} {
		t.Run(row.edits[1], func(t *testing.T) {
			plan := c.Plan([]Change{edited(t, c, row.ref, row.edits...)}, anyone)
			wantFindings(t, plan, row.want...)
			if row.ref == "event/gauged" && !plan.Blocked() && signers(plan) != "board station" {
				t.Errorf("%s sign, want the owner and the receiver", signers(plan))
			}
		})
	}
}

func TestWhatWouldMergeOrDoubleEventsIsAHazard(t *testing.T) {
	c := applied(t, factory(t), changesOf(t, strings.Replace(gauges, "$offset", "$content", 1)+`
---
{kind: register, name: gauges, module: station, event: gauged, batch_interval: 1m, retention: forever, erasure: none}`)...)
	wantFindings(t, c.Plan([]Change{edited(t, c, "event/gauged", "timestamp-seconds", "timestamp-millis")}, anyone),
		"hazard declared-type-changed", "hazard register-id-changed")

	union := func(id string) []Change {
		return changesOf(t, `{kind: event, name: either, module: station, id: `+id+`, schema: [
			{type: record, name: A, fields: [{name: k, type: long}]}, {type: record, name: B, fields: [{name: k, type: long}]}]}`)
	}
	wantFindings(t, c.Plan(union("[A.k]"), anyone), "hazard event-branch-missed")
	wantFindings(t, c.Plan(union("[A.k, B.k]"), anyone))
}

func TestAnErasureTakesBothCopiesOfARow(t *testing.T) {
	c := applied(t, factory(t), changesOf(t, strings.Replace(gauges, "name: Value, fields: [", "name: Value, fields: [{name: mail, type: string}, ", 1)+`
---
{kind: register, name: changes, module: station, event: rows, batch_interval: 1m, retention: forever, erasure: [{of: p, subject: after.mail, fields: [after.mail]}]}`)...)
	_, layout := c.Register("changes")
	for _, entry := range layout.Erasure {
		if len(layout.Erasure) != 2 || len(entry.Fields) != 2 {
			t.Fatalf("a change of the address would leave one of the two: %+v", layout.Erasure)
		}
	}
}

func TestADeletingFeedTouchesEveryField(t *testing.T) {
	const cancelled = `{"event":"cancelled","delete":true,"set":{"order_id":"order_id"}},`
	c := factory(t)
	owner := c.Object("assembly_order").Module
	c = applied(t, c, changesOf(t, `{kind: event, name: cancelled, module: `+owner+`, id: $offset, time: $timestamp,
		schema: {type: record, name: C, fields: [{name: order_id, type: string}, {name: why, type: string}]}}`)...)
	first := edited(t, c, "object/assembly_order", `"feeds":[`, `"feeds":[`+cancelled)
	wantFindings(t, c.Plan([]Change{first}, anyone), "hazard table-history-lost", "hazard table-rebuild")

	// This change is made in place, so no rebuild asks everyone.
	c = applied(t, c, first)
	plan := c.Plan([]Change{edited(t, c, "object/assembly_order", `"delete":true`, `"delete":true,"when":{"field":"why","equals":"void"}`)}, anyone)
	wantFindings(t, plan, "hazard table-feed-changed")
	for _, module := range []string{"payroll", "pager", "quality", "station"} {
		if !strings.Contains(signers(plan), module) {
			t.Errorf("%s is not among %s", module, signers(plan))
		}
	}
}
