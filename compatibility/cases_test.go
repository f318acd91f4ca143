package compatibility

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
)

// referenceCase is a pair of schemas that Avro Java 1.12.1 has judged.
type referenceCase struct {
	ID, Family, Hazard string
	Reader, Writer     json.RawMessage
	Compatible         bool
	Kinds              []string
}

func referenceCases(t testing.TB, file string) []referenceCase {
	t.Helper()
	data, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	var cases []referenceCase
	for decoder := json.NewDecoder(bytes.NewReader(data)); decoder.More(); {
		var c referenceCase
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func parse(t testing.TB, text string, refs ...*avro.Schema) *avro.Schema {
	t.Helper()
	s, err := avro.Parse(text, refs...)
	if err != nil {
		t.Fatalf("%s: %v", shorten(text), err)
	}
	return s
}

func (c referenceCase) schemas(t testing.TB) (reader, writer *avro.Schema) {
	t.Helper()
	return parse(t, string(c.Reader)), parse(t, string(c.Writer))
}

func after(earlier *avro.Schema) []Version { return []Version{{"version 1", earlier}} }

// Java passes this pair only because it keeps a result that it built on a wrong assumption.
const recursionBug = "edge:recursion-assumption-reused"

func TestVerdictsAgreeWithJava(t *testing.T) {
	for _, c := range referenceCases(t, "pairs.jsonl") {
		reader, writer := c.schemas(t)
		want := c.Compatible && c.Family != recursionBug
		for way, got := range map[string]bool{
			"Compatible":  Compatible(reader, writer),
			"BACKWARD":    !finding.HasErrors(Check(document.Backward, reader, after(writer))),
			"FORWARD":     !finding.HasErrors(Check(document.Forward, writer, after(reader))),
			"CheckReader": !finding.HasErrors(CheckReader("subscription/s", reader, writer)),
		} {
			if got != want {
				t.Errorf("%s (%s): %s says %v", c.ID, c.Family, way, got)
			}
		}
	}
}

func TestEveryKindThatJavaReportsIsReported(t *testing.T) {
	// Java reports whatever fails inside a union as a missing branch, and an enum field without a default as a mismatch.
	rules := map[string][]finding.Rule{
		"READER_FIELD_MISSING_DEFAULT_VALUE": {missingDefault}, "TYPE_MISMATCH": {typeMismatch, missingDefault},
		"NAME_MISMATCH": {nameMismatch}, "FIXED_SIZE_MISMATCH": {fixedSizeMismatch},
		"MISSING_ENUM_SYMBOLS": {missingEnumSymbols}, "CHECKER_THROWS": {ambiguousAlias},
	}
	for _, c := range referenceCases(t, "pairs.jsonl") {
		reader, writer := c.schemas(t)
		findings := Check(document.Backward, reader, after(writer))
		for _, kind := range c.Kinds {
			raised := func(rule finding.Rule) bool { return under(rule.ID, findings) != nil }
			if wanted, ok := rules[kind]; ok && !slices.ContainsFunc(wanted, raised) {
				t.Errorf("%s (%s): nothing stands for %s in %v", c.ID, c.Family, kind, brief(findings))
			}
		}
	}
}

func under(rule string, findings []finding.Finding) *finding.Finding {
	if i := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Rule == rule }); i >= 0 {
		return &findings[i]
	}
	return nil
}

func brief(findings []finding.Finding) []string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, f.Rule+" "+f.Path+" @"+f.Against)
	}
	return lines
}

func TestCorrectedSchemasPass(t *testing.T) {
	refused, corrected := 0, 0
	for _, c := range referenceCases(t, "pairs.jsonl") {
		proposed, earlier := c.schemas(t)
		for _, level := range []document.Level{document.Backward, document.Forward, document.Full} {
			findings := Check(level, proposed, after(earlier))
			for _, f := range findings {
				if f.FixedSchema == nil {
					continue
				}
				if again := Check(level, parse(t, string(f.FixedSchema)), after(earlier)); finding.HasErrors(again) {
					t.Errorf("%s at %s: the correction %s has %v", c.ID, level, f.FixedSchema, brief(again))
				}
			}
			if errors := finding.Of(finding.Error, findings); len(errors) > 0 {
				if refused++; errors[0].FixedSchema != nil {
					corrected++
				} else {
					t.Logf("%s (%s) at %s has no correction: %v", c.ID, c.Family, level, brief(errors))
				}
			}
		}
	}
	t.Logf("%d of %d refusals carry a correction", corrected, refused)
	if corrected < refused*95/100 {
		t.Error("that is fewer than 95%")
	}
}

