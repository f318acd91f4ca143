package api_test

import (
	"testing"

	"countersign/internal/server/servertest"
)

func TestJSONSchemasAreServed(t *testing.T) {
	t.Parallel()
	agent := servertest.Demo(t).As("ops-agent")
	agent.Get("/api/v1/json-schemas/document").Want(200, "schema_file", "keep_snapshots")
	if got := agent.Get("/api/v1/json-schemas/register.json").Want(200).At("properties.kind.const"); got != "register" {
		t.Errorf("got the kind %q", got)
	}
	agent.Get("/api/v1/json-schemas/table").Want(404, "subscription")
}
