package cli_test

import (
	"strings"
	"testing"

	"countersign/internal/server/servertest"
)

func TestEraseSaysWhatIsLeft(t *testing.T) {
	s := servertest.Demo(t)
	s.Apply(s.Changes(`{kind: event, name: moved, module: warehouse, personal: [address], schema: {type: record, name: M, fields: [{name: address, type: string}]}}`)...)
	w := newWorkspace(t).as(s, "warehouse-owner")
	w.run(2, "erase employee nobody")
	s.As("admin").Get("/api/v1/erasures/1").Want(404)
	w.run(1, "erase stranger nobody --yes")

	out := w.run(1, "erase employee nobody --yes").stdout
	for _, want := range []string{"Erasure 1 is done.", "Warning: No row named this employee", "topic goods-receipt holds confirmed_by", "event moved of warehouse has address"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is not in\n%s", want, out)
		}
	}
}
