package avro

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
)

type validityCase struct {
	ID, Schema, Why string
	Valid           bool
}

// validityCases were labelled by Avro Java 1.12.1.
func validityCases(t testing.TB) []validityCase {
	t.Helper()
	data, err := os.ReadFile("testdata/validity.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var cases []validityCase
	for line := range bytes.Lines(data) {
		var c validityCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func mustParse(t testing.TB, text string, refs ...*Schema) *Schema {
	t.Helper()
	s, err := Parse(text, refs...)
	if err != nil {
		t.Fatalf("%s: %v", excerpt(text), err)
	}
	return s
}

func TestValidityAgreesWithJava(t *testing.T) {
	for _, c := range validityCases(t) {
		s, err := Parse(c.Schema)
		if (err == nil) != c.Valid {
			t.Errorf("%s (%s): valid is %v, but the error is %v", c.ID, c.Why, c.Valid, err)
		}
		for _, fault := range Errors(err) {
			if fault.Fix == "" || fault.Line == 0 {
				t.Errorf("%s: %q lacks a fix or a line", c.ID, fault)
			}
		}
		if err == nil && mustParse(t, s.Text()).Identity() != s.Identity() {
			t.Errorf("%s: the reprint %s is another schema", c.ID, s.Text())
		}
	}
}
