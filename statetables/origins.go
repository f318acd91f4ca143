package statetables

import (
	"maps"
	"slices"
)

// origin is one way in which an event sets a field. Its paths are those under which the table first read the values.
type origin struct {
	// column is the ID of the field's column.
	column                            int
	source, each, when, id, time, key string
}

func (l *Layout) origin(in Input, feed Feed, field string) origin {
	o := origin{
		column: l.column(field).ID, source: in.firstSource(feed, field), each: in.firstPath(feed.Each), when: in.firstCondition(feed),
		id: in.firstList(in.ID), time: in.firstList(in.Time),
	}
	if l.ServerWrites() {
		// The server replays only what is new, and the same value under another key is.
		o.key = l.keySources(in, feed)
	}
	return o
}

func (l *Layout) origins() map[string]map[origin]bool {
	byEvent := map[string]map[origin]bool{}
	for _, in := range l.Inputs {
		byEvent[in.Event] = map[origin]bool{}
		for _, feed := range in.Feeds {
			for field := range feed.Set {
				byEvent[in.Event][l.origin(in, feed, field)] = true
			}
		}
	}
	return byEvent
}

// missingFrom names the layout's fields that have an origin in others but not in these.
func missingFrom(these, others map[origin]bool, l *Layout) []string {
	fields := map[string]bool{}
	for o := range others {
		if c := l.successor(Column{ID: o.column}); !these[o] && c != nil {
			fields[fieldWords(c.Name, c.Role)] = true
		}
	}
	return slices.Sorted(maps.Keys(fields))
}

// Summand says that a sum has counted an event.
type Summand struct {
	// Column is the ID of the sum's column.
	Column int    `json:"column"`
	Event  string `json:"event"`
}

// keepFormerSummands remembers each event that a sum has counted through a feed which has since been changed or removed.
func (l *Layout) keepFormerSummands(previous *Layout) {
	before, after := previous.origins(), l.origins()
	for _, sum := range previous.sums() {
		if l.successor(sum) == nil {
			continue
		}
		for _, former := range previous.FormerSummands {
			if former.Column == sum.ID {
				l.FormerSummands = append(l.FormerSummands, former)
			}
		}
		for _, in := range previous.Inputs {
			summand := Summand{Column: sum.ID, Event: in.Event}
			for o := range before[in.Event] {
				if o.column == sum.ID && !after[in.Event][o] && !slices.Contains(l.FormerSummands, summand) {
					l.FormerSummands = append(l.FormerSummands, summand)
				}
			}
		}
	}
}

// Backfill is a field that earlier events must still reach, through one feed that sets it or, by deleting the row, clears it.
type Backfill struct {
	// Feed is the feed's ID.
	Event, Feed string
	// Field is the FirstName of its column. It is empty if the feed sets nothing but the key, so that its events only make rows.
	Field string
}

// Backfills lists what the server replays earlier events for, when its table goes in place from an earlier layout to this one.
// A sum that has already counted an event in another way is left out, since it would count that event twice.
func (l *Layout) Backfills(earlier *Layout) []Backfill {
	return slices.DeleteFunc(l.newlyFed(earlier), l.countsTwice)
}

func (l *Layout) countsTwice(b Backfill) bool {
	c := l.columnOf(b)
	return c != nil && slices.Contains(l.FormerSummands, Summand{Column: c.ID, Event: b.Event})
}

// columnOf is nil for a backfill that only makes rows.
func (l *Layout) columnOf(b Backfill) *Column {
	if i := slices.IndexFunc(l.Columns, func(c Column) bool { return c.FirstName() == b.Field }); i >= 0 {
		return &l.Columns[i]
	}
	return nil
}

// newlyFed lists the fields that a feed sets or clears in a way in which no feed of an earlier layout did.
func (l *Layout) newlyFed(earlier *Layout) (fed []Backfill) {
	before := earlier.origins()
	for _, in := range l.Inputs {
		for _, feed := range in.Feeds {
			isNew := func(field string) bool { return !before[in.Event][l.origin(in, feed, field)] }
			var fields []string
			keyOnly := true
			for _, c := range l.Columns {
				_, sets := feed.Set[c.Name]
				if c.Role == RoleKey || !sets && !feed.clears(c) {
					continue
				}
				keyOnly = false
				if earlier.successor(c) == nil || sets && isNew(c.Name) || !sets && isNew(l.deletedFlag()) {
					fields = append(fields, c.FirstName())
				}
			}
			if keyOnly && isNew(l.PrimaryKey[0]) {
				fields = []string{""}
			}
			for _, field := range fields {
				fed = append(fed, Backfill{Event: in.Event, Feed: feed.ID(), Field: field})
			}
		}
		fed = append(fed, l.rivalsOf(fed, in)...)
	}
	return fed
}

// rivalsOf lists what renamed feeds must give again, because another feed of their event newly sets the same field.
// The table has their old names beside their values, and those would decide a tie.
func (l *Layout) rivalsOf(fed []Backfill, in Input) (again []Backfill) {
	for _, feed := range in.Feeds {
		if feed.KnownAs == nil {
			continue
		}
		for _, b := range fed {
			own, c := Backfill{Event: in.Event, Feed: feed.ID(), Field: b.Field}, l.columnOf(b)
			if b.Event == in.Event && c != nil && c.Rule.Traits().ByAge() && feed.reaches(*c) && !slices.Contains(fed, own) && !slices.Contains(again, own) {
				again = append(again, own)
			}
		}
	}
	return again
}
