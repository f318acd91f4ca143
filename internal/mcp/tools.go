package mcp

import (
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/edit"
)

// editGrammar stands once, under propose, since the definitions are in an agent's context all the time.
const editGrammar = `Small edits, made in order; each has op, document (kind/name) and optionally base (the version you read).
add_field, change_field: path (carrier, lines[].qty), type, doc. In an event: an Avro type, or date, timestamp, decimal(10,2); a new field is optional unless you give default or required. In an object: type (string, boolean, int, long, float, double, date, timestamp, bytes, decimal(p,s)), rule (latest, set-once, sum, min, max), from ({"EVENT":"event field"} or {"EVENT":{"value":1}}), module (its owner, if another).
rename_field: path, to; also renames it wherever it is used. remove_field: path.
set, add (to a list), remove: path, value, for any other key. Entries go by name: table.buckets, retention, personal, id, time, types.PATH, envelope, fields.NAME.writers, feeds.EVENT.when, feeds.EVENT.delete, schema.fields.step.type.symbols.
subscribe: document is the event or object; fields, signal, doc, module (default: yours).
breaking: value says why this event's schema is meant to break compatibility.`

func tools() []tool {
	reads := sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true}
	repeatable := sdk.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true}
	adds := sdk.ToolAnnotations{DestructiveHint: new(false)}
	final := sdk.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true}

	propose := define("propose", repeatable, call.propose,
		"Propose changes, which apply together once the people they affect have signed. Prefer edits; send new documents in changes. "+
			"With errors it is kept as blocked, and the reply has findings and fixes to pass to amend. The same call twice gives one proposal.")
	propose.definition.InputSchema.(*jsonschema.Schema).Properties["edits"].Description = editGrammar
	return []tool{
		define("search", reads, call.search,
			"Start here. Find documents of every kind by words in their names, fields and docs. Without a query it lists all."),
		define("read", reads, call.read,
			"Read a document and its version. Give a kind alone (event, object, register, subscription, module) for the format of a new one."),
		define("impact", reads, call.impact,
			"The modules, documents and tables that a change to a document or one field would reach."),
		define("plan", reads, call.plan,
			"A dry run of propose, or of amend: what would change, the findings, who must sign, and fixes for errors. Records nothing."),
		propose,
		define("amend", adds, call.amend,
			"Change your proposal. Edits and changes go on top of what it has; what you leave out stays. Renews a stale one. Signatures so far lapse."),
		define("status", reads, call.status,
			"A proposal's state, who is missing, and what people said, such as why they rejected it. Can wait for the decision. Without an id, lists yours."),
		define("comment", adds, call.comment,
			"Answer or remark on a proposal that is not closed. It changes no signature."),
		define("withdraw", final, call.withdraw,
			"Close your proposal for good."),
		define("simulate", reads, call.simulate,
			"The rows that some events would leave in an object's table, now or after a proposal or edits."),
		define("scan", reads, call.scan,
			"Query the events kept in a register, as for evidence. With columns it lists rows; without, it counts and sums."),
		define("advice", reads, call.advice,
			"A better sort order for a register; or a table's health, buckets and compaction. With the proposals that set them."),
		define("signals", reads, call.signals,
			"Wait for the signals that your module subscribes to."),
	}
}

// argumentSchemas are for the types whose own shape would say too much or too little.
func argumentSchemas() map[reflect.Type]*jsonschema.Schema {
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): anyJSON(),
		reflect.TypeFor[edit.Edit]():       editSchema(),
		reflect.TypeFor[change]():          {Type: "object"},
	}
}

// anyJSON has a description because an empty schema is written `true`, which some clients refuse.
func anyJSON() *jsonschema.Schema { return &jsonschema.Schema{Description: "Any JSON"} }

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
