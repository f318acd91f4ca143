package statetables_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"countersign/internal/ontologytest"
	"countersign/ontology"
	"countersign/statetables"
)

var allEngines = []ontology.Engine{ontology.Deduplicate, ontology.FirstRow, ontology.Aggregation, ontology.PartialUpdate}

// The rows come from the generator's own description of the feeds and are merged by the
// layout's options alone, so this side shares no merging code with Simulate. The SQL that
// builds such rows is held to the same worlds on real Flink.
func TestDerivedTablesMergeToTheOntologysRules(t *testing.T) {
	derived := map[ontology.Engine]int{}
	var deleted, revived int
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWorld(random, allEngines[min(seed%6, 3)], 1+random.IntN(5))
		table := map[string]any{}
		if w.chance(5) {
			table["engine"] = ontology.PartialUpdate
		}
		catalog := ontologytest.Read(t, w.documents(table)...)
		obj := catalog.Bind(t, "thing")
		layout, _, _ := statetables.Evolve(nil, obj)
		derived[layout.Engine]++

		samples := w.samples(8)
		want := slices.Sorted(slices.Values(catalog.Rows(t, obj, samples)))
		gone, back := deletedRows(t, catalog, obj, samples)
		deleted, revived = deleted+gone, revived+back
		for range 2 {
			mixed := shuffledAndRepeated(random, samples)
			if got := w.table(layout, obj, mixed); !slices.Equal(got, want) {
				t.Fatalf("seed %d, %s: the table has\n%s\nbut the rules give\n%s", seed, layout.Engine, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			if got := slices.Sorted(slices.Values(catalog.Rows(t, obj, mixed))); !slices.Equal(got, want) {
				t.Fatalf("seed %d: the simulation depends on the order of arrival", seed)
			}
		}
	}
	if deleted < 20 || revived < 20 {
		t.Errorf("only %d rows were deleted, and %d came back", deleted, revived)
	}
	for _, engine := range allEngines {
		if derived[engine] < 20 {
			t.Errorf("only %d tables had the engine %s", derived[engine], engine)
		}
	}
}

// deletedRows counts the rows that end up deleted, and those that were so on the way.
func deletedRows(t *testing.T, catalog *ontologytest.Catalog, obj *ontology.Object, samples []ontology.Sample) (gone, back int) {
	result, err := ontology.Simulate(obj, catalog, samples)
	if err != nil {
		t.Fatal(err)
	}
	isDeleted := map[string]bool{}
	for _, step := range result.Steps {
		for _, state := range step.Rows {
			key := fmt.Sprint(state.Row.Values[:len(obj.Key)])
			if _, was := isDeleted[key]; was || state.Deleted {
				isDeleted[key] = state.Deleted
			}
		}
	}
	for _, still := range isDeleted {
		if still {
			gone++
		} else {
			back++
		}
	}
	return gone, back
}

// deletedFlag is the hidden column that the view tests.
const deletedFlag = "row__deleted"

// table does what the job and Paimon do, and gives the visible rows.
func (w *world) table(layout *statetables.Layout, obj *ontology.Object, samples []ontology.Sample) []string {
	byKey := map[string][]record{}
	seen := map[int]bool{}
	for _, sample := range samples {
		e := w.events[slices.IndexFunc(w.events, func(e *worldEvent) bool { return e.name == sample.Event })]
		if seen[sample.Line] && w.feedsASum(e) {
			continue
		}
		seen[sample.Line] = true
		for _, r := range w.records(e, layout, obj, sample) {
			var key []ontology.Value
			for _, name := range layout.PrimaryKey {
				key = append(key, r[name])
			}
			if name := fmt.Sprintf("%#v", fmt.Sprintln(key)); !slices.Contains(key, nil) {
				byKey[name] = append(byKey[name], r)
			}
		}
	}
	var rows []string
	for _, records := range byKey {
		merged := paimon(layout.Options).compact(rand.New(rand.NewPCG(uint64(len(samples)), uint64(len(records)))), records)
		if merged[deletedFlag] == true {
			continue
		}
		row := ontology.Row{Fields: obj.Fields}
		for _, f := range obj.Fields {
			row.Values = append(row.Values, merged[f.Name])
		}
		rows = append(rows, row.String())
	}
	slices.Sort(rows)
	return rows
}

func (w *world) feedsASum(e *worldEvent) bool {
	return slices.ContainsFunc(w.fields, func(f worldField) bool {
		return f.rule == "sum" && slices.ContainsFunc(e.feeds, func(feed worldFeed) bool {
			_, set := feed.set[f.name]
			return set
		})
	})
}

// at follows a dotted path through JSON.
func at(data json.RawMessage, path string) json.RawMessage {
	for name := range strings.SplitSeq(path, ".") {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(data, &members) // null and nothing both have no members
		data = members[name]
	}
	return data
}

func parse(t ontology.Type, raw json.RawMessage) ontology.Value {
	var instant time.Time
	if t.Kind == ontology.Timestamp && raw != nil && json.Unmarshal(raw, &instant) == nil {
		return instant.UnixMicro()
	}
	value, _ := t.Parse(raw)
	return value
}

func (w *world) records(e *worldEvent, layout *statetables.Layout, obj *ontology.Object, sample ontology.Sample) []record {
	micros := parse(ontology.Type{Kind: ontology.Timestamp}, at(sample.Data, "at")).(int64)
	id := parse(ontology.Type{Kind: ontology.Kind(e.id.field)}, at(sample.Data, "meta.id"))
	if n, isNumber := id.(int64); isNumber && n < 0 {
		id = fmt.Sprintf("-%019d", n-math.MinInt64)
	} else if isNumber {
		id = fmt.Sprintf("%019d", n)
	}
	var records []record
	for _, feed := range e.feeds {
		elements := []json.RawMessage{nil}
		if feed.each {
			elements = nil
			_ = json.Unmarshal(at(sample.Data, "list"), &elements) // it may be null
		}
		for position, element := range elements {
			read := func(path string) json.RawMessage {
				if inner, inside := strings.CutPrefix(path, inElement); inside {
					return at(element, inner)
				}
				return at(sample.Data, path)
			}
			if feed.when == "" || slices.Contains([]string{`"red"`, `"green"`}, string(read(feed.when))) {
				records = append(records, feed.record(layout, obj, w.deleting(e, feed), read, map[statetables.Role]ontology.Value{
					statetables.RoleTime: micros, statetables.RoleNegatedTime: -micros, statetables.RoleID: id,
					statetables.RoleSource: fmt.Sprintf("%s %s %010d", e.name, feed.name, position),
				}))
			}
		}
	}
	return records
}

// deleting is what a feed writes for the sake of deletes: whether the row is there and, if not, a null into each latest field.
func (w *world) deleting(e *worldEvent, feed worldFeed) record {
	r := record{}
	if w.deletes && e.module == "m" {
		r[deletedFlag] = feed.deletes
	}
	for _, f := range w.fields {
		if feed.deletes && f.rule == "latest" {
			r[f.name] = nil
		}
	}
	return r
}

func (feed worldFeed) record(layout *statetables.Layout, obj *ontology.Object, r record, read func(string) json.RawMessage, age map[statetables.Role]ontology.Value) record {
	for name, source := range feed.set {
		raw := read(source.path)
		if source.path == "" {
			raw = []byte(asJSON(source.constant))
		}
		r[name] = parse(obj.Field(name).Type, raw)
		if number, isLong := r[name].(int64); source.negate && isLong {
			r[name] = -number
		} else if source.negate && r[name] != nil {
			r[name] = new(big.Rat).Neg(r[name].(*big.Rat))
		}
	}
	for _, c := range layout.Columns {
		value, set := r[c.Of]
		if c.Hidden() && c.Name != deletedFlag && (c.Of == "" || value != nil || set && (feed.deletes || obj.Field(c.Of).TakesNull())) {
			r[c.Name] = age[c.Role]
		}
	}
	return r
}

func TestMadeUpEventsFitAnyOntology(t *testing.T) {
	for seed := range uint64(60) {
		w := newWorld(rand.New(rand.NewPCG(seed, 1)), ontology.PartialUpdate, 6)
		catalog := ontologytest.Read(t, w.documents(nil)...)
		obj := catalog.Bind(t, "thing")
		examples := ontology.Examples(obj)
		if len(examples) < len(obj.Inputs) || len(catalog.Rows(t, obj, examples)) == 0 {
			t.Errorf("seed %d: %d examples of %d events, or no row", seed, len(examples), len(obj.Inputs))
		}
	}
}
