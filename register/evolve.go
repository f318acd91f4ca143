package register

import (
	"fmt"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
)

// The rules whose findings a server completes with the number of rows that would go.
var (
	RetentionShortened = finding.Define("register-retention-shortened", finding.Hazard,
		"A register's retention becomes shorter, so rows that it has kept are deleted for good.")
	Deleted = finding.Define("register-deleted", finding.Hazard,
		"A register is deleted, and every row of it for good.")
)

var (
	ruleNotRecord = finding.Define("register-needs-record", finding.Error,
		"The event's schema is not a record, so it has no fields to make columns of.")
	ruleID = finding.Define("register-event-id", finding.Error,
		"The event names no id field, or one that can be null or cannot identify an occurrence. Without it a retry would land twice.")
	ruleTime = finding.Define("register-event-time", finding.Error,
		"The event names no time field, or one that can be null or is no timestamp. Partitions and retention go by it.")
	ruleIDChanged = finding.Define("register-id-changed", finding.Hazard,
		"The event's id is another field, so an occurrence that is sent both before and after the change lands twice.")
	ruleTimeChanged = finding.Define("register-time-changed", finding.Error,
		"The event's time is another field, although the rows already kept are partitioned and expire by the old one.")
	ruleEventChanged = finding.Define("register-event-changed", finding.Error,
		"A register is pointed at another event. It is the record of one event for as long as it exists.")
)

// derivation is the state of one call of Evolve.
type derivation struct {
	previous, layout *Layout
	doc              *document.Register
	event            *document.Event
	findings         []finding.Finding
}

func (d *derivation) raise(f finding.Finding) { d.findings = append(d.findings, f) }

// blameEvent raises a finding whose cause lies in the event.
func (d *derivation) blameEvent(f finding.Finding) {
	f.Against = document.Ref{Kind: document.KindEvent, Name: d.event.Name}.String()
	d.raise(f)
}

// Evolve derives a register's layout, continuing from the previous one, which is nil for a new
// register. Schema is the event's, and fed lists the objects that the event feeds, by name.
//
// The migration is nil when nothing changes. When a finding is an error, the layout is the
// previous one and there is no migration.
func Evolve(previous *Layout, doc *document.Register, event *document.Event, schema *avro.Schema, fed []*document.Object) (*Layout, *Migration, []finding.Finding) {
	d := &derivation{previous: previous, doc: doc, event: event, layout: &Layout{
		Format:        format,
		Name:          doc.Name,
		Event:         event.Name,
		BatchInterval: doc.BatchInterval,
		Retention:     doc.Retention,
	}}
	if d.unfold(schema) {
		d.identify(schema)
		d.markPersonal()
		d.resolveErasure()
		d.choosePartition()
		d.chooseSort(fed)
		d.chooseEncodings()
		d.checkRetention()
	}
	findings := finding.In(registerRef(doc.Name), d.findings)
	if finding.HasErrors(findings) {
		return previous, nil, findings
	}
	return d.layout, migrate(previous, d.layout), findings
}

func registerRef(name string) string {
	return document.Ref{Kind: document.KindRegister, Name: name}.String()
}

// unfold derives the columns, and reports whether there are any to go on with.
func (d *derivation) unfold(schema *avro.Schema) bool {
	var columns []*Column
	if d.previous != nil {
		columns, d.layout.LastColumnID = d.previous.Columns, d.previous.LastColumnID
		if d.previous.Event != d.event.Name {
			d.raise(ruleEventChanged.At("event",
				fmt.Sprintf("%s holds the occurrences of %s, and cannot go on with those of %s.", d.doc.Name, d.previous.Event, d.event.Name),
				fmt.Sprintf("Keep `event: %s`, and propose a register with another name for %s.", d.previous.Event, d.event.Name)))
			return false
		}
	}
	if schema.Kind != avro.Record {
		d.blameEvent(ruleNotRecord.At("event",
			fmt.Sprintf("The schema of %s is of type %s, and a register needs a record.", d.event.Name, schema.Kind),
			"Make the schema a record that has an id and a time among its fields."))
		return false
	}
	u := &unfolding{derivation: d, inside: []*avro.Schema{schema}}
	d.layout.Columns = u.fields("", columns, members(schema), false)
	return u.count <= maxColumns
}

// identify finds the columns of the event's id and time.
func (d *derivation) identify(schema *avro.Schema) {
	id := d.mandatory(schema, ruleID, "id", d.event.ID.String(), "a string, an int, a long, bytes or a fixed", func(t Type) bool {
		_, fixed := t.Fixed()
		return fixed || t == String || t == Int || t == Long || t == Binary
	})
	when := d.mandatory(schema, ruleTime, "time", d.event.Time.String(), "a long with the logical type timestamp-millis or timestamp-micros",
		func(t Type) bool { return t == TimestampTZ || t == Timestamp })
	d.layout.ID, d.layout.Time = id.String(), when.String()
	if d.previous == nil {
		return
	}
	if id != nil && d.previous.Find(d.previous.ID).Column().ID != id.Column().ID {
		d.blameEvent(ruleIDChanged.At("event",
			fmt.Sprintf("Repeats are told by %s from now on, and no longer by %s. An occurrence that is sent both before and after the change lands twice.", id, d.previous.ID),
			"Let the producers finish their retries before this is applied."))
	}
	if when != nil && d.previous.Find(d.previous.Time).Column().ID != when.Column().ID {
		d.blameEvent(ruleTimeChanged.At("event",
			fmt.Sprintf("The rows of %s are partitioned and expire by %s, which cannot become %s.", d.doc.Name, d.previous.Time, when),
			fmt.Sprintf("Keep `time: %s`. To rename that field, give the new name the old one as an alias.", d.previous.Time)))
	}
}

// mandatory finds the column of a field that every record must have a value for.
func (d *derivation) mandatory(schema *avro.Schema, rule finding.Rule, key, name, wanted string, suits func(Type) bool) Path {
	path := d.layout.Find(name)
	var problem string
	switch {
	case name == "":
		problem = fmt.Sprintf("%s has no `%s`, which a register needs.", d.event.Name, key)
	case path == nil || path.retired():
		problem = fmt.Sprintf("The `%s` of %s is %s, which its schema does not have.", key, d.event.Name, name)
	case path.Repeated() || !alwaysSet(schema, path.String()):
		problem = fmt.Sprintf("The `%s` of %s is %s, which does not have exactly one value in every record.", key, d.event.Name, name)
	case !suits(path.Column().Type):
		problem = fmt.Sprintf("The `%s` of %s is %s, which is of type %s.", key, d.event.Name, name, path.Column().Type)
	default:
		return path
	}
	d.blameEvent(rule.At("event", problem, fmt.Sprintf("Set `%s` in the event to a field that is never null and is %s.", key, wanted)))
	return nil
}

func alwaysSet(s *avro.Schema, path string) bool {
	for name := range strings.SplitSeq(path, ".") {
		field := s.Field(name)
		if field == nil {
			return false
		}
		var nullable bool
		if s, nullable = field.Type.Optional(); nullable {
			return false
		}
	}
	return true
}

func (d *derivation) checkRetention() {
	if d.previous == nil {
		return
	}
	before, after := d.previous.Retention, d.layout.Retention
	if before.Outlasts(after) {
		d.raise(RetentionShortened.At("retention",
			fmt.Sprintf("Retention goes from %v to %v. Every row older than that is deleted for good.", before, after),
			"Make sure that no law or contract needs those rows, or copy them out first."))
	}
}
