package cli_test

import "testing"

func TestDeriveWritesAJobForEachRegister(t *testing.T) {
	w := newWorkspace(t)
	const kept = ", batch_interval: 1m, retention: 1y, erasure: none}\n---\n"
	const identified = "{name: id, type: long}, {name: at, type: {type: long, logicalType: timestamp-micros}}"
	w.write("example/contracts/more.yaml", "{kind: register, name: lot, module: warehouse, event: order-packed"+kept+
		"{kind: register, name: scans, module: warehouse, event: scanned"+kept+
		"{kind: register, name: entries, module: warehouse, event: entered"+kept+
		"{kind: event, name: scanned, module: warehouse, id: id, time: at, schema: {type: record, name: Scanned, fields: ["+identified+", {name: code, type: [int, string]}]}}\n---\n"+
		"{kind: event, name: entered, module: warehouse, topic: gate, subject: gate-in, id: id, time: at, schema: {type: record, name: In, fields: ["+identified+"]}}\n---\n"+
		"{kind: event, name: left, module: warehouse, topic: gate, subject: gate-out, schema: {type: record, name: Out, fields: []}}\n")
	w.run(0, "derive example/contracts --out out").says("entries has no job", "scans leaves out what Flink has no type for: code").lacks("jobs/entries")
	w.file("out/jobs/goods_receipts.sql").says("INSERT INTO `lake`.`register`.`goods_receipts`", "'file.format' = 'parquet'", "-- To erase one employee")
	w.file("out/jobs/lot.sql").says("`lake`.`state`.")
	w.file("out/jobs/lot.register.sql").says("`lake`.`register`.`lot`")
}
