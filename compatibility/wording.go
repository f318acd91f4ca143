package compatibility

import (
	"fmt"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/textcut"
)

// subject names what a path leads to.
func subject(path string) string {
	if path == "" {
		return "the event"
	}
	const longest = 300
	if len(path) > longest {
		path = "…" + path[len(path)-longest:] // Names are ASCII.
	}
	return fmt.Sprintf("%q", path)
}

func capitalize(sentence string) string {
	if sentence == "" || sentence[0] < 'a' || sentence[0] > 'z' {
		return sentence
	}
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}

func shorten(text string) string { return textcut.Bytes(text, 120) }

// either lists alternatives: "A, B or C".
func either(words []string) string {
	const shown = 10
	if len(words) > shown {
		return fmt.Sprintf("%s or %d more", strings.Join(words[:shown], ", "), len(words)-shown)
	}
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

func plainValue(value string) string {
	if value == "null" {
		return "empty"
	}
	return shorten(value)
}

// exactType is the type's name together with what that leaves out.
func exactType(s *avro.Schema) string {
	switch {
	case s.Element != nil:
		return fmt.Sprintf("%s of %s", s.Kind, exactType(s.Element))
	case s.Kind == avro.Fixed:
		return fmt.Sprintf("%s in %d bytes", s, s.Size)
	case s.Logical != "":
		return fmt.Sprintf("%s on %s", s, s.Kind)
	}
	return s.String()
}

var plainKinds = map[avro.Kind]string{
	avro.Null: "nothing", avro.Boolean: "yes or no", avro.Int: "a whole number", avro.Long: "a large whole number",
	avro.Float: "an approximate number (7 digits)", avro.Double: "an approximate number (15 digits)",
	avro.Bytes: "binary data", avro.Fixed: "binary data", avro.String: "text",
}

var plainLogicals = map[avro.Logical]string{
	avro.BigDecimal: "an exact number", avro.UUID: "a unique identifier", avro.Date: "a date", avro.Duration: "a length of time",
	avro.TimeMillis: "a time of day in milliseconds", avro.TimeMicros: "a time of day in microseconds",
	avro.TimestampMillis:      "a point in time in milliseconds",
	avro.TimestampMicros:      "a point in time in microseconds",
	avro.TimestampNanos:       "a point in time in nanoseconds",
	avro.LocalTimestampMillis: "a local date and time in milliseconds",
	avro.LocalTimestampMicros: "a local date and time in microseconds",
	avro.LocalTimestampNanos:  "a local date and time in nanoseconds",
}

// plainType describes a type to someone who does not know Avro.
func plainType(s *avro.Schema) string {
	if inner, optional := s.Optional(); optional && inner != s {
		return plainType(inner) + " (optional)"
	}
	switch {
	case s.Logical == avro.Decimal:
		return fmt.Sprintf("a number of up to %d digits, %d after the point", s.Precision, s.Scale)
	case s.Logical != "":
		return plainLogicals[s.Logical]
	case s.Kind == avro.Record:
		return "a group of fields (" + s.ShortName() + ")"
	case s.Kind == avro.Enum:
		return "a choice of " + either(s.Symbols)
	case s.Kind == avro.Array:
		return "a list, each entry " + plainType(s.Element)
	case s.Kind == avro.Map:
		return "named entries, each " + plainType(s.Element)
	case s.Kind == avro.Union:
		branches := make([]string, len(s.Branches))
		for i, branch := range s.Branches {
			branches[i] = plainType(branch)
		}
		return "either " + either(branches)
	}
	return plainKinds[s.Kind]
}
