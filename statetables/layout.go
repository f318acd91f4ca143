// Package statetables derives Apache Paimon tables from the objects of the ontology.
// The server fills such a table itself, or this package writes the Flink job that does.
//
// Paimon merges the rows of one key in whatever groups its commits and
// compactions happen to form, so a table gives the ontology's rules only if its
// merge is commutative and associative. Hidden columns see to that. Each field
// whose value depends on age carries the age of that value beside it, as a
// sequence group of its own, and an event that says nothing about a field
// leaves the whole group null. Only a sum is not idempotent too, so the writer
// drops repeats before they reach one.
//
// The work has three stages, and SQL appears last. Evolve turns an object and
// its last Layout into the next one. Migrate compares two layouts. Render
// writes the statements for a layout and a Config.
package statetables

import (
	"cmp"
	"slices"

	"countersign/internal/document"
	"countersign/ontology"
)

// Layout is the shape of one state table. It is stored with the catalog, and
// the next one is evolved from it, because the table on disk has a history.
type Layout struct {
	Object string `json:"object"`
	// Table is the physical name. It changes with Generation, which each rebuild raises.
	Table      string `json:"table"`
	Generation int    `json:"generation"`
	// RebuiltBecause says why this generation replaced the one before.
	RebuiltBecause string           `json:"rebuilt_because,omitempty"`
	Doc            string           `json:"doc,omitempty"`
	Engine         ontology.Engine  `json:"engine"`
	Refresh        document.Refresh `json:"refresh"`
	PrimaryKey     []string         `json:"primary_key"`
	// Writer is empty for a table that a Flink job fills. It never changes within a generation.
	Writer document.Writer `json:"writer,omitempty"`
	// Columns are in the table's order, which is that of their IDs.
	Columns []Column `json:"columns"`
	// HighestFieldID counts dropped columns too, since an ID is never used again.
	HighestFieldID int `json:"highest_field_id"`
	// Options have Paimon's names.
	Options map[string]string `json:"options"`
	// ConsumerGroup is where the job commits its offsets. A Config's topic prefix goes before it.
	ConsumerGroup string  `json:"consumer_group"`
	Inputs        []Input `json:"inputs"`
	// SumsCover is how far back the registers go from which a batch job computes the sums.
	SumsCover document.Retention `json:"sums_cover,omitzero"`
	// FormerSummands are the events that a server-written sum has counted through a feed which was later changed or removed.
	FormerSummands []Summand `json:"former_summands,omitempty"`
	// NoJob says why no Flink job can fill the table, if none can. It is empty if the server writes the table.
	NoJob string `json:"no_job,omitempty"`
	// Signals describes each signal of the object.
	Signals []string `json:"signals,omitempty"`
	Reasons []Reason `json:"reasons"`
}

// ServerWrites reports whether the server fills the table itself.
func (l *Layout) ServerWrites() bool { return l != nil && l.Writer == document.ServerWriter }

// Role says what a column holds.
type Role string

// A key or a value column is a field of the object. The others are hidden. They
// give the age of a field's value or of the whole row, or say that the row is deleted.
const (
	RoleKey   Role = "key"
	RoleValue Role = "value"
	// RoleTime is the event time in microseconds since 1970, or the position in a database's log.
	RoleTime Role = "event-time"
	// RoleNegatedTime makes the oldest event the greatest.
	RoleNegatedTime Role = "negated-event-time"
	// RoleID is the event id as text. Numbers are padded so that they sort as numbers.
	RoleID Role = "event-id"
	// RoleSource is the event name, the feed name and the array position.
	RoleSource Role = "event-source"
	// RoleDeleted is true in a row that is deleted. It has hidden columns for its own age.
	RoleDeleted Role = "deleted"
)

// Column is one column of a table.
type Column struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	// Was is the field's `was`, which must not take effect a second time.
	Was string `json:"was,omitempty"`
	// KnownAs is the column's FirstName, unless that is its name.
	KnownAs string `json:"known_as,omitempty"`
	// Type is spelled as Flink reads it and, but for a list, as Paimon's schema files have it.
	Type string `json:"type"`
	Role Role   `json:"role"`
	// Of is the field whose age a hidden column gives. It is empty if that is the whole row.
	Of string `json:"of,omitempty"`
	// FieldType, Rule and SkipNull are as the ontology had them, and give stored values their meaning.
	// FieldType is that of what the field holds, such as list<string> for one that collects strings.
	FieldType string        `json:"field_type,omitempty"`
	Rule      document.Rule `json:"rule,omitempty"`
	SkipNull  bool          `json:"skip_null,omitempty"`
	// Log names the event whose database log orders the values. If it is empty, event time does.
	Log      string `json:"log,omitempty"`
	Personal bool   `json:"personal,omitempty"`
	// Leftover says that rows keep personal values from a source that no longer feeds the column.
	Leftover bool   `json:"leftover,omitempty"`
	Doc      string `json:"doc,omitempty"`
}

