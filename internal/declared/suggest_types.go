package declared

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
)

// confidence says how well a schema supports a meaning.
type confidence int

const (
	// A possible meaning rests on a name, such as pickup_time, that a length of time could have too.
	possible confidence = iota
	// A likely one is an instant, whose unit or format is a guess.
	likely
	// A stated one stands in the field's name, its doc or its properties.
	stated
)

// The patterns for names, in snake case.
var (
	unitSuffix = regexp.MustCompile(`(_(in|ms|msec|millis|milliseconds|us|usec|micros|microseconds|ns|nanos|nanoseconds|s|sec|secs|seconds|utc|iso|iso8601|epoch|unix))+$`)
	namesEpoch = regexp.MustCompile(`(^|_)(epoch|unix)(_|$)`)
	// namesInstant has the names that only an instant has.
	namesInstant = regexp.MustCompile(`(timestamp|datetime|date_time|tidspunkt|zeitpunkt)$|(^|_)(ts|at)$|^(event_?time|timestamp_\w+)$`)
	// namesMoment has the names of a step in something's life.
	namesMoment = regexp.MustCompile(`^time$|(^|_)(start|end|create|creation|update|send|sent|[a-z]+ed)_?time$|^time_(start|end|sent|[a-z]+ed)$|^(created|updated|modified|occurred|last_modified|last_updated)(_on)?$`)
	namesTime   = regexp.MustCompile(`time$|(^|_)date$|^time_`)
	namesLength = regexp.MustCompile(`(^|_)(duration|offset|zone|timezone|timeout|interval|latency|elapsed|delay|ratio|count|total|mean|avg|average|max|min|since|spent|taken|used|left|remaining|` +
		`uptime|downtime|runtime|lifetime|overtime|response|reaction|processing|execution|wait|waiting|idle|cpu|lead|dwell|travel|load|run|sleep|active|format|unit|precision)(_|$)`)
	endsAsLength = regexp.MustCompile(`(duration|offset|zone|timeout|interval|ttl)$`)
)

// The patterns for docs, in lower case.
var (
	saysEpoch   = regexp.MustCompile(`(since|from|after) (the )?(start of the )?(unix |posix )?epoch|(unix|posix|epoch)[ -](epoch|time|milli|micro|nano|second)|\b1970\b`)
	saysInstant = regexp.MustCompile(`\btime ?stamp\b|\b(time|date)\b.* in utc\b|point in time`)
	saysLength  = regexp.MustCompile(`\b(duration|elapsed|spent|took|taken|how long|time since|amount of time|after midnight|since midnight|since (\w+ )?(boot|start ?up|power)|uptime|monotonic)\b`)
	saysDays    = regexp.MustCompile(`\bdays (since|from|after)\b|\bepoch days?\b`)
	saysISO     = regexp.MustCompile(`\biso[ _-]?8601|\brfc[ _-]?3339|yyyy-mm-dd|\biso (date|time|format|instant)`)
	saysDay     = regexp.MustCompile(`yyyy-mm-dd($|[^t' ]| [^h])|\bdate\b`)
	saysClock   = regexp.MustCompile(`hh:?mm|date[ -]?(and )?time|timestamp|instant|\dt\d\d:`)
	// saysOtherFormat has the layouts that are no ISO timestamp: a time of day alone, or a date in another order.
	saysOtherFormat = regexp.MustCompile(`hh:mm|time of day|dd[/.-]mm|mm/(dd|yy)|mm-dd-yy|yyyy/|rfc[ -]?(822|1123|2822)`)
	saysLocal       = regexp.MustCompile(`\blocal\b`)
	saysDecimal     = regexp.MustCompile(`\b(?:decimal|numeric) ?\((\d+), ?(\d+)\)`)
	// unitWords has a group for each of unitKinds.
	unitWords = regexp.MustCompile(`\b(?:(nanos|nano ?seconds?|ns)|(micros|micro ?seconds?|usec)|(millis|milli ?seconds?|msec|ms)|(seconds|secs?))\b|(\(us\)|µs| us$)|(\(s[) ]| s$)`)
	unitKinds = []Kind{TimestampNanos, TimestampMicros, TimestampMillis, TimestampSeconds, TimestampMicros, TimestampSeconds}
)

// meaningOf guesses what the values of a field mean, where their type s does not say. It gives the zero Type for most.
func meaningOf(field *avro.Field, s *avro.Schema) (Type, confidence) {
	if s.Logical.IsLocalTimestamp() {
		return usualTimestamp(s), possible
	}
	if s.Logical != "" {
		return Type{}, stated
	}
	if t := typeFromProperties(field, s); t.Accepts(s) {
		return t, stated
	}
	c := cluesOf(field)
	if match := saysDecimal.FindStringSubmatch(c.doc); match != nil {
		if t, _ := ParseType("decimal(" + match[1] + "," + match[2] + ")"); t.Accepts(s) {
			return t, stated
		}
	}
	switch {
	case endsAsLength.MatchString(c.name):
		return Type{}, stated
	case s.Kind == avro.String:
		return c.meaningOfText()
	case isNumber(s):
		return c.meaningOfNumber(s)
	}
	return Type{}, stated
}

