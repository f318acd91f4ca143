package ledger

// TableActivated is the type of the entry in which a person says that a state table has been migrated.
const TableActivated = "table.activated"

// Activated is its data: the physical table, and the revision that brought its layout, after and before.
type Activated struct {
	Table          string `json:"table"`
	Revision       int64  `json:"revision"`
	FormerTable    string `json:"former_table"`
	FormerRevision int64  `json:"former_revision"`
}
