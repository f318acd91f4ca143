//go:build engines

package odcs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"countersign/internal/avro"
	"countersign/internal/enginetest"
)

func TestDatacontractCLIAcceptsTheExport(t *testing.T) {
	events, contracts := exported(t, "testdata/events.yaml", "../../examples/factory/contracts", "../../examples/crm/contracts")
	// The last one is broken, to show that the linter can fail.
	contracts = append(contracts, bytes.Replace(contracts[0], []byte("logicalType: number"), []byte("logicalType: money"), 1))
	args := []string{"testdata/lint.py"}
	for i, text := range contracts {
		args = append(args, filepath.Join(t.TempDir(), fmt.Sprintf("%d.odcs.yaml", i)))
		if err := os.WriteFile(args[i+1], text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	python := enginetest.Python(t, "datacontract-cli==1.2.8")
	var result struct {
		Problems [][]string
		Avro     string
	}
	if err := json.Unmarshal([]byte(enginetest.Output(t, enginetest.Command(t, python, args...))), &result); err != nil {
		t.Fatal(err)
	}
	for i, text := range contracts {
		if refused, broken := len(result.Problems[i]) > 0, i == len(events); refused != broken {
			t.Errorf("problems: %q\n%s", result.Problems[i], text)
		}
	}
	back, err := avro.Parse(result.Avro)
	if err != nil {
		t.Fatalf("%v\n%s", err, result.Avro)
	}
	for _, field := range events[0].Schema.Fields {
		if got := back.Field(field.Name); got == nil || got.Type.String() != field.Type.String() {
			t.Errorf("%s is no longer %s in\n%s", field.Name, field.Type, result.Avro)
		}
	}
}
