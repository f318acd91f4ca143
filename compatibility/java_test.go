//go:build engines

package compatibility

import (
	"encoding/hex"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/enginetest"
	"countersign/internal/finding"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first generated pair")
	pairCount = flag.Uint64("pairs", 10_000, "how many pairs to generate")
)

// exchange is a question to Avro Java, and in the same shape its answer: the
// schemas as it reprints them (empty if it refuses them), and the data as the reader gets it.
type exchange struct {
	Reader, Writer string
	Data           []string
	Compatible     bool
}

func askJava(t *testing.T, questions []exchange) []exchange {
	t.Helper()
	file := filepath.Join(t.TempDir(), "pairs.json")
	text, err := json.Marshal(questions)
	if err == nil {
		err = os.WriteFile(file, text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	output := enginetest.RunJava(t, enginetest.Classpath(t, "org.apache.avro:avro:1.12.1"), "testdata/Reference.java", file)
	var answers []exchange
	if err := json.Unmarshal([]byte(output), &answers); err != nil || len(answers) != len(questions) {
		t.Fatalf("%d answers to %d questions: %v", len(answers), len(questions), err)
	}
	return answers
}

func TestGeneratedPairsAgreeWithJava(t *testing.T) {
	first := *firstSeed
	questions := make([]exchange, *pairCount)
	for i := range questions {
		questions[i] = question(t, first+uint64(i))
	}
	tally := map[string]int{}
	for i, answer := range askJava(t, questions) {
		q := questions[i]
		if difference := compare(q, answer, tally); difference != "" {
			t.Errorf("seed %d: %s\nreader %s\nwriter %s", first+uint64(i), difference, q.Reader, q.Writer)
			if tally["differences"]++; tally["differences"] == 10 {
				break
			}
		}
	}
	if t.Log(tally); t.Failed() {
		return
	}
	for _, kind := range []string{"invalid schemas", "compatible pairs", "incompatible pairs", "records read"} {
		if tally[kind] < len(questions)/20 {
			t.Errorf("only %d %s", tally[kind], kind)
		}
	}
}

func question(t *testing.T, seed uint64) exchange {
	t.Helper()
	q := exchange{Data: []string{}}
	q.Reader, q.Writer = generatedPair(seed)
	if writer, err := avro.Parse(q.Writer); err == nil {
		for _, record := range randomRecords(writer, seed) {
			encoded, err := avro.Encode(writer, record)
			if err != nil {
				t.Fatal(err)
			}
			q.Data = append(q.Data, hex.EncodeToString(encoded))
		}
	}
	return q
}

func compare(q, java exchange, tally map[string]int) (difference string) {
	var schemas []*avro.Schema
	for _, texts := range [][2]string{{q.Reader, java.Reader}, {q.Writer, java.Writer}} {
		s, err := avro.Parse(texts[0])
		switch reprint := texts[1]; {
		case err != nil && reprint != "":
			return "Java accepts what we refuse: " + err.Error()
		case err != nil:
			tally["invalid schemas"]++
			continue
		case reprint == "":
			return "Java refuses " + texts[0]
		case s.Text() == reprint:
			tally["equal reprints"]++
		case !reprintLoses(s):
			return "Java prints " + reprint + "\nand we " + s.Text()
		}
		schemas = append(schemas, s)
	}
	if len(schemas) < 2 {
		return ""
	}
	reader, writer := schemas[0], schemas[1]
	findings := Check(document.Backward, reader, after(writer))
	switch compatible := !finding.HasErrors(findings); {
	case compatible && java.Compatible:
		tally["compatible pairs"]++
	case !compatible && !java.Compatible:
		tally["incompatible pairs"]++
	case java.Compatible && misleadsJava(reader, writer):
		tally["pairs that Java passes through its recursion bug"]++
	default:
		return "the verdicts differ; our findings: " + strings.Join(brief(findings), ", ")
	}
	if !java.Compatible || hasFlawedDefault(reader) || hasAliasChain(reader) {
		return ""
	}
	for i, written := range q.Data {
		ours, theirs := readHex(reader, writer, written), java.Data[i]
		failed := strings.HasPrefix(theirs, "!")
		switch {
		case ours == theirs:
			tally["records read"]++
		case strings.Contains(ours, hex.EncodeToString([]byte("\ufffd"))) && len(findings) > 0:
			tally["strings mangled"]++ // Java does that only once it is asked for the text.
		case failed && len(findings) > 0:
			tally["failures foreseen"]++
		default:
			return "the record " + written + " is " + ours + " to us and " + theirs + " to Java"
		}
	}
	return ""
}

// reprintLoses reports whether Java's reprint drops something that ours keeps:
// the dot of an alias outside any namespace, or a second definition of a name.
func reprintLoses(s *avro.Schema) bool {
	loses, defined := strings.Contains(s.Text(), `".`), map[string]bool{}
	s.Walk(func(each *avro.Schema) {
		loses = loses || each.Named() && defined[each.Name]
		defined[each.Name] = true
	})
	return loses
}

// hasFlawedDefault reports whether Java may fail on a default, as it does even in branches that it merely tries.
func hasFlawedDefault(reader *avro.Schema) (flawed bool) {
	reader.Walk(func(s *avro.Schema) {
		for _, f := range s.Fields {
			flawed = flawed || f.HasDefault && inspectDefault(f, new(int)).cause != ""
		}
	})
	return flawed
}

// hasAliasChain reports whether an alias leads to a name that is itself an alias. Java's
// reader applies aliases twice, and so follows such a chain one step further than we do.
func hasAliasChain(reader *avro.Schema) (chained bool) {
	var names, aliases []string
	reader.Walk(func(s *avro.Schema) {
		for _, alias := range s.Aliases {
			if alias = strings.TrimPrefix(alias, "."); alias != s.Name {
				names, aliases = append(names, s.Name), append(aliases, alias)
			}
		}
		for _, f := range s.Fields {
			for _, alias := range f.Aliases {
				other := s.Field(alias)
				chained = chained || other != nil && other != f && len(other.Aliases) > 0
			}
		}
	})
	return chained || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(aliases, name) })
}

func misleadsJava(reader, writer *avro.Schema) bool {
	j := judge{root: reader}
	j.types(reader, writer)
	return j.misled
}

func readHex(reader, writer *avro.Schema, written string) string {
	data, _ := hex.DecodeString(written)
	record, err := avro.Decode(writer, data)
	if err == nil {
		record, err = avro.Resolve(writer, reader, record)
	}
	if err == nil {
		data, err = avro.Encode(reader, record)
	}
	if err != nil {
		return "!" + err.Error()
	}
	return hex.EncodeToString(data)
}
