package ledger

// The types of entry in which a person accepts a loss in a warehouse. Each has the data that its comment names.
const (
	WarehouseTakenOver = "warehouse.taken-over" // TakenOver
	FilesGivenUp       = "files.given-up"       // GivenUp
)

// TakenOver says which warehouse was made this database's, and what had kept it from being so.
type TakenOver struct {
	Warehouse string `json:"warehouse"`
	Conflict  string `json:"conflict"`
}

// GivenUp counts the unreadable files that were taken out of a register, and their rows.
type GivenUp struct {
	Register string `json:"register"`
	Files    int    `json:"files"`
	Rows     int64  `json:"rows"`
}
