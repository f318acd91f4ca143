package ledger

import "fmt"

// maxProblems keeps a report on a ruined ledger short.
const maxProblems = 100

// Fault is the kind of a problem.
type Fault string

// The faults.
const (
	// FaultEdited is an entry that is not as it was signed.
	FaultEdited Fault = "edited"
	// FaultDropped is an entry that is missing before a later one.
	FaultDropped Fault = "dropped"
	// FaultSwapped is an entry in another's place.
	FaultSwapped Fault = "swapped"
	// FaultTruncated is a ledger that ends before a signed head does.
	FaultTruncated Fault = "truncated"
	// FaultAdded is an entry that is repeated, or that no head covers.
	FaultAdded Fault = "added"
	// FaultRewritten is a ledger that is sound in itself, and not the one that a head was signed for.
	FaultRewritten Fault = "rewritten"
	// FaultKey is a head without the signature of the trusted key.
	FaultKey Fault = "key"
	// FaultText is a free text that is changed, added, or gone without a redaction.
	FaultText Fault = "text"
	// FaultUnapproved is a change that was applied without what it needed.
	FaultUnapproved Fault = "unapproved"
	// FaultCatalog is a row of the catalog that is not what the ledger says.
	FaultCatalog Fault = "catalog"
)

// Problem is one thing that verification found.
type Problem struct {
	Fault Fault `json:"fault"`
	// Seq is the first entry concerned, if there is one.
	Seq     int64  `json:"seq,omitempty"`
	Message string `json:"message"`
}

// Report is the outcome of a verification.
type Report struct {
	OK      bool  `json:"ok"`
	Head    Head  `json:"head"`
	Entries int64 `json:"entries"`
	// Redactions counts the texts that were redacted on the record.
	Redactions int `json:"redactions"`
	// Replayed is false if the entries are too damaged to say what the catalog should be.
	Replayed bool `json:"replayed"`
	// Revision is the catalog's revision after the replay.
	Revision int64 `json:"revision"`
	// Problems holds the first hundred, and Unlisted counts the rest.
	Problems []Problem `json:"problems"`
	Unlisted int       `json:"unlisted,omitempty"`
}

func (r *Report) add(fault Fault, seq int64, format string, args ...any) {
	if len(r.Problems) == maxProblems {
		r.Unlisted++
		return
	}
	r.Problems = append(r.Problems, Problem{Fault: fault, Seq: seq, Message: fmt.Sprintf(format, args...)})
}

// entriesAre is the subject of a sentence about a range of entries.
func entriesAre(first, last int64) string {
	if first == last {
		return fmt.Sprintf("Entry %d is", first)
	}
	return fmt.Sprintf("Entries %d to %d are", first, last)
}
