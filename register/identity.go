package register

import (
	"cmp"
	"fmt"
	"slices"

	"countersign/internal/declared"
	"countersign/internal/document"
	"countersign/internal/finding"
)

// The values of Column.Supplied.
const (
	suppliedID   = "id"
	suppliedTime = "time"
)

var suppliedDocs = map[string]string{
	suppliedID:   "The record's partition and offset in Kafka, or its place in a request.",
	suppliedTime: "The event's time.",
}

// isSupplied reports whether the server fills a column, and not a field of the record.
func isSupplied(c *Column) bool { return c.Supplied != "" }

// supply evolves the columns that the server fills. One that is no longer needed is retired.
func (d *derivation) supply(previous []*Column) (columns []*Column) {
	when := d.meaning.Time()
	needs := map[string]bool{suppliedID: d.meaning.IDForm() == declared.ByOffset, suppliedTime: when.List || when.Has(document.Timestamp)}
	types := map[string]Type{suppliedID: String, suppliedTime: TimestampTZ}
	for _, what := range []string{suppliedID, suppliedTime} {
		var c *Column
		switch i := slices.IndexFunc(previous, func(c *Column) bool { return c.Supplied == what }); {
		case i >= 0:
			c = previous[i].clone()
			c.Retired, c.Required = !needs[what], c.Required && needs[what]
		case needs[what]:
			d.layout.LastColumnID++
			c = &Column{ID: d.layout.LastColumnID, Type: types[what], Parquet: parquetType(types[what]),
				Required: d.previous == nil, Doc: suppliedDocs[what], Supplied: what}
		default:
			continue
		}
		columns = append(columns, c)
	}
	return columns
}

func (l *Layout) supplied(what string) *Column {
	return l.Columns[slices.IndexFunc(l.Columns, func(c *Column) bool { return c.Supplied == what })]
}

// identify says in the layout what tells one occurrence from another.
func (d *derivation) identify() {
	l, form := d.layout, d.meaning.IDForm()
	paths, found := d.columnsOf(ruleID, d.meaning.IDProblem(), d.event.ID.Fields())
	if !found {
		return
	}
	switch form {
	case declared.ByField:
		l.ID = paths[0]
	case declared.ByOffset:
		l.ID, l.IDForm = l.supplied(suppliedID).Name, form
	default:
		l.IDForm, l.IDFields = form, paths
	}
	if d.previous != nil && !sameIdentity(d.previous, l) {
		change := fmt.Sprintf("Repeats are told by %s from now on, and no longer by %s.", l.DescribeID(), d.previous.DescribeID())
		if l.DescribeID() == d.previous.DescribeID() {
			change = fmt.Sprintf("Repeats are told by %s, and a value among them is read as another type from now on.", l.DescribeID())
		}
		d.blameEvent(ruleIDChanged.At("event", change+" An occurrence that is sent both before and after the change lands twice.",
			"Let the producers finish their retries before this is applied."))
	}
}

func sameIdentity(a, b *Layout) bool {
	columnIDs := func(l *Layout) (ids []int) {
		for _, name := range append(slices.Clone(l.IDFields), l.ID) {
			if path := l.Find(name); path != nil {
				ids = append(ids, path.Column().ID)
			}
		}
		slices.Sort(ids)
		return slices.Compact(ids)
	}
	return a.IDForm == b.IDForm && slices.Equal(columnIDs(a), columnIDs(b)) && !readAnew(a, b, columnIDs(b))
}

// readAnew reports whether the event's `types` gives another meaning to a column that identifies a record.
func readAnew(a, b *Layout, identifying []int) bool {
	before := map[int]declared.Kind{}
	for path := range a.Paths() {
		before[path.Column().ID] = declared.TypeNamed(path.Column().Declared).Kind
	}
	whole := b.IDForm == declared.ByContent || b.IDForm == declared.ByChange
	for path := range b.Paths() {
		c := path.Column()
		was, known := before[c.ID]
		if known && !c.ByEnvelope && was != declared.TypeNamed(c.Declared).Kind && (whole || slices.Contains(identifying, c.ID)) {
			return true
		}
	}
	return false
}

// DescribeID says in words what repeats are told by.
func (l *Layout) DescribeID() string {
	switch l.IDForm {
	case declared.ByFields:
		return "[" + list(l.IDFields) + "]"
	case declared.ByContent:
		return "all the values of the record"
	case declared.ByOffset:
		return "the record's place in Kafka, or in a request with an Idempotency-Key"
	case declared.ByChange:
		return "the table, the position in its log, op, before and after"
	}
	return l.ID
}

// date says in the layout which column has the event's time, and what fills it.
func (d *derivation) date() {
	l, when := d.layout, d.meaning.Time()
	paths, found := d.columnsOf(ruleTime, d.meaning.TimeProblem(true), when.Fields())
	if !found {
		return
	}
	if when.Has(document.Timestamp) {
		paths = append(paths, document.Timestamp)
	}
	if l.Time = paths[0]; when.List || when.Has(document.Timestamp) {
		l.Time, l.TimeFrom = l.supplied(suppliedTime).Name, paths
	}
	if d.previous == nil || d.previous.Find(d.previous.Time).Column().ID == l.Find(l.Time).Column().ID {
		return
	}
	fix := fmt.Sprintf("Keep `time: %s`. If that field was renamed, it needs its old name as an alias.", d.previous.Time)
	if d.previous.TimeFrom != nil {
		fix = fmt.Sprintf("Write the time as a list, as in `time: [%s]`.", l.Time)
	}
	d.blameEvent(ruleTimeChanged.At("event",
		fmt.Sprintf("The rows of %s are partitioned and expire by %s, which cannot become %s.", d.doc.Name, d.previous.Time, when),
		fix+" "+replaceRegister))
}

// columnsOf spells the paths of an event's id or time as the columns are named, or says what is wrong with them.
func (d *derivation) columnsOf(rule finding.Rule, problem *declared.Problem, names []string) (paths []string, found bool) {
	for _, name := range names {
		path := d.layout.Find(name)
		if path == nil || path.Column().Type.Nested() {
			problem = cmp.Or(problem, &declared.Problem{
				What: fmt.Sprintf("%s was once in a union, so no plain column holds it", name), Fix: "Name another field. " + replaceRegister})
		}
		paths = append(paths, path.String())
	}
	if problem != nil {
		d.blameEvent(rule.At("event", fmt.Sprintf("%s is kept in the register %s, but %s.", d.event.Name, d.doc.Name, problem.What), problem.Fix))
	}
	return paths, problem == nil
}

// checkTimeSources refuses to copy a value that a person may have erased into the time column, which no erasure can clear.
func (d *derivation) checkTimeSources() {
	for _, name := range d.layout.TimeFrom {
		path := d.layout.Find(name)
		erased := func(entry document.Erasable) bool {
			return slices.ContainsFunc(entry.Fields, func(field string) bool { return slices.Contains(path, d.layout.Find(field).Column()) })
		}
		if path != nil && (path.Column().Personal || slices.ContainsFunc(d.layout.Erasure, erased)) {
			d.blameEvent(ruleStructural.At("erasure",
				fmt.Sprintf("%s is copied into %s as the time of %s, so it can be neither personal nor erased.", name, d.layout.Time, d.event.Name),
				"Take it out of the event's `time`, or out of `personal` and `erasure`."))
		}
	}
}
