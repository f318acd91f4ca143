package ledger

// The types of entry that announce an alert on a register. Their data is RegisterAlerted.
const (
	RegisterRepeatsDiffer = "register.repeats-differ"
	RegisterTruncated     = "register.truncated"
	RegisterSumUnsafe     = "register.sum-unsafe"
	RegisterTopicChanged  = "register.topic-changed"
	RegisterRecordsLost   = "register.records-lost"
	RegisterCannotLand    = "register.cannot-land"
	RegisterFileMissing   = "register.file-missing"
	RegisterCopyLeft      = "register.copy-left"
)

// AlertDismissed is the type of the entry in which someone ends an alert on a register. Its data is RegisterAlerted.
const AlertDismissed = "alert.dismissed"

// RegisterAlerted is the data of an entry about an alert on a register.
type RegisterAlerted struct {
	Register string `json:"register"`
	Alert    string `json:"alert"`
}
