package statetables

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"countersign/ontology"
)

// ordered sorts events and their feeds by name, so that moving a feed in its document changes no job.
func ordered(inputs []*ontology.Input) []*ontology.Input {
	var sorted []*ontology.Input
	for _, in := range inputs {
		copied := *in
		copied.Feeds = slices.SortedFunc(slices.Values(in.Feeds), func(a, b *ontology.Feed) int { return strings.Compare(a.Name, b.Name) })
		sorted = append(sorted, &copied)
	}
	slices.SortFunc(sorted, func(a, b *ontology.Input) int { return strings.Compare(a.Event.Name, b.Event.Name) })
	return sorted
}

func recordInput(obj *ontology.Object, in *ontology.Input) Input {
	// The reader has timestamps as plain numbers, so their units count too.
	var units []string
	for _, path := range in.Paths() {
		units = append(units, path.Text+" "+string(path.Schema.Logical)+path.Declared.String())
	}
	slices.Sort(units)
	digest := sha256.Sum256([]byte(newReader(in).schema() + strings.Join(slices.Compact(units), ",")))
	record := Input{Event: in.Event.Name, Topic: in.Event.TopicName(), ID: in.Event.ID.String(), Time: in.Declared.Time().String(),
		Envelope: in.Event.Envelope, ReaderDigest: hex.EncodeToString(digest[:8])}
	for _, feed := range in.Feeds {
		record.Feeds = append(record.Feeds, recordFeed(obj, in, feed))
	}
	return record
}

func recordFeed(obj *ontology.Object, in *ontology.Input, feed *ontology.Feed) Feed {
	record := Feed{Name: feed.Name, Deletes: feed.Delete, Set: map[string]string{}, Diverts: diverts(obj, in, feed) || hasLog(in)}
	record.Converts = feedExpressions{input: in, feed: feed}.mayBeUnfit()
	if feed.Each != nil {
		record.Each = feed.Each.Text
	}
	if when := feed.When; when != nil {
		var values []string
		for _, v := range when.Values {
			values = append(values, string(when.Path.Type.JSON(v)))
		}
		slices.Sort(values)
		record.When = fmt.Sprintf("%s in (%s)", when.Path.Text, strings.Join(values, ", "))
	}
	for name, source := range feed.Set {
		switch {
		case source.Path == nil:
			record.Set[name] = "constant " + string(obj.Field(name).Type.JSON(source.Constant))
		case source.Negate:
			record.Set[name] = "negated " + source.Path.Text
		default:
			record.Set[name] = source.Path.Text
		}
	}
	return record
}
