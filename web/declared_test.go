package web_test

import (
	"net/http"
	"os"
	"testing"

	"countersign/internal/server/servertest"
)

const (
	crm         = "../examples/crm/"
	unionEvents = `
kind: event
name: contract-paused
module: crm
id: [Paused.contract, Resumed.contract]
time: [Paused.at, $timestamp]
types: {Paused.at: timestamp-iso, Paused.fee: "decimal(9,2)", "Paused.reminders[]": date}
schema:
  - type: record
    name: Paused
    fields:
      - {name: contract, type: long}
      - {name: at, type: string}
      - {name: fee, type: ["null", double]}
      - {name: reminders, type: {type: array, items: string}}
      - {name: reason, type: [string, {type: record, name: Code, fields: [{name: number, type: int}]}]}
  - {type: record, name: Resumed, fields: [{name: contract, type: long}, {name: after, type: Paused}]}
---
{kind: event, name: by-content, module: crm, id: $content, time: $timestamp, schema: {type: record, name: A, fields: [{name: next, type: ["null", A]}]}}
---
kind: event
name: by-offset
module: crm
id: $offset
personal: [address]
erasure: [{of: member, subject: number, fields: [address]}]
schema: {type: record, name: B, fields: [{name: number, type: long}, {name: address, type: string}]}
`
)

// declaredStops adds the example of a database behind Debezium, and events with the other forms of id and time.
func declaredStops(t *testing.T, s *servertest.Server) []stop {
	t.Helper()
	s.AddModules("crm", "billing")
	s.Apply(append(s.Files(crm+"contracts"), s.Changes(unionEvents)...)...)
	deleting := s.As("ops-agent").Propose(s.Edit("object/item", `"feeds":[`,
		`"feeds":[{"event":"item-updated","name":"withdrawn","when":{"field":"revision","equals":"none"},"delete":true,"set":{"item_id":"item_id"}},`,
		`{"event":"item-updated","set"`, `{"event":"item-updated","name":"updated","set"`))
	return []stop{
		{"event-debezium", "/ui/catalog/event/crm.public.contracts", "Debezium's, from PostgreSQL."},
		{"event-union", "/ui/catalog/event/contract-paused", "Paused.reason.Code.number"},
		{"object-deleting", "/ui/catalog/object/contract", "crm.public.contracts deletes the row when op is d."},
		{"register-debezium", "/ui/catalog/register/customer_changes", "read as timestamp-iso"},
		{"proposal-deleting", pathOf(deleting.ID), "which deletes the row with its item_id"},
	}
}

func TestPagesSayWhatAnEventDeclares(t *testing.T) {
	t.Parallel()
	s := servertest.Demo(t)
	declaredStops(t, s)
	owner := signedIn(t, s, "crm-owner")
	for event, texts := range map[string][]string{
		"crm.public.customers": {"at the same position in the database's log", "It is dated by source.ts_ms.", "It has the fields of after.",
			"after.created_at point in time string · read as timestamp-iso", "after.email text, optional null or string = null personal"},
		"contract-paused": {"Records that agree in Paused.contract and Resumed.contract", "Paused.at, or where that is empty by the time of the Kafka record",
			"Paused group of fields record Paused branch", "exact number, optional null or double · read as decimal(9,2)", "array of string · read as date", "It has the fields of Paused."},
		"by-content":    {"whose values are all the same", "It has the fields of the event itself."},
		"by-offset":     {"Each record in Kafka is an event of its own.", "It has no time yet.", "address can be erased at the request of the member that number names."},
		"goods-receipt": {"Records with the same event_id are one event.", "It is dated by occurred_at."},
	} {
		owner.Get("/ui/catalog/event/"+event).Want(http.StatusOK, texts...)
	}
}

func TestTheSimulatorShowsADeletedRow(t *testing.T) {
	t.Parallel()
	s := servertest.Demo(t)
	declaredStops(t, s)
	events, err := os.ReadFile(crm + "samples/events.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	owner := signedIn(t, s, "crm-owner")
	const simulator, deleted = "/ui/catalog/object/contract/simulator", "This row is deleted"
	owner.Post(simulator, fields("events", string(events), "step", "10")).Want(http.StatusOK, deleted)
	owner.Post(simulator, fields("events", string(events), "step", "9")).Want(http.StatusOK, "75.00").Without(deleted)
}
