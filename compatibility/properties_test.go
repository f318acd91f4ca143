package compatibility

import (
	"math/rand/v2"
	"testing"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
)

// randomRecords makes values of a schema that between them take many of its branches.
func randomRecords(s *avro.Schema, seed uint64) []any {
	random := rand.New(rand.NewPCG(seed, 2))
	var records []any
	for range 6 {
		var trail []step
		at := s
		for range 12 {
			next := step{from: at}
			switch {
			case len(at.Fields) > 0:
				next.index = random.IntN(len(at.Fields))
				at = at.Fields[next.index].Type
			case len(at.Branches) > 0:
				next.index = random.IntN(len(at.Branches))
				at = at.Branches[next.index]
			case at.Element != nil:
				at = at.Element
			default:
				continue
			}
			trail = append(trail, next)
		}
		var e evidence
		if len(at.Symbols) > 0 {
			e.value = `"` + at.Symbols[random.IntN(len(at.Symbols))] + `"`
		}
		if record, ok := new(sampler).along(s, trail, e); ok {
			records = append(records, record)
		}
	}
	return records
}

// checkPromises holds a pair of texts, which need not be valid, to what the package promises of any pair.
func checkPromises(t *testing.T, readerText, writerText string, seed uint64) {
	t.Helper()
	reader, readerErr := avro.Parse(readerText)
	writer, writerErr := avro.Parse(writerText)
	if readerErr != nil || writerErr != nil {
		return
	}
	fail := func(format string, args ...any) {
		t.Helper()
		t.Fatalf(format+"\nreader %s\nwriter %s", append(args, readerText, writerText)...)
	}
	findings := Check(document.Backward, reader, after(writer))
	if finding.HasErrors(findings) == Compatible(reader, writer) {
		fail("Compatible disagrees with the findings %v", brief(findings))
	}
	if len(findings) == 0 {
		for _, record := range randomRecords(writer, seed) {
			if _, err := avro.Resolve(writer, reader, record); err != nil {
				fail("there is no finding, but %v cannot be read: %v", record, err)
			}
		}
	}
	for _, f := range Check(document.Full, reader, after(writer)) {
		if f.Message == "" || f.Fix == "" {
			fail("%+v lacks a message or a fix", f)
		}
		if f.FixedSchema != nil && finding.HasErrors(Check(document.Full, parse(t, string(f.FixedSchema)), after(writer))) {
			fail("the correction %s does not pass", f.FixedSchema)
		}
	}
	if changes := Diff(writer, reader); (len(changes) == 0) != (reader.Identity() == writer.Identity()) {
		fail("the identities disagree with the diff %v", changes)
	}
}

func TestPromisesHoldForGeneratedPairs(t *testing.T) {
	for seed := range uint64(1500) {
		reader, writer := generatedPair(seed)
		checkPromises(t, reader, writer, seed)
	}
}

func FuzzCheck(f *testing.F) {
	for _, c := range append(referenceCases(f, "hazards.jsonl"), referenceCases(f, "pairs.jsonl")[:84]...) {
		f.Add(string(c.Reader), string(c.Writer))
	}
	f.Fuzz(func(t *testing.T, reader, writer string) { checkPromises(t, reader, writer, 0) })
}
