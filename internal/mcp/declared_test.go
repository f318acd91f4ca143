package mcp_test

import (
	"os"
	"strings"
	"testing"

	"countersign/internal/server/servertest"
)

func TestAnAgentReadsADatabasesEventsAndDeletes(t *testing.T) {
	t.Parallel()
	const example = "../../examples/crm/"
	s := servertest.Demo(t)
	s.AddModules("crm", "billing")
	s.Apply(s.Files(example + "contracts")...)
	agent := connect(t, s, "ops-agent")
	agent.Call("read", `{"document": "crm.public.contracts", "show": "fields"}`).OK("after.ends_on: int; read as date", "has the fields of after")
	agent.Call("read", `{"document": "object/contract", "show": "fields"}`).OK("rows are deleted by feeds.crm.public.contracts.delete")
	agent.Call("read", `{"document": "customer_changes", "show": "fields"}`).OK("read as timestamp-iso")
	agent.Call("plan", `{"edits": [{"op": "set", "document": "crm.public.contracts", "path": "types.source.ts_ns", "value": "timestamp-nanos"}]}`).OK("the meaning of source.ts_ns")

	lines, err := os.ReadFile(example + "samples/events.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	events := strings.ReplaceAll(strings.TrimSpace(string(lines)), "\n", ",")
	agent.Call("simulate", `{"object": "contract", "events": [`+events+`]}`).OK(`"id":13`, "event 10 leaves a row deleted").Lacks(`"id":11`)
}
