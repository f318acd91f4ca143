package statetables

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"countersign/internal/document"
	"countersign/internal/finding"
	"countersign/ontology"
)

// A feed's name means nothing to a table, except that it breaks a tie between two feeds of one event.
// So a feed keeps its ID when it gets a name or another one, and the job keeps its shape and its state.

var ruleFeedOrder = finding.Define("table-feed-order", finding.Note,
	"Two feeds of one event set the same field, and their new names let the other one win when both reach one row.")

// identifyFeeds gives each feed of an input the ID of the earlier feed that it continues, and sorts the feeds by their IDs.
func (l *Layout) identifyFeeds(in Input, previous *Layout) {
	before := previous.input(in.Event)
	earlier := before.Feeds
	sameName := func(was, is Feed) bool { return was.Name == is.Name }
	sameRows := func(was, is Feed) bool {
		return before.firstPath(was.Each) == in.firstPath(is.Each) && before.firstCondition(was) == in.firstCondition(is) &&
			was.Deletes == is.Deletes && previous.keySources(before, was) == l.keySources(in, is)
	}
	sameValues := func(was, is Feed) bool {
		return sameRows(was, is) && maps.Equal(previous.setByID(before, was), l.setByID(in, is))
	}
	unchanged := func(was, is Feed) bool { return sameName(was, is) && sameValues(was, is) }
	places := document.Pair(earlier, in.Feeds, unchanged, sameValues, sameName, sameRows)
	taken := map[string]bool{}
	for _, place := range places {
		if place >= 0 {
			taken[earlier[place].ID()] = true
		}
	}
	for i, place := range places {
		feed := &in.Feeds[i]
		id := feed.Name
		if place >= 0 {
			id = earlier[place].ID()
		}
		for place < 0 && taken[id] {
			id += "#"
		}
		if id != feed.Name {
			feed.KnownAs = &id
		}
	}
	slices.SortFunc(in.Feeds, func(a, b Feed) int { return strings.Compare(a.ID(), b.ID()) })
}

func (l *Layout) keySources(in Input, feed Feed) string {
	return joinMapped(l.PrimaryKey, func(part string) string { return in.firstSource(feed, part) }, ", ")
}

// setByID gives what a feed sets by the IDs of the columns.
func (l *Layout) setByID(in Input, feed Feed) map[int]string {
	set := make(map[int]string, len(feed.Set))
	for _, c := range l.Columns {
		if _, sets := feed.Set[c.Name]; sets {
			set[c.ID] = in.firstSource(feed, c.Name)
		}
	}
	return set
}

// feedID is the ID of one of the object's feeds.
func (l *Layout) feedID(in *ontology.Input, feed *ontology.Feed) string {
	for _, recorded := range l.input(in.Event.Name).Feeds {
		if recorded.Name == feed.Name {
			return recorded.ID()
		}
	}
	return feed.Name
}

// inJobOrder sorts events by their names, and their feeds as the layout records them.
func (l *Layout) inJobOrder(inputs []*ontology.Input) []*ontology.Input {
	sorted := ordered(inputs)
	for _, in := range sorted {
		slices.SortFunc(in.Feeds, func(a, b *ontology.Feed) int { return strings.Compare(l.feedID(in, a), l.feedID(in, b)) })
	}
	return sorted
}

// unnamedInputs is the layout's inputs with each feed's ID in the place of its name.
func (l *Layout) unnamedInputs() []Input {
	inputs := slices.Clone(l.Inputs)
	for i := range inputs {
		inputs[i].Feeds = slices.Clone(inputs[i].Feeds)
		for j, feed := range inputs[i].Feeds {
			inputs[i].Feeds[j].Name, inputs[i].Feeds[j].KnownAs = feed.ID(), nil
		}
	}
	return inputs
}

// reaches reports whether a feed sets a column or clears it.
func (f Feed) reaches(c Column) bool {
	_, sets := f.Set[c.Name]
	return sets || f.clears(c)
}

// contested names the fields in which the names of two feeds decide a tie.
func (l *Layout) contested(a, b Feed) (fields []string) {
	for _, c := range l.Columns {
		if c.Rule.Traits().ByAge() && a.reaches(c) && b.reaches(c) && a.Set[c.Name] != b.Set[c.Name] {
			fields = append(fields, fieldWords(c.Name, c.Role))
		}
	}
	return fields
}

// reversedTies tells of each two feeds that set one field, and whose names have changed their order.
func reversedTies(previous, next *Layout) (findings []finding.Finding) {
	for _, in := range next.Inputs {
		before := map[string]string{}
		for _, feed := range previous.input(in.Event).Feeds {
			before[feed.ID()] = feed.Name
		}
		for _, winner := range in.Feeds {
			for _, loser := range in.Feeds {
				ofWinner, hadWinner := before[winner.ID()]
				ofLoser, hadLoser := before[loser.ID()]
				if !hadWinner || !hadLoser || winner.Name <= loser.Name || ofWinner > ofLoser {
					continue
				}
				if fields := next.contested(winner, loser); len(fields) > 0 {
					findings = append(findings, ruleFeedOrder.At("feeds."+in.Event+"."+winner.Name,
						fmt.Sprintf("If one %s event reaches a row through both %s and %s, then %[2]s now sets %[4]s, since its name sorts last. Existing rows keep what the other one set.",
							in.Event, winner.Name, loser.Name, strings.Join(fields, ", ")),
						"Nothing, if no event does. Otherwise choose names that sort as the old ones did."))
				}
			}
		}
	}
	return findings
}
