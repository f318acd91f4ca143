package cli_test

import (
	"strings"
	"testing"
)

const ordersEnvelope = `{"type": "record", "name": "Envelope", "namespace": "db.public.orders", "fields": [
 {"name": "before", "default": null, "type": ["null", {"type": "record", "name": "Value", "fields": [
  {"name": "ID", "type": "long"},
  {"name": "region", "type": "string"},
  {"name": "email", "type": ["null", "string"], "default": null},
  {"name": "placedAt", "type": {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}},
  {"name": "due", "type": ["null", {"type": "int", "connect.name": "io.debezium.time.Date"}], "default": null},
  {"name": "total", "default": null, "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2, "connect.name": "org.apache.kafka.connect.data.Decimal"}]},
  {"name": "rate", "default": null, "type": ["null", {"type": "record", "name": "VariableScaleDecimal", "namespace": "io.debezium.data",
    "fields": [{"name": "scale", "type": "int"}, {"name": "value", "type": "bytes"}]}]},
  {"name": "slot", "type": ["null", {"type": "long", "connect.name": "io.debezium.time.MicroTime"}], "default": null},
  {"name": "tags", "type": ["null", {"type": "array", "items": "string"}], "default": null},
  {"name": "rowkind", "type": ["null", "int"], "default": null}]}]},
 {"name": "after", "type": ["null", "Value"], "default": null},
 {"name": "source", "type": {"type": "record", "name": "Source", "fields": [{"name": "ts_ms", "type": "long"}, {"name": "lsn", "type": ["null", "long"], "default": null}]}},
 {"name": "op", "type": "string"}]}`

func TestInitDraftsATableForDebeziumsEnvelope(t *testing.T) {
	w := newWorkspace(t)
	w.write("avro/one.avsc", ordersEnvelope)
	w.write("avro/two.avsc", `{"type": "record", "name": "db.public.orders.Key", "fields": [{"name": "region", "type": "string"}, {"name": "ID", "type": "long"}]}`)
	w.run(0, "init avro --module shop --out contracts").says("drafted: event, object, register", "marked DECIDE (1)")
	w.file("contracts/db.public.orders-key.yaml").says("topic: db.public.orders\n")
	w.file("contracts/db.public.orders.yaml").says("envelope: debezium", "# personal: [after.email]", "key: [region, id]",
		"{name: placed_at, type: timestamp, rule: latest}", "{name: due, type: date, rule: latest}", `{name: total, type: "decimal(10,2)", rule: latest}`,
		"{name: rate, type: string, rule: latest}", "slot (a time of day), tags (array of string)", "name: orders_changes", "retention: forever").lacks("\nid:", "\ntime:")
	w.run(0, "check contracts").says("4 documents")

	change := func(op, side, id, lsn string) string {
		return `{"event": "db.public.orders", "data": {"op": "` + op + `", "source": {"ts_ms": 1, "lsn": ` + lsn + `}, "` + side +
			`": {"ID": ` + id + `, "region": "north", "placedAt": 1792420200000000}}}` + "\n"
	}
	w.write("changes.jsonl", change("r", "after", "1", "1")+change("c", "after", "2", "2")+change("d", "before", "1", "3"))
	rows := w.run(0, "simulate contracts --object orders --events changes.jsonl").says(`"id": 2`, `"placed_at": "2026-10-19T14:30:00`)
	if strings.Count(rows.stdout, "\n") != 1 {
		t.Errorf("the deleted row is among\n%s", rows.stdout)
	}
}

func TestInitSaysWhenItDoesNotKnowATablesKey(t *testing.T) {
	w := newWorkspace(t)
	w.write("guess/my-db.public.orders-value.avsc", ordersEnvelope)
	w.run(0, "init guess --module shop --out guess")
	w.file("guess/my-db.public.orders.yaml").says("DECIDE: is this the table's primary key?", "key: [id]", "DECIDE: is the topic my-db.public.orders?")
	w.run(0, "check guess").says("3 documents")

	w.write("none/orders-value.avsc", strings.Replace(ordersEnvelope, `"ID"`, `"number"`, 1))
	w.run(0, "init none --module shop --out none").says("drafted: event, register")
	w.file("none/orders.yaml").says("DECIDE: this object is left out", "# kind: object")
	w.run(0, "check none").says("2 documents")
}
