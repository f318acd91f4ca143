// Package ledger is the record of every proposal, decision and administrative act.
//
// Each entry is a leaf of a Merkle tree (RFC 6962), whose size and root, the
// head, are signed with a key that the database never holds. Whoever keeps one
// head can later tell whether the ledger still starts with the same entries.
// Each leaf is signed too. That proves nothing more, but it lets verification
// name the entry that was changed, where the root only says that one was.
//
// Free text is not in a leaf. A salted hash stands for it, and the text and the
// salt are kept beside the tree. Redaction destroys both, which leaves a hash
// that no guess can be tested against, and a tree that is as it was.
//
// The tree shows that the entries are the ones that the server wrote. Replay
// then shows that the catalog is the one that those entries approved.
package ledger

import (
	"bytes"
	"encoding/json"
	"slices"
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

// Readable reports whether the data can be decoded when a list or an export has wrapped it. A JSON
// decoder limits nesting, and one entry just short of that limit would fail every later verification.
func (e Entry) Readable() bool {
	const wrappers = 32
	return json.Valid(slices.Concat(bytes.Repeat([]byte("["), wrappers), e.Data, bytes.Repeat([]byte("]"), wrappers)))
}
