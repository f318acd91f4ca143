package document

import "countersign/internal/finding"

// The limits. Each is far above anything that a person writes.
const (
	// maxBytes bounds one document as JSON, its schema included.
	maxBytes = 8 << 20

	maxFileBytes = 64 << 20
	maxDepth     = 1000
	maxItems     = 10_000
	maxDocBytes  = 64 << 10
	maxTextBytes = 1024
	maxAliased   = 200_000
	maxFindings  = 100
)

var (
	ruleSyntax = finding.Define("document-syntax", finding.Error,
		"The text is not valid YAML or JSON.")
	ruleEncoding = finding.Define("document-encoding", finding.Error,
		"The text is neither UTF-8 nor UTF-16, or holds a NUL. Guessing at another encoding could change it.")
	ruleLimit = finding.Define("document-limit", finding.Error,
		"A file, a document, a list or a text is larger or more deeply nested than the limit.")
	ruleUnknownKey = finding.Define("document-unknown-key", finding.Error,
		"A key is not known. Ignoring it would let a misspelt setting fall back to its default.")
	ruleMissingKey = finding.Define("document-missing-key", finding.Error,
		"A required key is left out or empty.")
	ruleValue = finding.Define("document-invalid-value", finding.Error,
		"A key holds a value of the wrong type, or none of the values that it allows.")
	ruleName = finding.Define("document-invalid-name", finding.Error,
		"A name could not serve as the SQL identifier or the topic that it becomes.")
	ruleConflict = finding.Define("document-conflicting-keys", finding.Error,
		"Two keys exclude or contradict each other.")
	ruleDuplicate = finding.Define("document-duplicate", finding.Error,
		"A key, a list entry or a whole document stands twice, so that one of the two would be lost.")
	ruleSchemaFile = finding.Define("document-schema-file", finding.Error,
		"The file that `schema_file` names cannot be read.")
)
