package declared

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"countersign/internal/avro"
	"countersign/internal/document"
)

// envelopeWith makes an envelope whose source has these optional parts, each written "name:type".
func envelopeWith(t *testing.T, parts string) *Event {
	t.Helper()
	fields := `{"name": "ts_ms", "type": "long"}`
	for part := range strings.FieldsSeq(parts) {
		name, kind, _ := strings.Cut(part, ":")
		fields += fmt.Sprintf(`, {"name": %q, "type": ["null", %q]}`, name, kind)
	}
	schema, err := avro.Parse(`{"type": "record", "name": "Envelope", "fields": [
		{"name": "before", "type": ["null", {"type": "record", "name": "Value", "fields": []}]}, {"name": "after", "type": ["null", "Value"]},
		{"name": "op", "type": "string"}, {"name": "source", "type": {"type": "record", "name": "Source", "fields": [` + fields + `]}}]}`)
	if err != nil {
		t.Fatal(err)
	}
	return Of(&document.Event{Envelope: document.Debezium}, schema)
}

func TestChangesAreOrderedAsTheirDatabaseCommittedThem(t *testing.T) {
	for parts, oldestFirst := range map[string][]string{
		"lsn:long sequence:string": {
			`{"op": "r", "lsn": 900, "sequence": "[null,\"900\"]"}`,
			`{"op": "c", "lsn": 950, "sequence": "[null,\"950\"]"}`,
			`{"op": "d", "lsn": 1000, "sequence": "[\"990\",\"1000\"]"}`,
			`{"op": "c", "lsn": 1000, "sequence": "[\"990\",\"1000\"]"}`,
			// An incremental snapshot, and a transaction that was open while it ran.
			`{"op": "r", "sequence": "[\"1400\",\"1400\"]"}`,
			`{"op": "u", "lsn": 1100, "sequence": "[\"1450\",\"1100\"]"}`,
			`{"op": "d", "lsn": 1200, "sequence": "[\"1450\",\"1200\"]"}`,
			`{"op": "c", "lsn": 1600, "sequence": "[null,\"1600\"]"}`,
		},
		"change_lsn:string commit_lsn:string event_serial_no:long": {
			`{"op": "r", "commit_lsn": "00000025:00000d98:00a2"}`,
			`{"op": "c", "commit_lsn": "00000027:00000758:0005", "change_lsn": "00000025:00000001:0003", "event_serial_no": 1}`,
			`{"op": "u", "commit_lsn": "00000027:00000ac0:0007", "change_lsn": "00000027:00000ac0:0002", "event_serial_no": 2}`,
			`{"op": "d", "commit_lsn": "00000027:00000ac0:0007", "change_lsn": "00000027:00000ac0:0002", "event_serial_no": 10}`,
			`{"op": "c", "commit_lsn": "00000027:00000ac0:0007", "change_lsn": "00000027:00000ac0:000a", "event_serial_no": 1}`,
		},
		"scn:string commit_scn:string rs_id:string ssn:long": {
			`{"op": "r", "scn": "9999999", "ssn": 0}`,
			`{"op": "u", "scn": "9999990", "commit_scn": "10000002", "rs_id": " 0x0004d2.00003039.00fc ", "ssn": 0}`,
			`{"op": "d", "scn": "9999990", "commit_scn": "10000002", "rs_id": " 0x0004d2.00003039.0124 ", "ssn": 0}`,
			`{"op": "c", "scn": "10000000", "commit_scn": "10000002", "rs_id": " 0x0004d2.0000303a.0010 ", "ssn": 0}`,
		},
	} {
		log := envelopeWith(t, parts).Log()
		var previous Position
		for i, change := range oldestFirst {
			var source map[string]any
			if err := json.Unmarshal([]byte(change), &source); err != nil {
				t.Fatal(err)
			}
			p := log.OrderOf(func(path string) any {
				value := source[strings.TrimPrefix(path, "source.")]
				if number, isNumber := value.(float64); isNumber {
					return int64(number)
				}
				return value
			})
			p.Minor = p.Tiebreak(source["op"].(string), 0)
			if i > 0 && cmp.Or(cmp.Compare(p.Major, previous.Major), cmp.Compare(p.Minor, previous.Minor)) <= 0 {
				t.Errorf("%s: %s is not after %s", log.Database, change, oldestFirst[i-1])
			}
			previous = p
		}
	}
}

func TestALogThatOnlyResemblesAKnownOneIsRefused(t *testing.T) {
	for _, parts := range []string{"change_lsn:string commit_lsn:string", "lsn:string"} {
		if findings := envelopeWith(t, parts).Check(); len(findings) != 1 || findings[0].Rule != "event-envelope-mismatch" {
			t.Errorf("%s: %+v", parts, findings)
		}
	}
}

// The values are those that Debezium 3.7 sent for PostgreSQL's infinity, -infinity and 24:00:00.
func TestDebeziumsExtremesBecomeAColumnsOwn(t *testing.T) {
	for _, c := range []struct {
		kind Kind
		sent any
		want int64
	}{
		{Date, int32(2146033979), LastDay}, {Date, int32(-2147472691), FirstDay},
		{TimestampMicros, int64(9223372036854775807), LastMicros}, {TimestampMicros, int64(-9223372036854775808), FirstMicros},
		{TimestampMillis, int64(9223372036825200000), LastMicros}, {TimestampMillis, int64(-9223372036832400000), FirstMicros},
		{TimestampISO, "infinity", LastMicros}, {TimestampISO, "-infinity", FirstMicros},
		{TimeMicros, int64(86400000000), microsPerDay - 1}, {TimeMillis, int32(86400000), microsPerDay - 1}, {TimeISO, "24:00:00Z", microsPerDay - 1},
	} {
		if got, err := (Type{Kind: c.kind}).Read(nil, c.sent); err != nil || got != c.want {
			t.Errorf("%v as a %s is %v, %v; want %d", c.sent, c.kind, got, err, c.want)
		}
	}
}

func TestInfinitiesOfDecimalsThatAreSentAsText(t *testing.T) {
	for sent, want := range map[string]string{"POSITIVE_INFINITY": "999.99", "NEGATIVE_INFINITY": "-999.99"} {
		if got, err := (Type{Kind: Decimal, Precision: 5, Scale: 2}).DecimalFromText(sent); err != nil || got.String() != want {
			t.Errorf("%s is %v, %v", sent, got, err)
		}
	}
}
