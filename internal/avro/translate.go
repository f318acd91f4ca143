package avro

import (
	"fmt"
	"slices"
)

const (
	// maxTranslationSteps bounds the work of pairing the parts of two schemas.
	maxTranslationSteps = 5_000_000
	// maxTranslatedBytes bounds what defaults can make of a short datum.
	maxTranslatedBytes = 32 << 20
)

// Translation rewrites the binary data of one schema as data of another, wherever Avro's
// resolution does that without changing or losing a value. Unlike Avro, it lets a type have
// another name, and it refuses a value in a field that the reader lacks.
//
// It refuses datum by datum, so a type that merely allows what the reader does not, such as
// null, does no harm. It is not safe for concurrent use.
type Translation struct {
	// Same says that the two schemas have the same names and the same bytes, so the data need no translating.
	Same bool
	// Obstacles counts the places at which some value other than null would be refused.
	Obstacles int
	// Assumptions lists the places at which only the reader says what a value means.
	Assumptions []Assumption

	top     translator
	records map[[2]*Schema]*translator
	steps   int
	cursor  Cursor
	encoder
	scratch []byte
}

// Assumption is a place where a value is given the reader's meaning, although its writer stated none or another.
type Assumption struct{ Path, Written, Read string }

// translator reads one value from the cursor and appends it to the output. A fault sticks to the cursor.
type translator func()

// NewTranslation pairs the parts of two schemas.
func NewTranslation(writer, reader *Schema) *Translation {
	t := &Translation{Same: true, records: map[[2]*Schema]*translator{}}
	t.top = t.types("", writer, reader)
	return t
}

// Translate takes a datum that has been checked against the writer, as those of a Container
// have. The result is valid until the next call, and the error is an *Error that names the field.
func (t *Translation) Translate(datum []byte) ([]byte, error) {
	if t.Same {
		return datum, nil
	}
	t.cursor.Reset(datum)
	t.out = t.out[:0]
	t.top()
	return t.out, t.cursor.Err()
}

func (t *Translation) refuse(format string, args ...any) translator {
	t.Same = false
	t.Obstacles++
	return func() { t.cursor.fail(errorf(format, args...)) }
}

// spend reports whether pairing may go on.
func (t *Translation) spend(steps int) bool {
	t.steps += steps
	return t.steps <= maxTranslationSteps
}

func (t *Translation) types(path string, writer, reader *Schema) translator {
	written, read := writer.Alternatives(), reader.Alternatives()
	if !t.spend(1 + len(written)*(len(written)+len(read))/4) {
		return t.refuse("the two schemas are too large to compare")
	}
	t.Same = t.Same && writer.Kind == reader.Kind && len(writer.Branches) == len(reader.Branches)
	branches := make([]translator, len(written))
	for i, branch := range written {
		chosen := counterpart(branch, written, read)
		t.Same = t.Same && chosen == i
		branches[i] = t.branch(path, branch, reader, chosen)
	}
	if writer.Kind != Union {
		return branches[0]
	}
	return func() {
		if i := t.cursor.ReadIndex(len(branches)); t.cursor.err == nil {
			branches[i]()
		}
	}
}

// counterpart finds, among the reader's alternatives, the one for one of the writer's, or -1.
func counterpart(branch *Schema, written, read []*Schema) int {
	sameKind := func(s *Schema) bool { return s.Kind == branch.Kind }
	if i := slices.IndexFunc(read, func(s *Schema) bool { return sameKind(s) && s.Name == branch.Name }); i >= 0 {
		return i
	}
	if !branch.Named() {
		return slices.IndexFunc(read, func(s *Schema) bool { return promotesExactly(branch.Kind, s.Kind) })
	}
	if i := onlyOne(read, func(s *Schema) bool {
		return sameKind(s) && (slices.Contains(s.Aliases, branch.Name) || s.ShortName() == branch.ShortName())
	}); i >= 0 {
		return i
	}
	// Any other name will do where each side has only one type of the kind.
	if onlyOne(written, sameKind) < 0 {
		return -1
	}
	return onlyOne(read, sameKind)
}

// promotesExactly is Promotes without the promotions that round numbers or destroy bytes.
func promotesExactly(from, to Kind) bool {
	return Promotes(from, to) && to != Float && from != Long && from != Bytes
}

