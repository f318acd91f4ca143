package document

// Subscription says that a module receives an event or reads an object.
type Subscription struct {
	Header
	Event  string     `json:"event,omitempty"`
	Object string     `json:"object,omitempty"`
	Signal string     `json:"signal,omitempty"`
	Fields []string   `json:"fields,omitempty"`
	Reader SchemaText `json:"reader,omitempty"`
}

// Source names the event or the object that is read.
func (s *Subscription) Source() Ref {
	if s.Object != "" {
		return Ref{Kind: KindObject, Name: s.Object}
	}
	return Ref{Kind: KindEvent, Name: s.Event}
}
