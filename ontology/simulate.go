package ontology

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math/big"
	"slices"
	"strings"

	"countersign/internal/avro"
)

// Simulate applies the object's rules to the samples in the order given. An
// event that the catalog has but that does not feed the object is ignored. The
// error for a sample names its line.
func Simulate(obj *Object, catalog Catalog, samples []Sample) (*Result, error) {
	simulation, err := NewSimulation(obj, catalog)
	if err != nil {
		return nil, err
	}
	result := &Result{Steps: []Effect{}}
	for _, sample := range samples {
		effect, err := simulation.Apply(sample)
		if err != nil {
			return nil, err
		}
		result.Steps = append(result.Steps, effect)
	}
	result.Rows = simulation.Rows()
	return result, nil
}

// Simulation takes events one by one, for a caller who need not keep every step.
type Simulation struct {
	object  *Object
	catalog Catalog
	rows    map[string]*state
	seen    map[eventKey]firstCopy
}

type eventKey struct{ event, id string }

type firstCopy struct {
	line    int
	content uint32
}

// state is a row, with a cell for each field of the object.
type state struct {
	key   []Value
	cells []cell
}

type cell struct {
	value Value
	age   age
	// setBy is nil until an event sets the field.
	setBy *Occurrence
}

// contribution is what one feed, at one position of its array, says about one row.
type contribution struct {
	age    age
	values map[string]Value
}

// NewSimulation starts with no rows.
func NewSimulation(obj *Object, catalog Catalog) (*Simulation, error) {
	if len(obj.Key) == 0 {
		return nil, fmt.Errorf("object %s has no key, so its events form no rows: give it a `key`", obj.Name)
	}
	return &Simulation{object: obj, catalog: catalog, rows: map[string]*state{}, seen: map[eventKey]firstCopy{}}, nil
}

// Apply merges one event. After an error the simulation is of no further use.
func (s *Simulation) Apply(sample Sample) (Effect, error) {
	effect := Effect{Occurrence: Occurrence{Line: sample.Line, Event: sample.Event}, Rows: []RowState{}}
	in := s.object.Input(sample.Event)
	if in == nil {
		effect.Outcome, effect.Note = Ignored, fmt.Sprintf("Event %s does not feed %s.", sample.Event, s.object.Name)
		return effect, s.checkKnown(sample)
	}
	event, err := avro.FromJSON(in.Schema, sample.Data)
	if err != nil {
		return effect, atLine(sample.Line, fmt.Errorf("the data does not fit event %s: %w", sample.Event, err))
	}
	id := in.ID.value(event, nil)
	effect.ID = in.ID.Type.Text(id)
	encoded, err := avro.Encode(in.Schema, event)
	if err != nil {
		return effect, atLine(sample.Line, err)
	}
	key, content := eventKey{sample.Event, effect.ID}, crc32.ChecksumIEEE(encoded)
	if first, repeated := s.seen[key]; repeated {
		effect.Outcome, effect.Note = Repeated, fmt.Sprintf("It repeats line %d.", first.line)
		if first.content != content {
			effect.Note = fmt.Sprintf("It has the id of line %d but other content, and is dropped. A table may keep either: give each event its own id.", first.line)
		}
		return effect, nil
	}
	s.seen[key] = firstCopy{line: sample.Line, content: content}
	if err := s.mergeAll(&effect, in, event); err != nil {
		return effect, atLine(sample.Line, err)
	}
	return effect, nil
}

func (s *Simulation) checkKnown(sample Sample) error {
	if event, _ := s.catalog.Event(sample.Event); event != nil {
		return nil
	}
	var names []string
	for _, in := range s.object.Inputs {
		names = append(names, in.Event.Name)
	}
	return atLine(sample.Line, fmt.Errorf("there is no event %q.%s", sample.Event, choices(sample.Event, names)))
}

// An array multiplies what a short event sets, so these bound the memory that one can take.
const (
	maxCells    = 500_000
	maxKeyBytes = 16 << 20
)

var errFanOut = fmt.Errorf("its arrays would set more than %d values or %d MiB of keys, the limits for one event: split it", maxCells, maxKeyBytes>>20)

// fanOut is the most contributions that an event can make.
func (in *Input) fanOut(event any) (count int) {
	for _, feed := range in.Feeds {
		count += len(feed.elements(event))
	}
	return count
}

// elements has a single nil for a feed without `each`.
func (f *Feed) elements(event any) []any {
	if f.Each == nil {
		return []any{nil}
	}
	elements, _ := f.Each.read(event, nil).([]any)
	return elements
}

func (o *Object) keyBytes(contributions []contribution) (size int) {
	for _, c := range contributions {
		for _, f := range o.Key {
			text, _ := c.values[f.Name].(string)
			size += len(text)
		}
	}
	return size
}

