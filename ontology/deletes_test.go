package ontology_test

import (
	"slices"
	"strings"
	"testing"

	"countersign/internal/ontologytest"
	"countersign/ontology"
)

const members = `
{kind: event, name: joined, module: m, id: $offset, time: at, types: {at: timestamp-seconds}, schema: {type: record, name: J, fields: [
  {name: k, type: int}, {name: at, type: long}, {name: name, type: [null, string], default: null}]}}
---
{kind: event, name: left, module: m, id: $offset, time: at, types: {at: timestamp-seconds}, schema: {type: record, name: L, fields: [{name: k, type: int}, {name: at, type: long}]}}
---
{kind: event, name: rated, module: other, id: $offset, time: at, types: {at: timestamp-seconds}, schema: {type: record, name: R, fields: [
  {name: k, type: int}, {name: at, type: long}, {name: stars, type: int}]}}
---
{kind: event, name: rows, module: m, envelope: debezium, schema: {type: record, name: Envelope, fields: [
  {name: before, type: [null, {type: record, name: Value, fields: [{name: k, type: int}, {name: name, type: [null, string], default: null}]}], default: null},
  {name: after, type: [null, Value], default: null}, {name: op, type: string},
  {name: source, type: {type: record, name: Source, fields: [{name: ts_ms, type: long}, {name: lsn, type: [null, long], default: null}]}}]}}
---
kind: object
name: member
module: m
key: k
fields:
  - {name: k, type: int}
  - {name: name, type: string, rule: latest, skip_null: true}
  - {name: visits, type: long, rule: sum}
  - {name: stars, type: int, rule: latest, module: other}
feeds:
  - {event: rated, set: {k: k, stars: stars}}
  - {event: joined, set: {k: k, name: name, visits: {value: 1}}}
  - {event: left, delete: true, set: {k: k}}
table: {refresh: stream, keep_snapshots: 1d}
`

// mirrored has the names and the deletes come from a database.
var mirrored = strings.NewReplacer("name: name, visits", "visits", "  - {event: left, delete: true, set: {k: k}}", `
  - {event: rows, name: written, when: {field: op, in: [c, u, r]}, set: {k: after.k, name: after.name}}
  - {event: rows, name: deleted, when: {field: op, equals: d}, delete: true, set: {k: before.k}}`).Replace(members)

func inEveryOrder(lines []string, try func([]string)) {
	var arrange func(done, rest []string)
	arrange = func(done, rest []string) {
		if len(rest) == 0 {
			try(done)
		}
		for i := range rest {
			arrange(append(slices.Clip(done), rest[i]), slices.Delete(slices.Clone(rest), i, i+1))
		}
	}
	arrange(nil, lines)
}

func TestDeletes(t *testing.T) {
	const (
		joined, rated, left = `joined {"k": 1, "at": 1, "name": "ada"}`, `rated {"k": 1, "at": 2, "stars": 4}`, `left {"k": 1, "at": 3}`
		ratedLater, back    = `rated {"k": 1, "at": 4, "stars": 5}`, `joined {"k": 1, "at": 5}`

		created   = `rows {"op": "c", "after": {"k": 1, "name": "ada"}, "source": {"lsn": 10, "ts_ms": 9000}}`
		deleted   = `rows {"op": "d", "before": {"k": 1}, "source": {"lsn": 20, "ts_ms": 3000}}`
		recreated = `rows {"op": "c", "after": {"k": 1}, "source": {"lsn": 20, "ts_ms": 3000}}`
		read      = `rows {"op": "r", "after": {"k": 1, "name": "read"}, "source": {"lsn": 20, "ts_ms": 8000}}`
		reread    = `rows {"op": "r", "after": {"k": 1, "name": "reread"}, "source": {"ts_ms": 99000}}`
		truncated = `rows {"op": "t", "source": {"lsn": 30, "ts_ms": 3000}}`
	)
	for name, c := range map[string]struct {
		documents string
		lines     []string
		want      string
	}{
		"another module's later event revives nothing":   {members, []string{joined, left, ratedLater}, ""},
		"a row that comes back has lost its latest":      {members, []string{joined, rated, left, back}, `{"k": 1, "name": null, "visits": 2, "stars": null}`},
		"but not what came after the delete":             {members, []string{joined, left, ratedLater, back}, `{"k": 1, "name": null, "visits": 2, "stars": 5}`},
		"a row that only another module knows is there":  {members, []string{rated}, `{"k": 1, "name": null, "visits": null, "stars": 4}`},
		"only the database's own changes revive its row": {mirrored, []string{created, read, deleted, back, reread}, ""},
		"at one position a create follows a delete":      {mirrored, []string{created, deleted, recreated, read, rated}, `{"k": 1, "name": null, "visits": null, "stars": null}`},
		"its delete clears other fields by the clock":    {mirrored, []string{deleted, recreated, ratedLater}, `{"k": 1, "name": null, "visits": null, "stars": 5}`},
		"a read without a position replaces no change":   {mirrored, []string{created, reread, truncated}, `{"k": 1, "name": "ada", "visits": null, "stars": null}`},
		"but gives a row that no change has":             {mirrored, []string{reread}, `{"k": 1, "name": "reread", "visits": null, "stars": null}`},
	} {
		inEveryOrder(c.lines, func(lines []string) {
			if outcomes, rows := story(t, c.documents, "member", lines...); strings.Join(rows, "") != c.want || strings.Contains(outcomes, "line") {
				t.Fatalf("%s: %q give %s and %v, want %s", name, lines, outcomes, rows, c.want)
			}
		})
	}
	if outcomes, _ := story(t, mirrored, "member", created, truncated); outcomes != "merged diverted" {
		t.Errorf("a TRUNCATE is %s", outcomes)
	}
}

func TestFindingsOfDeletesAndChanges(t *testing.T) {
	for _, c := range []struct{ documents, old, new, rule string }{
		{members, "event: left, delete", "event: rated, name: x, delete", "feed-delete-invalid"},
		{members, "delete: true, set: {k: k", "delete: true, set: {k: k, visits: {value: 1}", "feed-delete-invalid"},
		{mirrored, "k: k, visits", "k: k, name: name, visits", "feed-log-order"},
		{mirrored, "feeds:\n", "feeds:\n  - {event: left, delete: true, set: {k: k}}\n", "feed-log-order"},
		{mirrored, "k: after.k,", "k: after.k, visits: after.k,", "feed-sum-of-changes"},
	} {
		catalog := ontologytest.Read(t, strings.Replace(c.documents, c.old, c.new, 1))
		if _, findings := ontology.Bind(catalog.Object("member"), catalog); !hasRule(findings, c.rule) {
			t.Errorf("%s: got %+v, want %s", c.new, findings, c.rule)
		}
	}
	catalog := ontologytest.Read(t, mirrored)
	obj, findings := ontology.Bind(catalog.Object("member"), catalog)
	if len(findings) > 0 || obj.Engine != ontology.PartialUpdate || len(catalog.Rows(t, obj, ontology.Examples(obj))) != 1 {
		t.Errorf("got %+v and the engine %s, or no row from the made-up events", findings, obj.Engine)
	}
}
