// Package ledger is the record of every proposal, decision and administrative act.
package ledger

import (
	"encoding/json"
	"time"
)

// Entry is one act.
type Entry struct {
	// Seq counts from 1, without gaps.
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	// Type is "noun.verb", such as "proposal.opened".
	Type      string   `json:"type"`
	Actor     string   `json:"actor"`
	Proposal  int64    `json:"proposal,omitempty"`
	Modules   []string `json:"modules,omitempty"`
	Documents []string `json:"documents,omitempty"`
	// Data holds the facts of the act, and never free text.
	Data json.RawMessage `json:"data,omitempty"`
	// Texts holds what people and agents wrote freely, by field. It can be redacted.
	Texts map[string]string `json:"texts,omitempty"`
}