// typeFromProperties reads a `connect.name`, or a logical type that Avro ignores since it stands on the field or on the wrong type.
// It gives only what a document can write.
func typeFromProperties(field *avro.Field, s *avro.Schema) Type {
	if t, writable := ParseType(ConnectType(s).String()); writable {
		return t
	}
	for _, properties := range []string{s.Properties(), field.Properties()} {
		var ignored struct {
			LogicalType      Kind
			Precision, Scale int
		}
		_ = json.Unmarshal([]byte(properties), &ignored) // Properties of another form state nothing.
		meant := Type{Kind: ignored.LogicalType, Precision: ignored.Precision, Scale: ignored.Scale}
		// Text under timestamp-millis is as often ISO as digits, so that is left to the other clues.
		if t, writable := ParseType(meant.String()); writable && (s.Kind != avro.String || !t.IsTimestamp()) {
			return t
		}
	}
	return Type{}
}

// clues is what a field's name and doc say.
type clues struct {
	// name is in snake case and without its unit, and doc is in lower case.
	name, doc string
	// unit is the kind of timestamp whose unit the name or the doc gives, or "".
	unit Kind
	// epoch and iso say that one of the two speaks of the Unix epoch, or of ISO 8601.
	epoch, iso bool
}

func cluesOf(field *avro.Field) clues {
	const longestDoc = 500 // What a field is stands at the start of its doc.
	whole := document.SnakeCase(field.Name)
	doc := strings.Join(strings.Fields(strings.ToLower(field.Doc[:min(len(field.Doc), longestDoc)])), " ")
	suffix := unitSuffix.FindString(whole)
	return clues{
		name: strings.TrimSuffix(whole, suffix), doc: doc,
		unit:  cmp.Or(unitIn(strings.ReplaceAll(suffix, "_", " ")), unitIn(doc)),
		epoch: saysEpoch.MatchString(doc) || namesEpoch.MatchString(whole) && (suffix != "" && suffix != "_epoch" || namesTime.MatchString(whole)),
		iso:   saysISO.MatchString(doc) || strings.Contains(suffix, "_iso"),
	}
}

// unitIn finds the first unit that a text names.
func unitIn(text string) Kind {
	for i, group := range unitWords.FindStringSubmatch(text) {
		if i > 0 && group != "" {
			return unitKinds[i-1]
		}
	}
	return ""
}

func (c clues) meaningOfText() (Type, confidence) {
	switch {
	case c.epoch && c.unit != "" && !c.iso:
		return Type{Kind: c.unit}, stated
	case c.epoch && !c.iso:
		return Type{Kind: TimestampSeconds}, likely
	case saysLength.MatchString(c.doc), saysOtherFormat.MatchString(c.doc) && !strings.Contains(c.doc, "yyyy-mm-dd"):
		return Type{}, stated
	case c.iso && saysDay.MatchString(c.doc) && !saysClock.MatchString(c.doc) && !namesInstant.MatchString(c.name):
		return Type{Kind: Date}, stated
	case saysLocal.MatchString(c.doc):
		// Text without a zone would be read as UTC.
		return Type{}, stated
	case c.iso:
		return Type{Kind: TimestampISO}, stated
	case namesInstant.MatchString(c.name) && c.unit != "":
		return Type{Kind: c.unit}, likely
	case namesInstant.MatchString(c.name):
		return Type{Kind: TimestampISO}, likely
	case namesMoment.MatchString(c.name) && !namesLength.MatchString(c.name):
		return Type{Kind: TimestampISO}, possible
	}
	return Type{}, stated
}

func (c clues) meaningOfNumber(s *avro.Schema) (Type, confidence) {
	if date := (Type{Kind: Date}); c.epoch && saysDays.MatchString(c.doc) && date.Accepts(s) {
		return date, stated
	}
	// A float has too few digits for an instant, and an int has enough only for seconds.
	if s.Kind == avro.Float && !c.epoch || s.Kind == avro.Int && c.unit != "" && c.unit != TimestampSeconds {
		return Type{}, stated
	}
	t := Type{Kind: cmp.Or(c.unit, usualTimestamp(s).Kind)}
	timeInName := namesTime.MatchString(c.name) || namesMoment.MatchString(c.name) || strings.Contains(c.name, "date_")
	instant := c.epoch || !saysLength.MatchString(c.doc) && (namesInstant.MatchString(c.name) || timeInName && saysInstant.MatchString(c.doc))
	switch {
	// Unix time counts seconds. Only in a long does it often mean milliseconds.
	case instant && (c.unit != "" || c.epoch && s.Kind != avro.Long):
		return t, stated
	case instant:
		return t, likely
	case saysLength.MatchString(c.doc), namesLength.MatchString(c.name):
		return Type{}, stated
	case namesMoment.MatchString(c.name) && s.Kind != avro.Int:
		return t, likely
	case namesMoment.MatchString(c.name), timeInName && s.Kind == avro.Long && c.unit == "":
		return t, possible
	}
	return Type{}, stated
}

// SuggestTimestamp guesses which kind of timestamp the value at a place is, given that it is one.
func SuggestTimestamp(place avro.Place) Type {
	if place.Field == nil {
		return usualTimestamp(place.Type)
	}
	if t, _ := meaningOf(place.Field, place.Type); t.IsTimestamp() {
		return t
	}
	if unit := cluesOf(place.Field).unit; unit != "" && place.Type.Logical == "" {
		return Type{Kind: unit}
	}
	return usualTimestamp(place.Type)
}

// usualTimestamp is the kind of timestamp that a type most often holds.
func usualTimestamp(s *avro.Schema) Type {
	for _, kind := range []Kind{TimestampMillis, TimestampMicros, TimestampNanos} {
		if s.Logical.Unit() == units[kind] {
			return Type{Kind: kind}
		}
	}
	switch s.Kind {
	case avro.String:
		return Type{Kind: TimestampISO}
	case avro.Long:
		return Type{Kind: TimestampMillis}
	default:
		return Type{Kind: TimestampSeconds}
	}
}
