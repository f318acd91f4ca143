package mcp

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/conflict"
	"countersign/internal/edit"
	"countersign/internal/wire"
)

// editGrammar stands once, under propose, since the definitions are in an agent's context all the time.
const editGrammar = `Made in order. document is kind/name; base, the version you read.
add_field, change_field: path (carrier, lines[].qty), type, doc. In an event: an Avro type, or date, timestamp, decimal(10,2); a new field is optional unless you give default or required. In an object: type (string, boolean, int, long, float, double, date, timestamp, bytes, decimal(p,s)), rule (latest, set-once, sum, min, max; any, all of booleans; collect: a list of the distinct values, also from an array), from ({"EVENT":"event field"} or {"EVENT":{"value":1}}), module (its owner, if another).
rename_field: path, to; its values stay and its uses follow. In an event a fix leads through two steps. remove_field: path.
set, add (to a list), remove: path, value, for any other key. Entries go by name: table.buckets, retention, personal, id, time, types.PATH, envelope, fields.NAME.writers, feeds.EVENT.when, feeds.EVENT.delete, schema.fields.step.type.symbols.
subscribe: document is the event or object; fields, signal, doc, module (default: yours).
breaking: value says why this event's schema is meant to break compatibility.
retire_before: value N ends checks against schema versions before N. keep_field: path; undoes your change to it.
To deprecate: add, path deprecated, value {field, why, use, remove_after}.`

func tools() []tool {
	reads := sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}
	repeatable := sdk.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true}
	adds := sdk.ToolAnnotations{DestructiveHint: new(false)}
	final := sdk.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true}

	propose := define("propose", repeatable, call.propose,
		"Propose changes, which apply together once those affected sign. Prefer edits; new documents go in changes. Give a table writer: server, or it stays empty without Flink. "+
			"With errors it is kept as blocked, with fixes to pass to amend. Safe to repeat.")
	propose.definition.InputSchema.(*jsonschema.Schema).Properties["edits"].Description = editGrammar
	return []tool{
		define("search", reads, call.search,
			"Start here. Find documents by words in them. No query lists all."),
		define("read", reads, call.read,
			"A document and its version. A kind alone (event, object, register, subscription, module) gives the format of a new one."),
		define("impact", reads, call.impact,
			"Whom a change to a document or field would reach, and whether it is still used, as declared and as seen."),
		define("plan", reads, call.plan,
			"Dry run of propose or amend: changes, findings, who must sign, and fixes."),
		propose,
		define("amend", adds, call.amend,
			"Change your proposal. Edits and changes go on top; what you leave out stays. Renews a stale one. Signatures lapse."),
		define("status", reads, call.status,
			"A proposal's state, who is missing, and what people said. Can wait for the decision. No id lists yours."),
		define("comment", adds, call.comment,
			"Remark on a proposal that is not closed. Signatures stay."),
		define("outcome", repeatable, call.outcome,
			"Report an approved action as done, once you have carried it out, or as failed. Done is final."),
		define("withdraw", final, call.withdraw,
			"Close your proposal for good."),
		define("simulate", reads, call.simulate,
			"The rows that events would leave, now or after a proposal or edits."),
		define("rehearse", reads, call.rehearse,
			"What edits or a proposal would do to the real rows and events, if you may scan them."),
		define("scan", reads, call.scan,
			"Query a register's events or a table's rows. With columns it lists; without, it counts and measures, by group. No joins."),
		define("row", reads, call.row,
			"One row of an object's table."),
		define("changes", reads, call.changes,
			"How a table's rows changed. With key, one row's latest changes."),
		define("advice", reads, call.advice,
			"A register's best sort order, or a table's health and settings, ready to propose."),
		define("signals", reads, call.signals,
			"Wait for signals that your module subscribes to."),
		define("more", reads, call.more,
			"The next part of any reply that has left_out."),
	}
}

// argumentSchemas are for the types whose own shape would say too much or too little.
func argumentSchemas() map[reflect.Type]*jsonschema.Schema {
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage]():  anyJSON(),
		reflect.TypeFor[edit.Edit]():        editSchema(),
		reflect.TypeFor[wire.ScanMeasure](): {Type: "object"},
		reflect.TypeFor[rowKey]():           {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
		reflect.TypeFor[conflict.Choices](): {Type: "object"},
		reflect.TypeFor[change]():           {Type: "object"},
	}
}

// anyJSON has a description because an empty schema is written `true`, which some clients refuse.
func anyJSON() *jsonschema.Schema { return &jsonschema.Schema{Description: "JSON"} }

func editSchema() *jsonschema.Schema {
	item, err := jsonschema.For[edit.Edit](&jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): anyJSON()},
	})
	if err != nil {
		panic("mcp: the schema of an edit: " + err.Error())
	}
	for _, op := range edit.Ops() {
		item.Properties["op"].Enum = append(item.Properties["op"].Enum, op)
	}
	return item
}
