package document

// Register is the permanent columnar record of one event.
type Register struct {
	Header
	Event         string    `json:"event"`
	BatchInterval Duration  `json:"batch_interval"`
	Retention     Retention `json:"retention"`
	Erasure       Erasure   `json:"erasure"`
	Sort          []string  `json:"sort,omitempty"`
	// Partition is how much event time one partition holds: hour, day, month or year.
	Partition string `json:"partition,omitempty"`
}

// Erasure lists whose data leaves on request. Empty, it is written "none".
type Erasure []Erasable

// Erasable is one kind of person, and the fields that leave on their request.
type Erasable struct {
	Of      string   `json:"of"`
	Subject string   `json:"subject"`
	Fields  []string `json:"fields"`
}
