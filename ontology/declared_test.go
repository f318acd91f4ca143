package ontology_test

import (
	"slices"
	"strings"
	"testing"

	"countersign/internal/declared/declaredtest"
	"countersign/internal/finding"
	"countersign/internal/ontologytest"
	"countersign/ontology"
)

func TestEachDeclaredTypeIsReadAsItMeans(t *testing.T) {
	catalog := ontologytest.Read(t, declaredtest.Documents())
	obj := catalog.Bind(t, "reading")
	for _, c := range declaredtest.Cases() {
		result, err := ontology.Simulate(obj, catalog, []ontology.Sample{{Line: 1, Event: "measured", Data: c.Data}})
		got := declaredtest.Bad
		if f := obj.Field(c.Field.Name); err == nil {
			got = f.Type.Text(result.Rows[0].Values[slices.Index(obj.Fields, f)])
		} else if !strings.Contains(err.Error(), c.Field.Name) {
			t.Errorf("%s: the error does not name the field: %v", c.Data, err)
		}
		if got != c.Means {
			t.Errorf("%s is %s (%v), want %s", c.Data, got, err, c.Means)
		}
	}
	if rows := catalog.Rows(t, obj, ontology.Examples(obj)); len(rows) != 1 || strings.Contains(rows[0], "null") {
		t.Errorf("the made-up event leaves %v", rows)
	}
}

// story simulates some lines of "EVENT DATA", and gives the outcomes and the rows.
func story(t *testing.T, documents, object string, lines ...string) (outcomes string, rows []string) {
	t.Helper()
	catalog := ontologytest.Read(t, documents)
	var samples []ontology.Sample
	for i, line := range lines {
		event, data, _ := strings.Cut(line, " ")
		samples = append(samples, ontology.Sample{Line: i + 1, Event: event, Data: []byte(data)})
	}
	result, err := ontology.Simulate(catalog.Bind(t, object), catalog, samples)
	if err != nil {
		return err.Error(), nil
	}
	for _, step := range result.Steps {
		outcomes += string(step.Outcome) + " "
	}
	for _, row := range result.Rows {
		rows = append(rows, row.String())
	}
	return strings.TrimSpace(outcomes), rows
}

func counter(keys string) string {
	return `
{kind: event, name: e, module: m, ` + keys + `, types: {at: timestamp-seconds, sent: timestamp-iso}, schema: {type: record, name: E, fields: [
  {name: a, type: [null, string], default: null}, {name: b, type: [null, double], default: null}, {name: tags, type: {type: map, values: int}, default: {}},
  {name: at, type: [null, long], default: null}, {name: sent, type: [null, string], default: null}, {name: v, type: int, aliases: [old]}]}}
---
{kind: object, name: o, module: m, key: k, fields: [{name: k, type: int}, {name: n, type: long, rule: sum}, {name: v, type: int, rule: latest}],
 feeds: [{event: e, set: {k: {value: 1}, n: {value: 1}, v: v}}], table: {refresh: stream, keep_snapshots: 1d}}`
}

func TestEachFormOfIDAndTime(t *testing.T) {
	for _, c := range []struct {
		keys          string
		lines         []string
		outcomes, row string
	}{
		{"id: [a, b], time: $timestamp", []string{`e {"a": "x", "v": 1}`, `e {"b": 1.5, "v": 2}`, `e {"v": 3}`, `e {"a": "x", "b": 1.5, "v": 4}`, `e {"a": "x", "v": 5}`},
			"merged merged merged merged repeated", `{"k": 1, "n": 4, "v": 4}`},
		{"id: $content, time: $timestamp", []string{`e {"v": 1, "tags": {"x": 1, "y": 2}}`, `e {"v": 2}`, `e {"tags": {"y": 2, "x": 1}, "a": null, "v": 1}`},
			"merged merged repeated", `{"k": 1, "n": 2, "v": 2}`},
		{"id: $content, time: $timestamp", []string{`e {"sent": "2026-01-01T00:00:00Z", "v": 1}`, `e {"sent": "2026-01-01T01:00:00.0+01:00", "v": 1}`, `e {"sent": "2026-01-01T00:00:00.0000001Z", "v": 1}`},
			"merged repeated merged", `{"k": 1, "n": 2, "v": 1}`},
		{"id: [sent], time: $timestamp", []string{`e {"sent": "2026-01-01T00:00:00Z", "v": 1}`, `e {"sent": "2026-01-01T00:00:00.00000010Z", "v": 2}`, `e {"sent": "2026-01-01T01:00:00.0000001+01", "v": 3}`},
			"merged merged repeated", `{"k": 1, "n": 2, "v": 2}`},
		{"id: $offset, time: $timestamp", []string{`e {"v": 1}`, `e {"v": 1}`}, "merged merged", `{"k": 1, "n": 2, "v": 1}`},
		{"id: $offset, time: [at, sent]", []string{`e {"at": 5, "sent": "2030-01-01", "v": 1}`, `e {"sent": "1970-01-01T00:00:06Z", "v": 2}`, `e {"at": 4, "v": 3}`},
			"merged merged merged", `{"k": 1, "n": 3, "v": 2}`},
		{"id: $offset, time: [at, sent]", []string{`e {"v": 1}`},
			"line 1: the data does not fit event e: it has no time, since all of [at, sent] are null: end the event's `time` with $timestamp", ""},
	} {
		outcomes, rows := story(t, counter(c.keys), "o", c.lines...)
		if outcomes != c.outcomes || strings.Join(rows, "") != c.row {
			t.Errorf("%s: got %q and %v, want %q and %s", c.keys, outcomes, rows, c.outcomes, c.row)
		}
	}
}

