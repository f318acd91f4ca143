package web

import (
	"encoding/json"
	"strings"

	"countersign/internal/finding"
)

// witnessView is the part of a witness that its finding is about.
type witnessView struct {
	// Field is empty where the witness is shown whole.
	Field, Written, Read string
}

// focus picks the finding's top-level field out of both records, since the other fields are only there to make them valid.
func focus(f finding.Finding) witnessView {
	field := f.Path
	if end := strings.IndexAny(field, ".[{"); end >= 0 {
		field = field[:end]
	}
	written := memberOf(f.Witness.Written, field)
	read := memberOf(f.Witness.Read, field)
	// Equal values show nothing, so the point of the witness is in another field, as after a rename.
	if written == read && f.Witness.Error == "" || field == "" {
		return witnessView{Written: indented(f.Witness.Written), Read: indented(f.Witness.Read)}
	}
	return witnessView{Field: field, Written: written, Read: read}
}

func memberOf(record json.RawMessage, field string) string {
	var members map[string]json.RawMessage
	if json.Unmarshal(record, &members) != nil || members[field] == nil {
		return "(not there)"
	}
	return indented(members[field])
}
