package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/checkout"
	"countersign/internal/document"
)

var (
	looksLikeID   = regexp.MustCompile(`(^|_)(id|uuid|guid)$`)
	looksPersonal = regexp.MustCompile(`(^|_)(name|e?mail|phone|mobile|address|street|birth\w*|dob|ssn|iban|ip|user|customer|employee|person|by)(_|$)`)
)

// document writes the draft. A guess stands only in a comment, where it decides nothing.
func (d *draft) document(module, folder string) string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	line("kind: event\nname: %s", yamlWord(d.name))
	if module == "" {
		line("# DECIDE: which module owns this event? Its approvers sign every change.\nmodule:")
	} else {
		line("module: %s", yamlWord(module))
	}
	if d.schema.Doc == "" {
		line("# DECIDE: what has happened when this event is sent?\n# doc:")
	} else {
		line("doc: %s", strconv.Quote(strings.ReplaceAll(d.schema.Doc, "\x00", "")))
	}
	line("schema_file: %s", yamlWord(checkout.RelativePath(folder, d.file)))
	if len(d.uses) > 0 {
		line("references:")
	}
	for _, used := range d.uses {
		line("  - {event: %s, version: 1}", yamlWord(used.name))
	}
	line("# DECIDE: is the Kafka topic called %s? If not, name it.\n# topic:", d.name)
	if d.schema.Kind != avro.Record {
		return text.String()
	}
	ids, times, personal := candidates(d.schema)
	line("# DECIDE: which field identifies one occurrence?%s\n# id:", perhaps(ids))
	line("# DECIDE: which field says when it happened?%s\n# time:", perhaps(times))
	line("# DECIDE: which fields hold personal data?%s\n# personal: []", perhaps(personal))
	line(`
# DECIDE: should every event be kept in a register? Its three settings have no defaults.
# ---
# kind: register
# name: %s
# module: %s
# event: %s
# batch_interval:  # how long events may wait to be written, such as 1m
# retention:       # how long they are kept, such as 10y, or forever
# erasure:         # none, or a list of {of, subject, fields}`, document.SnakeCase(d.name), module, d.name)
	return text.String()
}

var (
	plainWord    = regexp.MustCompile(`^[A-Za-z./][\w./-]*$`)
	reservedWord = regexp.MustCompile(`(?i)^(null|true|false|\.\d+)$`)
)

func yamlWord(word string) string {
	if plainWord.MatchString(word) && !reservedWord.MatchString(word) {
		return word
	}
	return strconv.Quote(word)
}

func perhaps(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " Perhaps: " + strings.Join(names, ", ") + "."
}

func candidates(record *avro.Schema) (ids, times, personal []string) {
	for _, field := range record.Fields {
		inner, nullable := field.Type.Optional()
		name := document.SnakeCase(field.Name)
		if !nullable && (looksLikeID.MatchString(name) || inner.Logical == avro.UUID) {
			ids = append(ids, field.Name)
		}
		if !nullable && inner.Logical.IsInstant() {
			times = append(times, field.Name)
		}
		if looksPersonal.MatchString(name) {
			personal = append(personal, field.Name)
		}
	}
	return ids, times, personal
}