func TestAnIDWithPersonalPartsIsNotShown(t *testing.T) {
	catalog := ontologytest.Read(t, counter("id: [a, b], time: $timestamp, personal: [a]"))
	obj, findings := ontology.Bind(catalog.Object("o"), catalog)
	result, err := ontology.Simulate(obj, catalog, []ontology.Sample{{Line: 1, Event: "e", Data: []byte(`{"a": "ada@example.com", "v": 1}`)}})
	if err != nil || result.Steps[0].ID != "" || !hasRule(findings, "feed-id-personal") {
		t.Errorf("got %+v, %v and %+v", result, err, findings)
	}
}

func hasRule(findings []finding.Finding, rule string) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Rule == rule })
}

const jobEvents = `
{kind: event, name: job, module: m, id: [Paused.id, Resumed.id], time: [Paused.at, Resumed.at], types: {Paused.at: timestamp-seconds, Resumed.at: timestamp-seconds}, schema: [
  {type: record, name: work.Paused, fields: [{name: id, type: long}, {name: at, type: long}, {name: k, type: [null, long]},
    {name: why, type: [null, string, {type: record, name: Fault, fields: [{name: code, type: int}]}], default: null}]},
  {type: record, name: work.Resumed, fields: [{name: id, type: long}, {name: at, type: long}, {name: k, type: long}]},
  {type: record, name: work.Noted, fields: [{name: text, type: string}]}]}
---
{kind: object, name: o, module: m, key: k, table: {refresh: stream, keep_snapshots: 1d},
 fields: [{name: k, type: long}, {name: state, type: string, rule: latest}, {name: code, type: int, rule: latest}],
 feeds: [{event: job, name: paused, set: {k: Paused.k, state: {value: paused}, code: Paused.why.Fault.code}},
         {event: job, name: resumed, set: {k: Resumed.k, state: {value: running}}}]}`

func TestPathsEnterUnions(t *testing.T) {
	outcomes, rows := story(t, jobEvents, "o",
		`job {"work.Resumed": {"id": 1, "at": 2, "k": 7}}`, `job {"work.Paused": {"id": 1, "at": 1, "k": 7, "why": {"code": 3}}}`,
		`job {"work.Paused": {"id": 2, "at": 1, "k": 8, "why": "lunch"}}`, `job {"work.Paused": {"id": 3, "at": 1, "k": null}}`)
	want := []string{`{"k": 7, "state": "running", "code": 3}`, `{"k": 8, "state": "paused", "code": null}`}
	if outcomes != "merged merged merged diverted" || !slices.Equal(rows, want) {
		t.Errorf("got %s and %v", outcomes, rows)
	}
	catalog := ontologytest.Read(t, jobEvents)
	obj, findings := ontology.Bind(catalog.Object("o"), catalog)
	if len(findings) != 1 || findings[0].Path != "feeds.job.paused.set.k" {
		t.Errorf("only the key that is optional within its branch should be noted: %+v", findings)
	}
	if examples := ontology.Examples(obj); len(examples) != 2 || len(catalog.Rows(t, obj, examples)) != 1 {
		t.Errorf("the made-up events are %+v", examples)
	}
}

func TestFindingsShowTheLinesToAdd(t *testing.T) {
	for keys, want := range map[string]string{
		"time: $timestamp":               "`id: ",
		"id: a, time: $timestamp":        "`id: [a]`",
		"id: [a, old], time: $timestamp": "`id: [a, v]`",
		"id: $offset":                    "`time: ",
		"id: $offset, time: at":          "`time: [at, $timestamp]`",
		"id: $offset, time: v":           "`types: {v: timestamp-",
	} {
		catalog := ontologytest.Read(t, counter(keys))
		obj, findings := ontology.Bind(catalog.Object("o"), catalog)
		if obj != nil || len(findings) != 1 || !strings.Contains(findings[0].Fix, want) {
			t.Errorf("%s: got %+v, want a fix with %s", keys, findings, want)
		}
	}
}
