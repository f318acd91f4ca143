package statetables_test

import (
	"encoding/json"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"countersign/internal/ontologytest"
	"countersign/ontology"
)

// record is a row of a Paimon table. A column that is missing is null.
type record map[string]ontology.Value

// paimon merges the records of one key as Paimon does, knowing only the table's options.
type paimon map[string]string

func (options paimon) merge(records ...record) record {
	if len(records) == 1 || options["merge-engine"] == "first-row" {
		return records[0]
	}
	merged := record{}
	for _, next := range records {
		if options["merge-engine"] != "deduplicate" {
			merged = options.update(merged, next)
		} else if compareBy(options["sequence.field"], next, merged) >= 0 {
			merged = next
		}
	}
	return merged
}

func compareBy(columns string, a, b record) int {
	for name := range strings.SplitSeq(columns, ",") {
		if order := ontology.Compare(a[name], b[name]); order != 0 {
			return order
		}
	}
	return 0
}

// groupOf gives the sequence columns that govern a column, which may be one of them.
func (options paimon) groupOf(column string) string {
	for name, members := range options {
		if sequence, isGroup := strings.CutSuffix(strings.TrimPrefix(name, "fields."), ".sequence-group"); isGroup {
			if slices.Contains(strings.Split(sequence+","+members, ","), column) {
				return sequence
			}
		}
	}
	return ""
}

func (options paimon) update(held, next record) record {
	updated := record{}
	for _, r := range []record{held, next} {
		for column := range r {
			value, group := held[column], options.groupOf(column)
			function := options["fields."+column+".aggregate-function"]
			switch {
			case group != "" && compareBy(group, next, nil) == 0:
			case function != "":
				value = aggregate(function, value, next[column])
			case group == "" && next[column] != nil, group != "" && compareBy(group, next, held) >= 0:
				value = next[column]
			}
			updated[column] = value
		}
	}
	return updated
}

func aggregate(function string, a, b ontology.Value) ontology.Value {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	case function == "min":
		return slices.MinFunc([]ontology.Value{a, b}, ontology.Compare)
	case function == "max":
		return slices.MaxFunc([]ontology.Value{a, b}, ontology.Compare)
	}
	if whole, isLong := a.(int64); isLong {
		return whole + b.(int64)
	}
	return new(big.Rat).Add(a.(*big.Rat), b.(*big.Rat))
}

// compact merges random neighbours until one record is left, as commits and compactions might.
func (options paimon) compact(random *rand.Rand, records []record) record {
	records = slices.Clone(records)
	for len(records) > 1 {
		from := random.IntN(len(records) - 1)
		to := from + 2 + random.IntN(len(records)-from-1)
		records = slices.Replace(records, from, to, options.merge(records[from:to]...))
	}
	return records[0]
}

type recordedRow map[string]json.RawMessage

// recordedMerge is what Paimon 2.0.0 itself made of some rows.
type recordedMerge struct {
	Name           string
	Columns        []struct{ Name, Type string }
	Options        paimon
	Rows           []recordedRow
	Result         recordedRow
	CounterExample *struct {
		Commits [][]int
		Result  recordedRow
	} `json:"counter_example"`
}

func (c recordedMerge) record(t *testing.T, row recordedRow) record {
	types := map[string]string{"BIG": "long", "INT": "int", "STR": "string", "BOO": "boolean", "TIM": "timestamp", "DEC": "decimal(38,9)"}
	parsed := record{}
	for _, column := range c.Columns {
		if raw := row[column.Name]; raw != nil {
			columnType, _ := ontology.ParseType(types[column.Type[:3]])
			var ok bool
			if parsed[column.Name], ok = columnType.Parse(raw); !ok {
				t.Fatalf("%s: %s is not a %s", c.Name, raw, column.Type)
			}
		}
	}
	return parsed
}

func (c recordedMerge) check(t *testing.T, commits [][]int, result recordedRow) {
	var committed []record
	for _, commit := range commits {
		var rows []record
		for _, i := range commit {
			rows = append(rows, c.record(t, c.Rows[i]))
		}
		committed = append(committed, c.Options.merge(rows...))
	}
	got, want := c.Options.merge(committed...), c.record(t, result)
	for _, column := range c.Columns {
		if compareBy(column.Name, got, want) != 0 {
			t.Errorf("%s, in commits %v: %s is %v, but Paimon gave %v", c.Name, commits, column.Name, got[column.Name], want[column.Name])
		}
	}
}

func TestModelMergesAsPaimonDid(t *testing.T) {
	for line := range strings.Lines(ontologytest.File(t, "testdata/paimon-merges.jsonl")) {
		var c recordedMerge
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		var asListed []int
		for i := range c.Rows {
			asListed = append(asListed, i)
		}
		c.check(t, [][]int{asListed}, c.Result)
		if c.CounterExample != nil {
			c.check(t, c.CounterExample.Commits, c.CounterExample.Result)
		}
	}
}
