package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"countersign/registry"
)

// Inventory holds the hash of each row of a catalog, by a name such as "schema 17, of revision 4".
// One is taken from the database and one from the entries, and they must be equal.
type Inventory map[string]string

// Add takes in rows of a revision.
func (i Inventory) Add(written *Written) {
	for name, hash := range written.Rows {
		i[fmt.Sprintf("%s, of revision %d", name, written.Revision)] = hash
	}
}

// AddRevision takes in how a revision is said to have come about. Of the entry, it reads Seq, Proposal and Time.
func (i Inventory) AddRevision(revision int64, by Entry, signers []string) {
	i[fmt.Sprintf("the origin of revision %d", revision)] = fmt.Sprintf("entry %d, proposal %d, %s, signed by %q",
		by.Seq, by.Proposal, by.Time.UTC().Format(time.RFC3339Nano), slices.Compact(slices.Sorted(slices.Values(signers))))
}

// compare ends a replay.
func (r *replay) compare(revision int64, stored Inventory) {
	r.report.Replayed = true
	if revision != r.report.Revision {
		r.report.add(FaultCatalog, 0, "The catalog is at revision %d, and the ledger at %d.", revision, r.report.Revision)
	}
	for _, name := range slices.Sorted(maps.Keys(r.expected)) {
		if hash, present := stored[name]; !present {
			r.report.add(FaultCatalog, 0, "The database lacks what was approved: %s.", name)
		} else if hash != r.expected[name] {
			r.report.add(FaultCatalog, 0, "The database differs from what was approved: %s.", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if _, approved := r.expected[name]; !approved {
			r.report.add(FaultCatalog, 0, "The database holds what was never approved: %s.", name)
		}
	}
}

// vouchedRow returns the name and the hash that Vouch gives a version of a document.
func vouchedRow(row registry.DocumentRow) (name, hash string) {
	for name, hash = range Vouch(registry.Delta{Documents: []registry.DocumentRow{row}}).Rows {
		break
	}
	return name, hash
}

func (w *Written) vouchesFor(row registry.DocumentRow) bool {
	name, hash := vouchedRow(row)
	return w != nil && w.Rows[name] == hash
}

// onlyDocuments returns an error if a document was written that is not among these versions.
func (w *Written) onlyDocuments(versions []*version) error {
	if w == nil {
		return nil
	}
	others := maps.Clone(w.Rows)
	for _, v := range versions {
		name, _ := vouchedRow(v.DocumentRow)
		delete(others, name)
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		if strings.HasPrefix(name, "document ") {
			return fmt.Errorf("what it wrote is not what was proposed: %s", name)
		}
	}
	return nil
}
