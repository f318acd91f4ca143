package mcp_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"countersign/internal/mcp/mcptest"
	"countersign/internal/server/servertest"
)

// finishInTwoSteps takes a request that cannot pass as it is to its end, in five calls. After the first, each sends only what a reply gave.
// It takes the fix at a position in the list.
func finishInTwoSteps(t *testing.T, s *servertest.Server, agent *mcptest.Agent, request string, fix int) {
	t.Helper()
	blocked := agent.Call("propose", `{"reasoning": "The owner asked for it.", "edits": [`+request+`]}`).Refused("first of two steps", `"second_step"`).Lacks("left_out")
	first := takeFix(agent, blocked, fix).OK(`"state":"open"`).Lacks("deliberate break").Fields().ID
	s.Sign(proposal(s, first))

	applied := agent.Call("status", map[string]any{"id": first}).OK(`"state":"applied"`, "call propose with the edits of second_step").Lacks("nothing left to do")
	second := agent.Call("propose", map[string]any{"reasoning": "Everyone has moved.", "edits": secondStepIn(t, applied)}).
		OK(`"state":"open"`, "Retires schema version 1.").Lacks("deliberate break", "compatibility").Fields().ID
	s.Sign(proposal(s, second))
	agent.Call("status", map[string]any{"id": second}).OK(`"state":"applied"`).Lacks("second_step")
}

func secondStepIn(t *testing.T, status mcptest.Reply) json.RawMessage {
	t.Helper()
	var step struct {
		Later struct{ Edits json.RawMessage } `json:"second_step"`
	}
	if err := json.Unmarshal([]byte(status.Text), &step); err != nil {
		t.Fatal(err)
	}
	return step.Later.Edits
}

func TestRenamingAFieldToTheEndTakesSixCalls(t *testing.T) {
	t.Parallel()
	for fix, ending := range []string{`{"name":"quantity","type":["null","int"],"default":null}`, `{"name":"quantity","type":"int","aliases":["received_qty"]}`} {
		s := servertest.Demo(t)
		agent := connect(t, s, "ops-agent")
		agent.Call("search", `{"query": "received_qty"}`).OK("event/goods-receipt")
		finishInTwoSteps(t, s, agent, `{"op": "rename_field", "document": "event/goods-receipt", "path": "received_qty", "to": "quantity"}`, fix)

		admin := s.As("admin")
		event := string(admin.Get("/api/v1/documents/event/goods-receipt").Want(http.StatusOK, ending, `"retired_before":2`).Body)
		if strings.Contains(event, `"name":"received_qty"`) || strings.Contains(event, "deprecated") {
			t.Errorf("the old field is left in %s", event)
		}
		admin.Get("/api/v1/documents/subscription/commerce-goods-receipt").Want(http.StatusOK, `"fields":["item_id","quantity"]`)
		admin.Get("/api/v1/documents/subscription/finance-goods-receipt").Want(http.StatusOK, `"name":"quantity"`)
		admin.Get("/api/v1/documents/object/supplier_deliveries").Want(http.StatusOK, `"received_qty":"quantity"`)
	}
}

func TestRemovingAFieldTakesTwoSteps(t *testing.T) {
	t.Parallel()
	s := servertest.Demo(t)
	agent := connect(t, s, "ops-agent")
	finishInTwoSteps(t, s, agent, `{"op": "remove_field", "document": "event/goods-receipt", "path": "received_qty"}`, 0)
	agent.Call("read", `{"document": "event/goods-receipt"}`).OK("before 2 are retired").Lacks("received_qty")
}

func TestAFixNeverGivesTheReasonForABreak(t *testing.T) {
	t.Parallel()
	agent := connect(t, servertest.Demo(t), "ops-agent")
	blocked := agent.Call("propose", `{"reasoning": "Gates differ.", "edits": [{"op": "add_field", "document": "goods-receipt", "path": "gate", "type": "int", "required": true}]}`).
		Refused(`"effect":"This gives up part of the request.`, `always has a value`, `{"op":"breaking","document":"event/goods-receipt"}`)
	takeFix(agent, blocked, 1).Refused("your own reason")
}

func TestTheStatusOfAFirstStepSaysWhoHasNotMoved(t *testing.T) {
	t.Parallel()
	s := servertest.Demo(t)
	agent := connect(t, s, "ops-agent")
	fetch := func(as, version string) {
		s.As(as).Get("/subjects/goods-receipt-value/versions/" + version).Want(http.StatusOK)
	}
	fetch("finance-agent", "1")
	fetch("warehouse-app", "1")
	fetch("commerce-owner", "1")
	blocked := agent.Call("propose", `{"reasoning": "The floor says batch.", "edits": [{"op": "rename_field", "document": "event/goods-receipt", "path": "lot", "to": "batch"}]}`)
	first := takeFix(agent, blocked, 1).OK().Fields().ID
	s.Sign(proposal(s, first))
	fetch("warehouse-app", "2")
	fetch("commerce-deputy", "2")
	s.As("finance-agent").Post("/api/v1/registers/goods_receipts/scan", `{"columns": ["lot"]}`).Want(http.StatusOK)

	applied := agent.Call("status", map[string]any{"id": first}).
		OK("finance-agent fetched version 1 of goods-receipt; module finance; last at ", "(a person) fetched version 1 of goods-receipt; module commerce",
			"finance-agent scanned lot of goods-receipt", "Those in not_seen_to_move").Lacks("warehouse-app", "hazards")
	second := agent.Call("propose", map[string]any{"reasoning": "Finance has moved.", "edits": secondStepIn(t, applied)}).
		OK("retired-version-in-use").Lacks("table-feed-changed", "table-not-backfilled").Fields().ID
	s.Sign(proposal(s, second))
	agent.Call("status", map[string]any{"id": second}).OK("The rename is complete")
}

func TestAHistoryThatNeedsASubscriptionSaysSoBeforeTheScan(t *testing.T) {
	t.Parallel()
	s := servertest.Demo(t)
	for tool, arguments := range map[string]string{"search": `{"query": "goods-receipt", "kind": "event"}`, "read": `{"document": "register/goods_receipts"}`} {
		connect(t, s, "ops-agent").Call(tool, arguments).OK(`"needs_subscription":true`, "propose the edit subscribe")
		connect(t, s, "finance-agent").Call(tool, arguments).OK("The tool scan queries").Lacks("needs_subscription")
	}
	finance := connect(t, s, "finance-agent")
	id := finance.Call("propose", `{"reasoning": "Finance keeps its own.", "changes": [{"kind": "register", "name": "own", "module": "finance", "event": "goods-receipt",
		"batch_interval": "1m", "retention": "1y", "erasure": [{"of": "employee", "subject": "confirmed_by", "fields": ["confirmed_by"]}]}]}`).OK().Fields().ID
	finance.Call("read", map[string]any{"document": "register/own", "proposal": id}).OK().Lacks("subscri")
}
