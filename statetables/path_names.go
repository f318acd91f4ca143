package statetables

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/finding"
)

// A field that an event renames with an alias still has the same values. So a path keeps the name under which the
// table first read it, and a feed that follows the rename has not changed: nothing is replayed, and a sum goes on.

// paths lists the paths that the table reads of the event. Keywords such as $offset are among them.
func (in Input) paths() []string {
	paths := slices.Concat(listed(in.ID), listed(in.Time))
	for _, feed := range in.Feeds {
		tested, _ := feed.condition()
		paths = append(paths, feed.Each, tested)
		for field := range feed.Set {
			paths = append(paths, feed.sourcePath(field))
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}

// firstPathsAfter works out KnownAs, from what the last layout read and the event's present schema.
func (in Input) firstPathsAfter(earlier Input, schema *avro.Schema) map[string]string {
	knownAs := map[string]string{}
	continued, taken := map[string]string{}, map[string]bool{}
	for _, path := range earlier.paths() {
		first := earlier.firstPath(path)
		continued[path], taken[first] = first, true
		if now := schema.Follow(path); continued[now] == "" {
			continued[now] = first
		}
	}
	for _, path := range in.paths() {
		first, continues := continued[path]
		if !continues {
			// A new field may have taken the first name of a renamed one.
			for first = path; taken[first]; {
				first += "#"
			}
		}
		if first != path {
			knownAs[path] = first
		}
	}
	if len(knownAs) == 0 {
		return nil // As in a layout that was read from JSON.
	}
	return knownAs
}

func (in Input) firstPath(path string) string { return cmp.Or(in.KnownAs[path], path) }

func (in Input) firstSource(feed Feed, field string) string {
	path := feed.sourcePath(field)
	switch {
	case path == "":
		return feed.Set[field]
	case strings.HasPrefix(feed.Set[field], "negated "):
		return "negated " + in.firstPath(path)
	}
	return in.firstPath(path)
}

func (in Input) firstCondition(feed Feed) string {
	tested, values := feed.condition()
	return in.firstPath(tested) + " in (" + values
}

// firstList keeps a list of one path apart from that path alone, since the two give different ids.
func (in Input) firstList(paths string) string {
	first := joinMapped(listed(paths), in.firstPath, ", ")
	if strings.HasPrefix(paths, "[") {
		return "[" + first + "]"
	}
	return first
}

// stateLostByRenames warns where a job with sums cannot start from its savepoint, because an event's id or a feed's array has another name.
func stateLostByRenames(previous, next *Layout) (findings []finding.Finding) {
	if next.ServerWrites() || !next.streams() || !next.continuesSums(previous) {
		return nil
	}
	for _, in := range next.Inputs {
		before := previous.input(in.Event)
		renamed := in.ID != before.ID && in.firstList(in.ID) == before.firstList(before.ID)
		for _, feed := range in.Feeds {
			renamed = renamed || slices.ContainsFunc(before.Feeds, func(was Feed) bool {
				return feed.Each != was.Each && in.firstPath(feed.Each) == before.firstPath(was.Each)
			})
		}
		if renamed {
			findings = append(findings, ruleFeedChanged.At("feeds."+in.Event,
				fmt.Sprintf("Event %s renames its id or an array that a feed goes through. The job of table %s must then start without its savepoint, and would sum a repeat of an earlier event again.", in.Event, next.Table),
				"Follow the migration's steps, and make sure that no producer sends an earlier event again."))
		}
	}
	return findings
}