func (o *Object) contributions(in *Input, event any) []contribution {
	var all []contribution
	eventAge := age{time: in.Time.value(event, nil).(int64), id: sortableID(in.ID.value(event, nil)), event: in.Event.Name}
	for _, feed := range in.Feeds {
		for position, element := range feed.elements(event) {
			if feed.When != nil && !feed.When.holds(event, element) {
				continue
			}
			c := contribution{age: eventAge, values: map[string]Value{}}
			c.age.feed, c.age.position = feed.Name, position
			for name, source := range feed.Set {
				c.values[name] = source.value(o.Field(name).Type, event, element)
			}
			all = append(all, c)
		}
	}
	return all
}

func (c *Condition) holds(event, element any) bool {
	actual := c.Path.value(event, element)
	return slices.ContainsFunc(c.Values, func(wanted Value) bool { return Compare(wanted, actual) == 0 })
}

func (s Source) value(t Type, event, element any) Value {
	if s.Path == nil {
		return s.Constant
	}
	value := t.widen(s.Path.value(event, element))
	if s.Negate {
		return t.negate(value)
	}
	return value
}

func (s *Simulation) mergeAll(effect *Effect, in *Input, event any) error {
	if in.fanOut(event)*len(s.object.Fields) > maxCells {
		return errFanOut
	}
	contributions := s.object.contributions(in, event)
	if s.object.keyBytes(contributions) > maxKeyBytes {
		return errFanOut
	}
	effect.Outcome, effect.Note = Ignored, "No feed applies to it."
	var reached []*state
	before := map[*state]Row{}
	var diverted int
	for _, c := range contributions {
		row, isNew := s.rowOf(c)
		if row == nil {
			diverted++
			continue
		}
		if _, again := before[row]; !again {
			reached, before[row] = append(reached, row), s.row(row)
		}
		if s.object.Engine == FirstRow && !isNew {
			continue
		}
		if err := s.merge(row, c, effect.Occurrence); err != nil {
			return err
		}
	}
	if diverted > 0 {
		effect.Outcome, effect.Note = Diverted, fmt.Sprintf("A part of the key is null in %d of its %d rows.", diverted, len(contributions))
	} else if len(reached) > 0 {
		effect.Note = ""
	}
	for _, row := range reached {
		effect.Outcome = Merged
		effect.Rows = append(effect.Rows, s.describe(row, before[row]))
	}
	return nil
}

// rowOf finds or starts the row that a contribution belongs to. It is nil if a part of the key is null.
func (s *Simulation) rowOf(c contribution) (row *state, isNew bool) {
	var key []Value
	var name strings.Builder
	for _, f := range s.object.Key {
		part := c.values[f.Name]
		if part == nil {
			return nil, false
		}
		key = append(key, part)
		fmt.Fprintf(&name, "%q", f.Type.Text(part))
	}
	if row := s.rows[name.String()]; row != nil {
		return row, false
	}
	row = &state{key: key, cells: make([]cell, len(s.object.Fields))}
	s.rows[name.String()] = row
	return row, true
}

func (s *Simulation) merge(row *state, c contribution, by Occurrence) error {
	for i, f := range s.object.Fields {
		value, set := c.values[f.Name]
		if !set || value == nil && !f.TakesNull() {
			continue
		}
		if err := row.cells[i].merge(f, cell{value: value, age: c.age, setBy: &by}); err != nil {
			return err
		}
	}
	return nil
}

// merge applies the field's rule.
func (held *cell) merge(f *Field, next cell) error {
	traits := f.Rule.Traits()
	switch {
	case held.setBy == nil, traits.ByAge() && next.age.beats(held.age, f.Rule):
		*held = next
	case traits.Merge != nil:
		merged, changed, err := traits.Merge(held.value, next.value)
		if total, isDecimal := merged.(*big.Rat); err != nil || isDecimal && !fitsDecimal(total, MaxPrecision, f.Type.Scale) {
			return fmt.Errorf("the sum %s overflows, and no table could hold it: make it a decimal with fewer digits after the point", f.Name)
		}
		if changed {
			held.value, held.setBy = merged, next.setBy
		}
	}
	return nil
}

func (s *Simulation) row(from *state) Row {
	row := Row{Fields: s.object.Fields, Values: make([]Value, len(from.cells))}
	for i, c := range from.cells {
		row.Values[i] = c.value
	}
	return row
}

func (s *Simulation) describe(row *state, before Row) RowState {
	described := RowState{Row: s.row(row), Changed: []string{}, SetBy: map[string]Occurrence{}}
	for i, f := range s.object.Fields {
		if f.IsKey() || row.cells[i].setBy == nil {
			continue
		}
		described.SetBy[f.Name] = *row.cells[i].setBy
		if Compare(before.Values[i], row.cells[i].value) != 0 {
			described.Changed = append(described.Changed, f.Name)
		}
	}
	return described
}

// Rows gives the rows as they are now, sorted by key.
func (s *Simulation) Rows() []Row {
	states := slices.SortedFunc(maps.Values(s.rows), func(a, b *state) int {
		return slices.CompareFunc(a.key, b.key, Compare)
	})
	rows := make([]Row, len(states))
	for i, state := range states {
		rows[i] = s.row(state)
	}
	return rows
}
