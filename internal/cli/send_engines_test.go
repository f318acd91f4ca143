//go:build engines

package cli_test

import (
	"path/filepath"
	"testing"

	"countersign/internal/enginetest"
	"countersign/internal/server/servertest"
)

func TestSendTakesFilesThatFastavroWrote(t *testing.T) {
	const schema = `{"type":"record","name":"Payment","namespace":"shop","fields":[{"name":"id","type":"string"},
  {"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}},{"name":"qty","type":"long"},
  {"name":"fee","type":["null",{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}]},{"name":"unit","type":"string","default":"kg"}]}`
	folder := t.TempDir()
	python := enginetest.Python(t, "pyiceberg==0.11.1", "pyarrow==25.0.0", "duckdb==1.5.1", "fastavro==1.12.1")
	enginetest.Output(t, enginetest.Command(t, python, filepath.Join("testdata", "write_files.py"), schema, folder))

	s := servertest.Demo(t)
	s.Apply(s.Changes(`{kind: event, name: payment, module: warehouse, id: id, time: at, schema: ` + schema + `}
---
{kind: register, name: payments, module: warehouse, event: payment, batch_interval: 1m, retention: forever, erasure: none}`)...)
	w := newWorkspace(t).as(s, "warehouse-app")
	for _, name := range []string{"null", "deflate", "bzip2", "xz", "spark"} {
		w.run(0, "send payment --batch 1000", filepath.Join(folder, name+".avro")).says("3000 accepted").lacks("Warning")
	}
	w.run(1, "send payment", filepath.Join(folder, "hole.avro")).says("Record 2501, field qty: it is null")
	w.run(1, "send payment", filepath.Join(folder, "encoded.json")).says("Record 2 (line 2), field fee", "--avro-json")
	w.run(0, "send payment --avro-json --flush", filepath.Join(folder, "encoded.json")).says("3000 accepted")
	// Each of the six files has the quantities 0 to 2,999, and the odd ones as cents.
	w.run(0, "scan payments --group-by unit --sum qty,fee --format json").says(`"count": 18000`, `"qty": 26991000`, `"fee": "135000.00"`, `"unit": "kg"`)
}
