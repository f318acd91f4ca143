package document

import (
	"strings"

	"countersign/internal/jsontree"
	"countersign/internal/mergerule"
	"countersign/internal/textcut"
)

const maxBuckets = 1 << 16

// maxGeneration is the highest generation that a table may ask for.
const maxGeneration = 1_000_000

func decodeObject(s slot, header Header) *Object {
	o := &Object{
		Header:  header,
		Key:     s.at("key").words(),
		Fields:  each(s.at("fields"), []string{"name", "was", "type", "doc", "rule", "module", "writers", "skip_null"}, decodeField),
		Feeds:   each(s.at("feeds"), []string{"event", "name", "when", "each", "delete", "set"}, decodeFeed),
		Links:   each(s.at("links"), []string{"name", "to", "via"}, decodeLink),
		Signals: each(s.at("signals"), []string{"name", "field", "becomes"}, decodeSignal),
	}
	o.Deprecated = s.at("deprecated").deprecations()
	table := s.at("table")
	if table.Node != nil && table.Shape == jsontree.Null {
		// A bare `table:` asks for a table, and says nothing of it yet.
		table.Node = jsontree.NewMapping()
	}
	if table.keys("refresh", "keep_snapshots", "engine", "changelog", "buckets", "compact_every", "writer", "generation") {
		o.Table = &Table{
			Refresh:       Refresh(table.need("refresh", "`stream`, or a batch interval such as 5m").duration("stream")),
			KeepSnapshots: table.need("keep_snapshots", "how far back the table can be read, such as 7d").duration(""),
			Engine:        choice(table.at("engine"), "deduplicate", "first-row", "aggregation", "partial-update"),
			Changelog:     choice(table.at("changelog"), "none", "input", "lookup", "full-compaction"),
			Buckets:       table.at("buckets").count(maxBuckets),
			CompactEvery:  table.at("compact_every").duration(""),
			Writer:        choice(table.at("writer"), FlinkWriter, ServerWriter),
			Generation:    table.at("generation").count(maxGeneration),
		}
	}
	return o
}

func decodeField(s slot) Field {
	written := s.need("type", "string, boolean, int, long, float, double, decimal(p,s), date, timestamp or bytes").word()
	f := Field{
		Name:     s.need("name", "what the field is called").name(snakeName),
		Was:      s.at("was").name(snakeName),
		Type:     strings.ToLower(strings.Join(strings.Fields(written), "")),
		Doc:      s.at("doc").prose(),
		Rule:     choice(s.at("rule"), mergerule.Names[Rule]()...),
		Module:   s.at("module").name(snakeName),
		Writers:  s.at("writers").words(),
		SkipNull: s.at("skip_null").flag(),
	}
	for _, writer := range f.Writers {
		s.at("writers").checkName(writer, snakeName)
	}
	return f
}

func decodeFeed(s slot) Feed {
	f := Feed{
		Event:  s.need("event", "the event that feeds the object").name(wideName),
		Name:   s.at("name").name(wideName),
		When:   decodeWhen(s.at("when")),
		Each:   s.at("each").word(),
		Delete: s.at("delete").flag(),
	}
	const hint = "a mapping from the object's fields to the event's, such as {order_id: order_id}"
	if set := s.need("set", hint); set.is(jsontree.Mapping, "Write "+hint+".") {
		f.Set = make(map[string]Source, len(set.Children))
		for _, member := range set.Children {
			target := set.below(member.Key, member)
			target.checkName(member.Key, snakeName)
			f.Set[strings.Clone(member.Key)] = decodeSource(target)
		}
	}
	return f
}

func decodeSource(s slot) Source {
	if s.Shape == jsontree.Text && strings.TrimSpace(s.Value) != "" {
		return Source{Field: s.word()}
	}
	if s.Shape != jsontree.Mapping {
		s.report(ruleValue, s.label()+" must be the path of a field of the event.", "For a constant, write {value: "+textcut.Bytes(string(s.JSON()), 40)+"}.")
		return Source{}
	}
	s.keys("field", "negate", "value")
	source := Source{Negate: s.at("negate").flag(), Value: s.at("value").constant()}
	if source.Value == nil {
		source.Field = s.need("field", "the path of a field of the event, or else `value` for a constant").word()
	} else if s.at("field").given() || source.Negate {
		s.report(ruleConflict, "A constant `value` takes neither `field` nor `negate`.", "Write {value: constant} or {field: path, negate: true}.")
	}
	return source
}

func decodeWhen(s slot) *When {
	if !s.keys("field", "equals", "in") {
		return nil
	}
	when := &When{Field: s.need("field", "the field of the event that is tested").word(), Equals: s.at("equals").constant()}
	for _, item := range s.at("in").items() {
		when.In = append(when.In, item.constant())
	}
	switch {
	case when.Equals == nil && len(when.In) == 0:
		s.at("equals").missing("equals", "the value that the field must hold, or else `in` with a list of values")
	case when.Equals != nil && len(when.In) > 0:
		s.report(ruleConflict, "`when` has both `equals` and `in`.", "Keep one of the two.")
	}
	return when
}

func decodeLink(s slot) Link {
	return Link{
		Name: s.need("name", "what the link is called").name(wideName),
		To:   s.need("to", "the object that it leads to").name(snakeName),
		Via:  s.needWords("via", "the fields that hold the other object's key"),
	}
}

func decodeSignal(s slot) Signal {
	signal := Signal{
		Name:    s.need("name", "what the signal is called").name(wideName),
		Field:   s.need("field", "the field that is watched").word(),
		Becomes: s.at("becomes").constant(),
	}
	if signal.Becomes == nil {
		s.at("becomes").missing("becomes", "the value that raises the signal")
	}
	return signal
}