// Hidden reports whether the column is only there for merging.
func (c Column) Hidden() bool { return c.Role != RoleKey && c.Role != RoleValue }

// FirstName tells a field's column from the others of its table. It stays when the field is renamed, and when the table is rebuilt.
func (c Column) FirstName() string { return cmp.Or(c.KnownAs, c.Name) }

func (c Column) collects() bool { return c.Rule.Traits().Collects }

func (c Column) givesAge() bool { return c.Hidden() && c.Role != RoleDeleted }

// deletedFlag names the column that marks deleted rows. It is empty if no feed deletes.
func (l *Layout) deletedFlag() string {
	if i := slices.IndexFunc(l.Columns, func(c Column) bool { return c.Role == RoleDeleted }); i >= 0 {
		return l.Columns[i].Name
	}
	return ""
}

// present adds to some conditions that a row, whose columns have the prefix, is not deleted.
func (l *Layout) present(prefix string, conditions ...string) []string {
	if flag := l.deletedFlag(); flag != "" {
		return append(conditions, prefix+identifier(flag)+" IS NOT TRUE")
	}
	return conditions
}

// Input is what the table's writer reads of one event. When it changes, so does a job.
type Input struct {
	Event string `json:"event"`
	Topic string `json:"topic"`
	ID    string `json:"id"`
	Time  string `json:"time"`
	// Envelope is that of the event. It supplies the id.
	Envelope document.Envelope `json:"envelope,omitempty"`
	// ReaderDigest stands for the part of the schema that the job reads.
	ReaderDigest string `json:"reader_digest"`
	// Feeds are in the order of their IDs.
	Feeds []Feed `json:"feeds"`
	// KnownAs has, for a path whose field the event has renamed, the path under which the table first read it.
	KnownAs map[string]string `json:"known_as,omitempty"`
	// Register, if any, is read by the job beside the topic.
	Register string `json:"register,omitempty"`
}

// Feed records what a feed of the job sets from what.
type Feed struct {
	Name string `json:"name,omitempty"`
	// KnownAs is the feed's ID, unless that is its name.
	KnownAs *string           `json:"known_as,omitempty"`
	Each    string            `json:"each,omitempty"`
	When    string            `json:"when,omitempty"`
	Set     map[string]string `json:"set"`
	// Deletes says that the feed removes the row, and so clears its latest fields.
	Deletes bool `json:"deletes,omitempty"`
	// Diverts says that an event may reach no row: a part of the key may be null, or a value may not fit its declared type.
	Diverts bool `json:"diverts,omitempty"`
	// Converts says that the job gives values their declared types, and so checks them.
	Converts bool `json:"converts,omitempty"`
}

// ID tells a feed from the others of its event. It is the name that the feed had first, so a job's state and the server's fills outlast a rename.
func (f Feed) ID() string {
	if f.KnownAs != nil {
		return *f.KnownAs
	}
	return f.Name
}

// Reason traces one choice in a layout back to the ontology.
type Reason struct {
	Choice string `json:"choice"`
	Value  string `json:"value"`
	Why    string `json:"why"`
}

func (l *Layout) column(name string) *Column {
	for i := range l.Columns {
		if l.Columns[i].Name == name {
			return &l.Columns[i]
		}
	}
	return nil
}

// successor finds the column of this layout that continues one of another. A
// renamed column keeps its ID, and one that was dropped and added again does not.
func (l *Layout) successor(c Column) *Column {
	if i, found := slices.BinarySearchFunc(l.Columns, c.ID, func(other Column, id int) int { return other.ID - id }); found {
		return &l.Columns[i]
	}
	return nil
}

// ageColumns names the hidden columns of a field, or of the whole row, in the order in which they are compared.
func (l *Layout) ageColumns(field string) []string {
	var names []string
	for _, c := range l.Columns {
		if c.givesAge() && c.Of == field {
			names = append(names, c.Name)
		}
	}
	return names
}

func (l *Layout) sums() []Column {
	return slices.DeleteFunc(slices.Clone(l.Columns), func(c Column) bool { return !c.Rule.Traits().CountsRepeats })
}

func (l *Layout) hasSums() bool { return len(l.sums()) > 0 }

func (l *Layout) streams() bool { return l.Refresh == document.Stream }

// physicalName cannot be another object's, since names in the ontology have no double underscore.
func physicalName(object string, generation int) string {
	if generation == 1 {
		return object
	}
	return GenerationName(object, generation)
}

func (l *Layout) divertedTable() string { return l.Table + "__diverted" }
