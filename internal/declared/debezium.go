package declared

import (
	"cmp"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
)

// The fields of Debezium's envelope, beside the two copies of the row.
const (
	OpPath = "op"
	// SourceTimePath is when the database made the change. The envelope's own times say when the connector handled it.
	SourceTimePath = "source.ts_ms"
)

// The values of `op`.
const (
	OpRead     = "r"
	OpCreate   = "c"
	OpUpdate   = "u"
	OpDelete   = "d"
	OpTruncate = "t"
)

// Placeholder stands in a string or in bytes for a large value that an update left unchanged.
const Placeholder = "__debezium_unavailable_value"

var envelopeTimes = map[string]Type{
	SourceTimePath: {Kind: TimestampMillis}, "source.ts_us": {Kind: TimestampMicros},
	"ts_ms": {Kind: TimestampMillis}, "ts_us": {Kind: TimestampMicros},
}

// Log says how one kind of database numbers its changes.
type Log struct {
	Database string
	// Major gives a position its first number: that of the first part which has one. Of
	// a string, that is its last run of digits. A change for which none has one has no position.
	Major []string
	// Minor parts order the changes that share that number. Each is a whole number, or hexadecimal text.
	Minor []string
	// LastCommit is the path of a string whose first number is where the transaction before this change's ended, or "". See OrderOf.
	LastCommit string
	// Origin names the table, since one topic may carry several.
	Origin []string
}

// The parts that a source has differ from version to version of Debezium, so only the first that are named must be there.
var logs = []struct {
	Log
	needs []string
}{
	// A row of an incremental snapshot has no lsn. Its sequence ends with the position at which the connector sent it.
	{Log{Database: "PostgreSQL", Major: []string{"lsn", "sequence"}, Minor: []string{"lsn"}, LastCommit: "sequence"}, []string{"lsn"}},
	{Log{Database: "MySQL", Major: []string{"file"}, Minor: []string{"pos", "row"}}, []string{"file", "pos"}},
	// Db2 has the first two of these parts, but longer than PartWidth, so the third is needed to tell them apart.
	{Log{Database: "SQL Server", Minor: []string{"commit_lsn", "change_lsn", "event_serial_no"}}, []string{"commit_lsn", "change_lsn", "event_serial_no"}},
	{Log{Database: "Oracle", Major: []string{"commit_scn", "scn"}, Minor: []string{"scn", "rs_id", "ssn"}}, []string{"scn"}},
}

// IsDebezium reports whether a schema is Debezium's envelope, from a database whose log is known.
func IsDebezium(schema *avro.Schema) bool {
	log, _ := logOf(schema)
	return log != nil
}

// Log describes the source's log. It is nil for an event without an envelope, or one that Check refuses.
func (e *Event) Log() *Log {
	if e.Document.Envelope != document.Debezium {
		return nil
	}
	log, _ := logOf(e.Schema)
	return log
}

// logOf says what is wrong if the schema is not the envelope.
func logOf(schema *avro.Schema) (_ *Log, flaw string) {
	has := func(path string, kinds ...avro.Kind) bool {
		place, err := schema.Lookup(path)
		return err == nil && slices.Contains(kinds, place.Type.Kind)
	}
	switch {
	case !has(document.Before, avro.Record) || !has(document.After, avro.Record):
		return nil, "it lacks the records `before` and `after`"
	case !has(OpPath, avro.String, avro.Enum):
		return nil, "it lacks the string `op`"
	case has("source.lsn", avro.String):
		return nil, "its `source.lsn` is text, and not a number as PostgreSQL's is"
	case !has(SourceTimePath, avro.Long):
		return nil, "it lacks the long `source.ts_ms`"
	}
	inSource := func(names ...string) (paths []string) {
		for _, name := range names {
			if has("source."+name, avro.Int, avro.Long, avro.String) {
				paths = append(paths, "source."+name)
			}
		}
		return paths
	}
	var known []string
	for _, log := range logs {
		if len(inSource(log.needs...)) == len(log.needs) {
			return &Log{
				Database: log.Database, Major: inSource(log.Major...), Minor: inSource(log.Minor...),
				LastCommit: cmp.Or(inSource(log.LastCommit)...), Origin: inSource("db", "schema", "table"),
			}, ""
		}
		known = append(known, strings.Join(log.needs, " and ")+" ("+log.Database+")")
	}
	return nil, "its `source` gives no position in the log, such as " + strings.Join(known, ", ")
}

// Paths lists what places a change in the log.
func (l *Log) Paths() []string {
	paths := slices.Concat(l.Major, l.Minor, []string{OpPath, SourceTimePath})
	slices.Sort(paths)
	return slices.Compact(paths)
}
