package ontology_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"countersign/internal/ontologytest"
)

const largeColumns = `
kind: event
name: large
module: m
envelope: debezium
schema:
  type: record
  name: Envelope
  fields:
    - name: before
      default: null
      type:
        - "null"
        - type: record
          name: Value
          fields:
            - {name: id, type: int}
            - {name: pairs, type: {type: string, connect.name: io.debezium.data.Json}}
            - {name: counts, type: {type: array, items: ["null", int]}}
            - {name: refs, type: {type: array, items: ["null", {type: string, connect.name: io.debezium.data.Uuid}]}}
    - {name: after, type: ["null", Value]}
    - {name: op, type: string}
    - {name: source, type: {type: record, name: Source, fields: [{name: ts_ms, type: long}, {name: lsn, type: long}]}}
---
kind: object
name: summary
module: m
key: [id]
fields: [{name: id, type: int}, {name: pairs, type: string}, {name: most, type: int, rule: max}, {name: ref, type: string}]
feeds:
  - {event: large, name: row, set: {id: after.id, pairs: after.pairs}}
  - {event: large, name: counts, each: after.counts, set: {id: after.id, most: $each}}
  - {event: large, name: refs, each: after.refs, set: {id: after.id, ref: $each}}
`

// The update is spelled as Debezium 3.7 sent one that left an hstore, an int[] and a uuid[] unchanged.
func TestEveryFormOfThePlaceholderLeavesItsField(t *testing.T) {
	var letters []int
	for _, letter := range "__debezium_unavailable_value" {
		letters = append(letters, int(letter))
	}
	counts, _ := json.Marshal(letters)
	const change = `{"event": "large", "data": {"op": %q, "source": {"ts_ms": 1, "lsn": %d}, "after": {"id": 1, "pairs": %q, "counts": %s, "refs": [%q]}}}` + "\n"
	samples := ontologytest.Samples(t, fmt.Sprintf(change, "c", 1, "{}", "[95, 7]", "dd945b93-c7a4-4736-b992-eb690df9bce5")+
		fmt.Sprintf(change, "u", 2, `{"__debezium_unavailable_value":"__debezium_unavailable_value"}`, counts, "b68a35a7-17ad-35b3-af2a-ae46edb4545a"))
	catalog := ontologytest.Read(t, largeColumns)
	want := []string{`{"id": 1, "pairs": "{}", "most": 95, "ref": "dd945b93-c7a4-4736-b992-eb690df9bce5"}`}
	if got := catalog.Rows(t, catalog.Bind(t, "summary"), samples); !slices.Equal(got, want) {
		t.Errorf("got %s", got)
	}
}