func TestErrorsHaveWitnessesThatFail(t *testing.T) {
	errors, witnessed := 0, 0
	for _, c := range referenceCases(t, "pairs.jsonl") {
		reader, writer := c.schemas(t)
		for _, f := range finding.Of(finding.Error, Check(document.Backward, reader, after(writer))) {
			if errors++; f.Witness == nil {
				t.Logf("%s (%s): %s at %q has no witness", c.ID, c.Family, f.Rule, f.Path)
				continue
			}
			witnessed++
			if _, err := avro.Resolve(writer, reader, decodeWitness(t, writer, f.Witness)); err == nil || f.Witness.Error == "" {
				t.Errorf("%s: the witness %+v can be read", c.ID, f.Witness)
			}
		}
	}
	t.Logf("%d of %d errors have a witness", witnessed, errors)
	if witnessed < errors*95/100 {
		t.Error("that is fewer than 95%")
	}
}

func decodeWitness(t *testing.T, writer *avro.Schema, w *finding.Witness) any {
	t.Helper()
	encoded, err := hex.DecodeString(w.Encoded)
	if err != nil {
		t.Fatal(err)
	}
	record, err := avro.Decode(writer, encoded)
	if err != nil {
		t.Fatal(err)
	}
	if shown, err := avro.ToJSON(writer, record); err != nil || !bytes.Equal(shown, w.Written) {
		t.Errorf("the witness shows %s but encodes %s (%v)", w.Written, shown, err)
	}
	return record
}

// burials put a schema deep inside another, and give the path to it.
var burials = []struct{ before, after, path string }{
	{"", "", ""},
	{`{"type":"record","name":"Outer","fields":[{"name":"n","type":"int"},{"name":"rows","type":["null",{"type":"array","items":{"type":"map","values":`, `}}]}]}`, "rows[]{}"},
	{`{"type":"record","name":"Tree","fields":[{"name":"next","type":["null","Tree"]},{"name":"leaf","type":["int",{"type":"record","name":"Leaf","fields":[{"name":"v","type":`, `}]}]}]}`, "leaf.v"},
}

func TestEveryHazardIsFoundAtAnyDepth(t *testing.T) {
	for _, c := range referenceCases(t, "hazards.jsonl") {
		for _, b := range burials {
			reader, writer := parse(t, b.before+string(c.Reader)+b.after), parse(t, b.before+string(c.Writer)+b.after)
			for _, level := range []document.Level{document.Backward, document.None} {
				findings := Check(level, reader, after(writer))
				if len(findings) != 1 || findings[0].Rule != c.Hazard || !strings.HasPrefix(findings[0].Path, b.path) {
					t.Fatalf("%s under %q at %s: got %v, want %s", c.ID, b.path, level, brief(findings), c.Hazard)
				}
				w := findings[0].Witness
				if w == nil || w.Error == "" && bytes.Equal(w.Written, w.Read) {
					t.Fatalf("%s under %q: the witness %+v shows nothing", c.ID, b.path, w)
				}
				if b.path == "" && level == document.Backward {
					t.Logf("%s\n%s\n%s -> %s %s\n%s", findings[0].Message, findings[0].Fix, w.Written, w.Read, w.Error, findings[0].FixedSchema)
				}
			}
			if findings := Check(document.Forward, writer, after(reader)); len(findings) != 1 || findings[0].Severity != finding.Hazard {
				t.Errorf("%s under %q at FORWARD: got %v", c.ID, b.path, brief(findings))
			}
		}
	}
}
