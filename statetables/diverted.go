package statetables

import (
	"fmt"
	"slices"
	"strings"

	"countersign/internal/declared"
	"countersign/ontology"
)

// What reaches no row goes to the table of diverted rows: an event without its key,
// one with a value that does not fit its declared type, and a database's TRUNCATE.

// nullableKey names the parts of the key for which a feed may give null, which would fail the job.
func nullableKey(obj *ontology.Object, feed *ontology.Feed) []string {
	var names []string
	for _, f := range obj.Key {
		if feed.Set[f.Name].Nullable() {
			names = append(names, f.Name)
		}
	}
	return names
}

func diverts(obj *ontology.Object, in *ontology.Input, feed *ontology.Feed) bool {
	return len(nullableKey(obj, feed)) > 0 || feedExpressions{input: in, feed: feed}.mayBeUnfit()
}

// checked lists the paths whose values are converted for a feed. They include those that only
// the event's other feeds read, so that a bad record is left out by all of them or by none.
func (x feedExpressions) checked() []*ontology.Path {
	all := slices.Concat(x.input.Typed, x.feed.Paths())
	all = slices.DeleteFunc(all, func(path *ontology.Path) bool { return !x.conversion(path).needed() })
	slices.SortFunc(all, func(a, b *ontology.Path) int { return strings.Compare(convertedName(a), convertedName(b)) })
	return slices.CompactFunc(all, func(a, b *ontology.Path) bool { return convertedName(a) == convertedName(b) })
}

// mayBeUnfit reports whether a record on the topic can be valid Avro, and still be bad.
func (x feedExpressions) mayBeUnfit() bool {
	x.inRegister = false
	return mayBeUndated(x.input) || len(x.checked()) > 0
}

// unfit says what is wrong with a record, and is empty for a good one.
func (x feedExpressions) unfit() string {
	var faults []string
	for _, path := range x.checked() {
		isThere := x.column(path) + " IS NOT NULL"
		if path.MayBePlaceholder {
			isThere = "(" + x.unchanged(path) + ") IS FALSE"
		}
		fault := cast(literal(path.Text+" is no "+path.Declared.String()), "STRING")
		faults = append(faults, cases(isThere+" AND NOT ("+x.conversion(path).fits(x.converted(path))+")", fault))
	}
	if mayBeUndated(x.input) {
		faults = append(faults, cases(x.time()+" IS NULL", cast("'the time is null'", "STRING")))
	}
	if len(faults) == 0 {
		return cast("''", "STRING")
	}
	return "CONCAT_WS(', ', " + strings.Join(faults, ", ") + ")"
}

// divertedRows has the queries of one event that fill the table of diverted rows.
func (j job) divertedRows(in *ontology.Input) (queries []string) {
	place := identifier(kafkaPartition) + ", " + identifier(kafkaOffset)
	for _, feed := range in.Feeds {
		x := feedExpressions{input: in, feed: feed}
		if diverts(j.object, in, feed) {
			why, condition := whyDiverted(nullableKey(j.object, feed), x.mayBeUnfit())
			queries = append(queries, divertedFrom(j.feedName(in, feed), place, why, condition))
		}
		x.inRegister = true
		if j.backfilled(in) && len(x.checked()) > 0 {
			// A register's row has no place in Kafka, so its time tells where to find it.
			why, condition := whyDiverted(nil, true)
			queries = append(queries, divertedFrom(j.feedName(in, feed)+"/register", "-1, "+identifier(eventTime), why, condition))
		}
	}
	if hasLog(in) {
		queries = append(queries, fmt.Sprintf("SELECT %s, %s, %s\nFROM %s AS e WHERE %s = %s", cast(literal(in.Event.Name), "STRING"), place,
			cast("'TRUNCATE'", "STRING"), identifier(j.eventsName(in)), feedExpressions{input: in}.op(), literal(declared.OpTruncate)))
	}
	return queries
}

func divertedFrom(view, place, why, condition string) string {
	return fmt.Sprintf("SELECT %s, %s, %s\nFROM %s WHERE %s", identifier(eventSource), place, why, identifier(view), condition)
}

// whyDiverted gives the text of the column `missing` for a row of a feed's view, and the condition that the row is diverted.
// One query finds both kinds, since Flink converts a record again for each query that reads the view.
func whyDiverted(nullableKey []string, mayBeUnfit bool) (why, condition string) {
	isNull := func(name string) string { return identifier(name) + " IS NULL" }
	missing := joinMapped(nullableKey, func(name string) string { return cases(isNull(name), cast(literal(name), "STRING")) }, ", ")
	missing, lacksKey := "CONCAT_WS(', ', "+missing+")", joinMapped(nullableKey, isNull, " OR ")
	isUnfit := identifier(unfitValues) + " <> ''"
	switch {
	case !mayBeUnfit:
		return missing, lacksKey
	case len(nullableKey) == 0:
		return identifier(unfitValues), isUnfit
	}
	return cases(isUnfit, identifier(unfitValues), "TRUE", missing), isUnfit + " OR " + lacksKey
}
