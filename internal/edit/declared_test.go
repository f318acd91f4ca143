package edit

import (
	"testing"

	"countersign/internal/document"
	"countersign/registry"
)

const declaringEvents = `
{kind: module, name: m, approvers: [ann]}
---
kind: event
name: moved
module: m
id: [from.since, Kind]
time: [to.since, $timestamp]
types: {from.since: timestamp-iso, to.since: timestamp-iso, what.Paused.until: date, "log[].Paused.until": date}
personal: [from.street, to.street]
erasure: [{of: tenant, subject: to.street, fields: [from.street, to.street]}]
schema: {type: record, name: a.Moved, fields: [
  {name: Kind, type: string},
  {name: from, type: {type: record, name: Home, fields: [{name: street, type: string}, {name: since, type: string}]}},
  {name: to, type: ["null", Home]},
  {name: what, type: [{type: record, name: Paused, fields: [{name: until, type: string}]}, {type: record, name: Held, fields: [{name: until, type: string}]}]},
  {name: log, type: {type: array, items: [a.Paused, Held]}}]}
---
{kind: event, name: bare, module: m, id: a, schema: {type: record, name: Bare, fields: [
  {name: a, type: string}, {name: b, type: {type: record, name: B, fields: [{name: at, type: long}]}}]}}
---
{kind: subscription, name: moves, module: m, event: moved, fields: [from.since, what.Held.until, what.Paused.until]}
`

func TestEditsKeepWhatAnEventDeclares(t *testing.T) {
	var changes []registry.Change
	for _, entry := range document.Read("events.yaml", []byte(declaringEvents)).Entries {
		changes = append(changes, registry.Change{Document: entry.JSON})
	}
	catalog := applied(t, &registry.Catalog{}, changes)
	for written, want := range map[string][]string{
		`{op: rename_field, document: moved, path: to.since, to: at}`: {
			"id:[from.at,Kind],time:[to.at,$timestamp]", "from.at:timestamp-iso", "to.at:timestamp-iso", "fields:[from.at,", "!.since"},
		`{op: rename_field, document: moved, path: from.street, to: road}`: {"personal:[from.road,to.road]", "subject:to.road,fields:[from.road,to.road]"},
		`{op: rename_field, document: moved, path: to, to: into}`:          {"into.since:timestamp-iso", "from.since:timestamp-iso", "subject:into.street"},
		`{op: rename_field, document: moved, path: what.Paused.until, to: end}`: {
			"what.Paused.end:date", "log[].Paused.end:date", "what.Held.until,what.Paused.end]"},
		`{op: add_field, document: moved, path: what.Held.why, type: string}`:               {"name:Held,fields:[{name:until,type:string},{name:why,"},
		`{op: remove_field, document: moved, path: to.street}`:                              {"personal:[]", "!erasure"},
		`{op: remove_field, document: moved, path: what}`:                                   {"log[].Paused.until:date", "!what.Paused.until:date"},
		`{op: set, document: bare, path: types.b.at, value: timestamp-millis}`:              {"types:{b.at:timestamp-millis}"},
		`{op: set, document: moved, path: types.what.Held.until, value: date}`:              {"what.Paused.until:date,what.Held.until:date}"},
		`{op: set, document: moved, path: types.from.since, value: date}`:                   {"from.since:date"},
		`{op: remove, document: moved, path: types.from.since}`:                             {"!from.since:"},
		`{op: set, document: bare, path: id, value: $content}`:                              {"id:$content"},
		`{op: add, document: bare, path: id, value: b.at}`:                                  {"id:[a,b.at]"},
		`{op: set, document: bare, path: envelope, value: debezium}`:                        {"envelope:debezium"},
		`{op: add, document: bare, path: erasure, value: {of: p, subject: a, fields: [a]}}`: {"erasure:[{of:p,subject:a,fields:[a]}]"},
	} {
		changes := edited(t, catalog, written)
		wantIn(t, written, changes, want...)
		if doc, findings := document.Decode(changes[0].Document); doc == nil || len(findings) > 0 {
			t.Errorf("%s: %+v", written, findings)
		}
	}
}
