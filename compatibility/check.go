// Package compatibility decides whether one Avro schema can read what another wrote.
package compatibility

import (
	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
)

// Version is an earlier schema, and what to call it in a finding, such as "version 3".
type Version struct {
	Label  string
	Schema *avro.Schema
}

var typeMismatch = finding.Define("type-mismatch", finding.Error, "The reader's type cannot read the writer's.")

// Check judges a proposed schema against the earlier versions, oldest first, that the level covers.
func Check(level document.Level, proposed *avro.Schema, earlier []Version) []finding.Finding {
	if !level.Transitive() && len(earlier) > 1 {
		earlier = earlier[len(earlier)-1:]
	}
	var findings []finding.Finding
	for _, v := range earlier {
		if level.Backward() {
			findings = append(findings, CheckReader(v.Label, proposed, v.Schema)...)
		}
		if level.Forward() {
			findings = append(findings, CheckReader(v.Label, v.Schema, proposed)...)
		}
	}
	return findings
}

// CheckReader judges a proposed writer against the reader schema of a subscriber.
func CheckReader(label string, reader, writer *avro.Schema) []finding.Finding {
	if Compatible(reader, writer) {
		return nil
	}
	f := typeMismatch.At("", "The reader cannot read what the writer writes.", "Keep the earlier types, and give new fields defaults.")
	f.Against = label
	return []finding.Finding{f}
}
