package mcp_test

import (
	"testing"

	"countersign/internal/server/servertest"
)

func TestAnAgentSeesDefaultsAsTheyAreRead(t *testing.T) {
	t.Parallel()
	const fee = `{"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2}`
	s := servertest.Demo(t)
	agent := connect(t, s, "ops-agent")
	agent.Call("plan", `{"edits": [{"op": "add_field", "document": "goods-receipt", "path": "fee", "type": `+fee+`, "default": "0.00"}]}`).OK("default-misread", "8083333.60")

	const last = `{"name":"confirmed_by","type":"string"}`
	s.Apply(s.Edit("event/goods-receipt", last, last+`,{"name":"fee","type":`+fee+`,"default":"09"}`))
	agent.Call("read", `{"document": "goods-receipt", "show": "fields"}`).OK("default 123.45")
}

func TestDamagedTextInArgumentsIsRefused(t *testing.T) {
	t.Parallel()
	agent := connect(t, servertest.Demo(t), "ops-agent")
	agent.Call("read", `{"document": "goods\ud800"}`).Refused("half of a surrogate pair")
}