func (t *Translation) branch(path string, writer, reader *Schema, chosen int) translator {
	switch {
	case chosen < 0 && writer.Kind == Null:
		return func() { t.cursor.fail(errorf("it is null, and the event needs %s", reader)) }
	case chosen < 0:
		return t.refuse("it is %s, and the event has %s", writer, reader)
	case reader.Kind != Union:
		return t.single(path, writer, reader)
	}
	target := reader.Branches[chosen]
	name := reader.pathStep(target)
	value := t.single(JoinPath(path, name), writer, target)
	return func() {
		t.long(int64(chosen))
		if value(); t.cursor.err != nil {
			t.cursor.err = t.cursor.err.under(name)
		}
	}
}

// single pairs two types that are no unions, and of one kind unless the writer's is promoted.
func (t *Translation) single(path string, writer, reader *Schema) translator {
	t.Same = t.Same && writer.Kind == reader.Kind && writer.Name == reader.Name
	switch writer.Kind {
	case Record:
		return t.record(path, writer, reader)
	case Array, Map:
		return t.collection(path, writer, reader)
	case Enum:
		return t.enum(writer, reader)
	}
	if refusal := t.meaning(path, writer, reader); refusal != nil {
		return refusal
	}
	if reader.Kind == Double && writer.Kind != Double {
		return func() {
			if writer.Kind == Int {
				t.double(float64(t.cursor.ReadInt()))
			} else {
				t.double(float64(t.cursor.ReadFloat()))
			}
		}
	}
	return func() {
		before := t.cursor.data
		t.cursor.Skip(writer)
		t.out = append(t.out, before[:len(before)-len(t.cursor.data)]...)
	}
}

// meaning compares what two scalar types stand for. It returns nil if the writer's values keep their meaning.
func (t *Translation) meaning(path string, writer, reader *Schema) translator {
	// Kafka Connect and Debezium state a time's unit in this property, and not as a logical type.
	const connectName = "connect.name"
	switch written, read := writer.Property(connectName), reader.Property(connectName); {
	case writer.Size != reader.Size:
		return t.refuse("it has %d bytes, and the event has %d", writer.Size, reader.Size)
	case writer.Logical == "" && reader.Logical != "" && writer.Kind == reader.Kind:
		t.Assumptions = append(t.Assumptions, Assumption{path, "a plain " + string(writer.Kind), reader.String()})
	case writer.Logical != reader.Logical || writer.Scale != reader.Scale || writer.Precision > reader.Precision:
		return t.refuse("it is %s, and the event has %s, which would change its meaning", writer, reader)
	case reader.Logical == "" && read != "" && written == "":
		t.Assumptions = append(t.Assumptions, Assumption{path, "a plain " + string(writer.Kind), read})
	case reader.Logical == "" && read != "" && written != read:
		t.Assumptions = append(t.Assumptions, Assumption{path, excerpt(written), read})
	case writer.Precision != reader.Precision:
		t.Same = false
	}
	return nil
}

func (t *Translation) enum(writer, reader *Schema) translator {
	if !t.spend(len(writer.Symbols)) {
		return t.refuse("the two schemas are too large to compare")
	}
	t.Same = t.Same && slices.Equal(writer.Symbols, reader.Symbols)
	places := make([]int, len(writer.Symbols))
	for i, symbol := range writer.Symbols {
		places[i] = reader.SymbolIndex(symbol)
	}
	if slices.Contains(places, -1) {
		t.Obstacles++
	}
	return func() {
		switch i := t.cursor.ReadIndex(len(places)); {
		case t.cursor.err != nil:
		case places[i] < 0:
			t.cursor.fail(errorf("%q is not a symbol of the event's %s", excerpt(writer.Symbols[i]), reader))
		default:
			t.long(int64(places[i]))
		}
	}
}

func (t *Translation) collection(path string, writer, reader *Schema) translator {
	item := t.types(JoinPath(path, writer.ElementStep()), writer.Element, reader.Element)
	return func() {
		for count := t.cursor.ReadBlock(); count > 0; count = t.cursor.ReadBlock() {
			t.long(int64(count))
			for range count {
				if writer.Kind == Map {
					key := t.cursor.ReadBytes()
					t.long(int64(len(key)))
					t.out = append(t.out, key...)
				}
				if item(); t.cursor.err != nil {
					t.cursor.err = t.cursor.err.under(writer.ElementStep())
					return
				}
			}
		}
		t.long(0)
	}
}

