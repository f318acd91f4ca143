package document

import "cmp"

// Level is a compatibility level.
type Level string

// The levels.
const (
	None               Level = "NONE"
	Backward           Level = "BACKWARD"
	BackwardTransitive Level = "BACKWARD_TRANSITIVE"
	Forward            Level = "FORWARD"
	ForwardTransitive  Level = "FORWARD_TRANSITIVE"
	Full               Level = "FULL"
	FullTransitive     Level = "FULL_TRANSITIVE"
)

var levels = []Level{None, Backward, BackwardTransitive, Forward, ForwardTransitive, Full, FullTransitive}

// Backward reports whether a new schema must read what earlier ones wrote.
func (l Level) Backward() bool {
	return l == Backward || l == BackwardTransitive || l == Full || l == FullTransitive
}

// Forward reports whether earlier schemas must read what a new one writes.
func (l Level) Forward() bool {
	return l == Forward || l == ForwardTransitive || l == Full || l == FullTransitive
}

// Transitive reports whether every earlier version counts, and not only the last.
func (l Level) Transitive() bool {
	return l == BackwardTransitive || l == ForwardTransitive || l == FullTransitive
}

// SchemaText is the JSON text of an Avro schema. In a document's JSON it stands inline.
type SchemaText string

// Event is a contract between modules.
type Event struct {
	Header
	Schema        SchemaText  `json:"schema"`
	References    []Reference `json:"references,omitempty"`
	Compatibility Level       `json:"compatibility,omitempty"`
	ID            string      `json:"id,omitempty"`
	Time          string      `json:"time,omitempty"`
	Topic         string      `json:"topic,omitempty"`
	Subject       string      `json:"subject,omitempty"`
	Personal      []string    `json:"personal,omitempty"`
}

// Reference lends a schema the named types of one schema version of another event.
type Reference struct {
	Event   string `json:"event"`
	Version int    `json:"version"`
	// Name is what Kafka clients call the reference. Left out, it is the full name of that schema.
	Name string `json:"name,omitempty"`
}

// Level is `compatibility`, or its default.
func (e *Event) Level() Level { return cmp.Or(e.Compatibility, FullTransitive) }

// TopicName is `topic`, or its default.
func (e *Event) TopicName() string { return cmp.Or(e.Topic, e.Name) }

// SubjectName is `subject`, or its default.
func (e *Event) SubjectName() string { return cmp.Or(e.Subject, e.TopicName()+"-value") }
