package declared

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
)

var (
	// namesOtherTime has the instants that are planned or remembered, and so are not when the event happened.
	namesOtherTime = regexp.MustCompile(`birth|expir|deadline|schedul|(^|_)(dob|due|valid|until|next|previous|first|planned|estimated|expected|promised|eta)(_|$)`)
	namesEventTime = regexp.MustCompile(`^(event_?)?(time|timestamp|time_stamp|ts|at|date_?time|tidspunkt|zeitpunkt)$|^(occurred|happened)`)
	namesChange    = regexp.MustCompile(`update|modif|change`)
	namesBeginning = regexp.MustCompile(`creat|start`)
	namesHandling  = regexp.MustCompile(`receiv|process|ingest|publish|sync|fetch|(^|_)(end|last)`)
)

// The ranks of an instant as the event's time, from the best to the worst.
const (
	rankEventTime = iota
	rankChange
	rankBeginning
	rankAny
	rankHandling
	// rankNested is added for each record around an instant of something that the event only mentions.
	rankNested
)

func (v value) timeRank() int {
	name := unitSuffix.ReplaceAllString(v.name, "")
	firstWord, _, _ := strings.Cut(strings.TrimSuffix(name, "time"), "_")
	rank := rankAny
	switch {
	// The record OrderPlaced happened at placed_at.
	case namesEventTime.MatchString(name), firstWord != "" && strings.HasSuffix(document.SnakeCase(v.record.ShortName()), firstWord):
		rank = rankEventTime
	case namesChange.MatchString(name):
		rank = rankChange
	case namesBeginning.MatchString(name):
		rank = rankBeginning
	case namesHandling.MatchString(name):
		rank = rankHandling
	}
	if !v.ofEvent() {
		rank += rankNested * len(v.holders)
	}
	return rank
}

// suggestTime picks the instant that most likely says when the event happened. If that may be null, others follow it in a list.
func suggestTime(values []value) (when document.Paths, others []string) {
	var instants []value
	ranks := map[string]int{}
	for _, v := range values {
		if !v.many && (v.meaning.IsTimestamp() || v.schema.Logical.IsInstant()) && !namesOtherTime.MatchString(v.name) {
			// Among those of one rank, one that is never null is better, and then one that is surely an instant.
			ranks[v.path] = 2 * v.timeRank()
			if v.optional {
				ranks[v.path]++
			}
			instants = append(instants, v)
		}
	}
	if len(instants) == 0 {
		return document.Path(document.Timestamp), nil
	}
	better := func(a, b value) int {
		return cmp.Or(cmp.Compare(ranks[a.path], ranks[b.path]), cmp.Compare(b.confidence, a.confidence))
	}
	slices.SortStableFunc(instants, better)
	best := instants[0]
	when = document.Paths{Items: []string{best.path}, List: best.nullable()}
	complete := !best.nullable()
	if best.union != nil {
		when.Items, complete = firstInEachBranch(best.union, instants)
	}
	if !complete {
		last := document.Timestamp
		if i := slices.IndexFunc(instants, func(v value) bool { return !v.nullable() }); i >= 0 {
			last = instants[i].path
		}
		when.Items = append(when.Items, last)
	}
	for _, v := range instants {
		if better(best, v) == 0 && !when.Has(v.path) {
			others = append(others, v.path)
		}
	}
	return when, others
}

var (
	namesAnyID    = regexp.MustCompile(`(^|_)(id|uuid|guid)$`)
	namesEventID  = regexp.MustCompile(`^event_?(id|uuid|guid)$`)
	namesHeaderID = regexp.MustCompile(`^(message_?|msg_?)?(id|uuid|guid)$`)
	saysUnique    = regexp.MustCompile(`^(an? |the )?(globally )?unique (id|identifier|uuid) (of|for) (this|the|each|every) event\b[^ ]*$|unique (for|to) (each|every) (event|message)\b`)
	// namesShow has the words of a schema whose "event" is a concert, a match or a meeting, which many records mention.
	namesShow = regexp.MustCompile(`(^|_)(tickets?|seats?|venue|bets?|odds|market|sport|calendar|attendees?|attendance|rsvp|organi[sz]er|booking|registration)(_|$)|^event_(created|updated|changed|deleted|cancel+ed)`)
)

// identifiesEvent reports whether a value is plainly the id of one occurrence, and not that of a thing with many events.
func (v value) identifiesEvent() bool {
	plain := v.schema.Kind == avro.String || v.schema.Kind == avro.Long || v.schema.Logical == avro.UUID
	if !plain || v.optional || !v.ofEvent() {
		return false
	}
	if namesHeaderID.MatchString(v.name) {
		return v.inHeader() && strings.HasPrefix(v.name, "m") || saysUnique.MatchString(cluesOf(v.field).doc)
	}
	isShow := func(name string) bool { return namesShow.MatchString(document.SnakeCase(name)) }
	// A record with an id of its own, such as the `id` or the `scan_id` of a Scan, refers by event_id to something else.
	ownIDs := []string{"id", document.SnakeCase(v.record.ShortName()) + "_id"}
	doubtful := func(f *avro.Field) bool {
		return f != v.field && (isShow(f.Name) || slices.Contains(ownIDs, document.SnakeCase(f.Name)))
	}
	return namesEventID.MatchString(v.name) && !isShow(v.record.ShortName()) && !slices.ContainsFunc(v.record.Fields, doubtful)
}

// suggestID gives a field only if it is plainly the event's own id. A wrong id merges different events, while
// $offset at worst keeps a repeat. $content is safe where the record names what it is about, and a time
// finer than a second tells that thing's events apart. Otherwise what differs may be only in the Kafka key.
func suggestID(values []value, when document.Paths) document.Paths {
	ids := slices.DeleteFunc(slices.Clone(values), func(v value) bool { return !v.identifiesEvent() })
	if len(ids) > 0 && ids[0].union == nil {
		return document.Path(ids[0].path)
	}
	if len(ids) > 0 {
		if paths, complete := firstInEachBranch(ids[0].union, ids); complete {
			return document.Paths{Items: paths, List: true}
		}
	}
	coarse := func(v value) bool {
		wholeSeconds := v.meaning.Kind == TimestampSeconds && v.schema.Kind != avro.Double
		// A time that belongs to a thing, such as the day a user registered, is the same in all of its events.
		ofThing := v.timeRank() != rankEventTime && v.timeRank() != rankChange
		return when.Has(v.path) && (wholeSeconds || ofThing || v.confidence < stated)
	}
	namesThing := func(v value) bool { return !v.many && !v.optional && namesAnyID.MatchString(v.name) }
	if when.Has(document.Timestamp) || slices.ContainsFunc(values, coarse) || !slices.ContainsFunc(values, namesThing) {
		return document.Path(document.Offset)
	}
	return document.Path(document.Content)
}
