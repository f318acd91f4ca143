package odcs

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"countersign/internal/avro"
	"countersign/internal/document"
)

func exported(t *testing.T, paths ...string) (events []Event, contracts [][]byte) {
	t.Helper()
	files, err := document.Load(paths...)
	if err != nil {
		t.Fatal(err)
	}
	docs, findings := files.Decode()
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	for _, doc := range docs {
		if event, ok := doc.(*document.Event); ok {
			schema, err := avro.Parse(string(event.Schema))
			if err != nil {
				t.Fatal(err)
			}
			events = append(events, Event{Document: event, Schema: schema, Version: 3})
			text, err := Export(events[len(events)-1])
			if err != nil {
				t.Fatal(err)
			}
			contracts = append(contracts, text)
		}
	}
	return events, contracts
}

func TestExportKeepsKeyTopicAndPersonalData(t *testing.T) {
	_, contracts := exported(t, "testdata/events.yaml")
	var got struct {
		Version, Status string
		Schema          []struct {
			Topic      string `yaml:"physicalName"`
			Properties []struct {
				Required       bool
				PrimaryKey     bool `yaml:"primaryKey"`
				Classification string
				Properties     []struct{ Classification string }
			}
		}
	}
	if err := yaml.Unmarshal(contracts[0], &got); err != nil {
		t.Fatal(err)
	}
	fields := got.Schema[0].Properties
	id, due, buyer, notes := fields[0], fields[2], fields[5], fields[7]
	if got.Version != "3.0.0" || got.Status != "active" || got.Schema[0].Topic != "orders" || !id.PrimaryKey || !id.Required || due.Required ||
		buyer.Classification != "" || buyer.Properties[0].Classification != "personal" || notes.Classification != "personal" {
		t.Errorf("got\n%s", contracts[0])
	}
}

func TestExportShowsWhatTheDocumentDeclares(t *testing.T) {
	_, contracts := exported(t, "testdata/events.yaml", "../../examples/crm/contracts")
	all := strings.Join(strings.Fields(string(bytes.Join(contracts, nil))), " ")
	for _, want := range []string{
		"name: at, logicalType: timestamp, physicalType: string", "name: fee, logicalType: number, physicalType: double",
		"declaredType, value: timestamp-iso", "primaryKeyPosition: 2", "name: by, logicalType: string, physicalType: string, required: true, classification: personal",
		"envelope, value: debezium", "eventTime, value: source.ts_ms", "name: ends_on, logicalType: date, physicalType: int",
	} {
		if !regexp.MustCompile(strings.ReplaceAll(want, ",", ",?")).MatchString(all) {
			t.Errorf("no contract has %s", want)
		}
	}
}