func (t *Translation) record(path string, writer, reader *Schema) translator {
	key := [2]*Schema{writer, reader}
	compiled := t.records[key]
	if compiled == nil {
		// A record that contains itself finds this entry before it is filled in.
		compiled = new(translator)
		t.records[key] = compiled
		*compiled = t.fields(path, writer, reader)
	}
	return func() { (*compiled)() }
}

// fieldStep fills the reader's field at a position, which is -1 for a field that only the writer has.
type fieldStep struct {
	name     string
	position int
	run      translator
}

func (t *Translation) fields(path string, writer, reader *Schema) translator {
	if !t.spend(len(writer.Fields) + len(reader.Fields) + len(path)/8) {
		return t.refuse("the two schemas are too large to compare")
	}
	t.Same = t.Same && len(writer.Fields) == len(reader.Fields)
	positions := matchFields(writer, reader)
	filled := make([]bool, len(reader.Fields))
	var steps []fieldStep
	for i, f := range writer.Fields {
		position := positions[i]
		t.Same = t.Same && position == i && reader.Fields[i].Name == f.Name
		if position < 0 {
			steps = append(steps, fieldStep{f.Name, -1, t.surplus(f, reader)})
			continue
		}
		target := reader.Fields[position]
		filled[position] = true
		steps = append(steps, fieldStep{target.Name, position, t.types(JoinPath(path, target.Name), f.Type, target.Type)})
	}
	for position, f := range reader.Fields {
		if !filled[position] {
			steps = append(steps, fieldStep{f.Name, position, t.fallback(f)})
		}
	}
	return func() { t.runFields(steps, len(reader.Fields)) }
}

// matchFields gives each of the writer's fields the position of the reader's, or -1. A name counts before an alias.
func matchFields(writer, reader *Schema) []int {
	positions := make([]int, len(writer.Fields))
	for i, f := range writer.Fields {
		positions[i] = reader.FieldIndex(f.Name)
	}
	for position, f := range reader.Fields {
		found := writer.FieldIndex(f.Name) >= 0
		for _, alias := range f.Aliases {
			if i := writer.FieldIndex(alias); !found && i >= 0 && positions[i] < 0 {
				positions[i], found = position, true
			}
		}
	}
	return positions
}

// runFields translates the fields in the writer's order, and then puts their bytes into the reader's.
func (t *Translation) runFields(steps []fieldStep, count int) {
	var few [32][2]int
	spans, start := slices.Grow(few[:0], count)[:count], len(t.out)
	for _, step := range steps {
		from := len(t.out)
		if step.run(); len(t.out) > maxTranslatedBytes {
			t.cursor.fail(errorf("the record unpacks to more than %d MiB", maxTranslatedBytes>>20))
		}
		if t.cursor.err != nil {
			t.cursor.err = t.cursor.err.under(step.name)
			return
		}
		if step.position >= 0 {
			spans[step.position] = [2]int{from - start, len(t.out) - start}
		}
	}
	t.scratch = append(t.scratch[:0], t.out[start:]...)
	t.out = t.out[:start]
	for _, span := range spans {
		t.out = append(t.out, t.scratch[span[0]:span[1]]...)
	}
}

// surplus passes over a field that the reader lacks, as long as it is null.
func (t *Translation) surplus(f *Field, reader *Schema) translator {
	t.Same = false
	t.Obstacles++
	return func() {
		written := f.Type
		if written.Kind == Union {
			if i := t.cursor.ReadIndex(len(written.Branches)); t.cursor.err == nil {
				written = written.Branches[i]
			}
		}
		if written.Kind != Null {
			t.cursor.fail(&Error{Message: fmt.Sprintf("the event's %s has no such field, so its value would be lost", reader), Fix: reader.suggestField(f.Name)})
		}
	}
}

// fallback fills a field that the writer lacks.
func (t *Translation) fallback(f *Field) translator {
	t.Same = false
	if !f.HasDefault {
		return t.refuse("the field is missing, and the event has no default for it")
	}
	var d defaultEncoder
	err := d.field(f, 0)
	switch {
	case !t.spend(d.values + d.checker.steps + len(d.out)/8):
		return t.refuse("the two schemas are too large to compare")
	case err != nil:
		return t.refuse("the field is missing, and its default cannot be used: %v", err)
	}
	return func() { t.out = append(t.out, d.out...) }
}
