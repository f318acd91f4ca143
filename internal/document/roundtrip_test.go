package document

import (
	"encoding/json"
	"reflect"
	"testing"
)

func example(t testing.TB) []Document {
	t.Helper()
	files, err := Load("../../examples/factory/contracts")
	if err != nil {
		t.Fatal(err)
	}
	docs, findings := files.Decode()
	if len(findings) > 0 || len(docs) < 16 {
		t.Fatalf("%d documents, findings %+v", len(docs), findings)
	}
	return docs
}

func assertRoundTrips(t interface{ Fatalf(string, ...any) }, doc Document) {
	raw, err := json.Marshal(doc)
	if err != nil {
		t.Fatalf("marshal: %v", err)
	}
	if back, findings := Decode(raw); !reflect.DeepEqual(back, doc) {
		t.Fatalf("JSON changed %s: %+v", raw, findings)
	}
	back, findings := Read("doc.yaml", YAML(doc)).Decode()
	if len(back) != 1 || !reflect.DeepEqual(back[0], doc) || !Equal(back[0], doc) || Diff(doc, back[0]) != nil {
		t.Fatalf("YAML changed %s into\n%s\n%+v", raw, YAML(doc), findings)
	}
}

func TestExampleRoundTrips(t *testing.T) {
	for _, doc := range example(t) {
		assertRoundTrips(t, doc)
	}
}
