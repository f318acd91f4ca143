package statetables

import (
	"fmt"
	"slices"
	"strings"

	"countersign/internal/declared"
	"countersign/ontology"
)

// A repeated event changes a row in two cases only: a sum would count it, and one that is dated
// on arrival would be newer than its first copy. Only then does a job remember which events it has seen.

// plainlyIdentified reports whether an event's repeats can be dropped as it is read, before any feed has it.
func plainlyIdentified(in *ontology.Input) bool {
	return in.ID != nil && in.ID.Declared.Kind == "" && !slices.ContainsFunc(in.Feeds, func(feed *ontology.Feed) bool {
		return feedExpressions{input: in, feed: feed}.mayBeUnfit()
	})
}

// distinctName is what feeds read. Events that come from a register too are remembered once both have been fed.
func (j job) distinctName(in *ontology.Input) string {
	if (feedsSum(j.object, in) || datedOnArrival(in)) && plainlyIdentified(in) && !j.backfilled(in) {
		return j.eventsName(in) + "/once"
	}
	return j.eventsName(in)
}

// dropsRepeats reports whether the job drops repeats among the rows of one feed.
func (j job) dropsRepeats(in *ontology.Input, feed *ontology.Feed) bool {
	sums := slices.ContainsFunc(j.layout.sums(), func(c Column) bool { _, set := feed.Set[c.Name]; return set })
	if in.Declared.IDForm() == declared.ByOffset {
		return sums && j.backfilled(in)
	}
	return (sums || datedOnArrival(in)) && (j.backfilled(in) || !plainlyIdentified(in))
}

// firstCopies drops the repeats among some rows that are called e, and whose column `dated` has their time.
// Keeping the first by processing time keeps a stream free of retractions.
func (j job) firstCopies(in *ontology.Input, rows, identity, dated string) string {
	order := kafkaOffset
	if j.layout.streams() {
		order = arrivedAt
	} else if datedOnArrival(in) {
		order = dated
	}
	return fmt.Sprintf("SELECT * FROM (\n  SELECT e.*, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY e.%s ASC) AS `copy-number`\n  FROM %s AS e\n) WHERE `copy-number` = 1",
		identity, identifier(order), rows)
}

// hasFinalView reports whether a feed's rows go through a view of their own on their way to the table.
func (j job) hasFinalView(in *ontology.Input, feed *ontology.Feed) bool {
	return j.backfilled(in) || j.dropsRepeats(in, feed) || feedExpressions{input: in, feed: feed}.mayBeUnfit()
}

// finalView has a feed's rows from the topic and the register, without bad records and repeats.
func (j job) finalView(in *ontology.Input, feed *ontology.Feed) string {
	name := j.feedName(in, feed)
	views := []string{name}
	if j.backfilled(in) {
		views = append(views, name+"/register")
	}
	rows := joinMapped(views, func(view string) string {
		if (feedExpressions{input: in, feed: feed}).mayBeUnfit() {
			return "SELECT * FROM " + identifier(view) + " WHERE " + identifier(unfitValues) + " = ''"
		}
		return "SELECT * FROM " + identifier(view)
	}, "\n  UNION ALL\n  ")
	if j.dropsRepeats(in, feed) {
		if j.layout.streams() {
			rows = fmt.Sprintf("SELECT *, PROCTIME() AS %s FROM (%s)", identifier(arrivedAt), rows)
		}
		identity := []string{"e." + identifier(identityColumn(in)), "e." + identifier(eventSource)}
		rows = j.firstCopies(in, "("+rows+")", strings.Join(identity, ", "), eventTime)
	}
	return createView(name+"/all", rows)
}

// identityColumn is the column of a feed's view that is the same for a repeat.
func identityColumn(in *ontology.Input) string {
	if in.Declared.IDForm() == declared.ByField {
		return eventID
	}
	return eventIdentity
}
