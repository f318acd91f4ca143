package ontology

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/finding"
)

// A feed's name breaks ties inside a column in which a space ends it, so it has nothing that sorts before one.
var feedNameSyntax = regexp.MustCompile(`^[^\x00-\x20]*$`)

func (b *binder) bindFeeds() {
	var events []string
	feeds := map[string][]*document.Feed{}
	for i := range b.doc.Feeds {
		feed := &b.doc.Feeds[i]
		if feeds[feed.Event] == nil {
			events = append(events, feed.Event)
		}
		feeds[feed.Event] = append(feeds[feed.Event], feed)
	}
	for _, name := range events {
		b.checkFeedNames(name, feeds[name])
		b.bindInput(name, feeds[name])
	}
}

func (b *binder) checkFeedNames(event string, feeds []*document.Feed) {
	taken := map[string]bool{}
	for _, feed := range feeds {
		switch {
		case !feedNameSyntax.MatchString(feed.Name):
			b.report(ruleFeedName, "feeds."+event+".name", fmt.Sprintf("The feed name %q has a space or a control character.", feed.Name),
				"Use one word, such as outgoing or stock_out.")
		case len(feeds) > 1 && (feed.Name == "" || taken[feed.Name]):
			b.report(ruleFeedName, "feeds."+event+".name",
				fmt.Sprintf("Event %s has %d feeds in object %s, and they do not each have a name of their own.", event, len(feeds), b.doc.Name),
				"Give each a different `name`, such as outgoing and incoming. It decides which wins when both set one row.")
			return
		}
		taken[feed.Name] = true
	}
}

func longestKeptFirst(a, b *document.Register) int {
	switch {
	case a.Retention.Outlasts(b.Retention):
		return -1
	case b.Retention.Outlasts(a.Retention):
		return 1
	}
	return strings.Compare(a.Name, b.Name)
}

func (b *binder) bindInput(name string, feeds []*document.Feed) {
	cause, path := document.Ref{Kind: document.KindEvent, Name: name}, "feeds."+name
	event, schema := b.catalog.Event(name)
	if event == nil {
		b.reportAgainst(cause, ruleEventUnknown, path, fmt.Sprintf("Event %s feeds %s, but there is no such event.", name, b.subject()),
			"Correct the name, keep or add the event, or remove the feed in the same proposal.")
		return
	}
	if schema == nil || schema.Kind != avro.Record {
		b.reportAgainst(cause, ruleEventUnknown, path, fmt.Sprintf("Event %s feeds %s, but its schema is not a valid Avro record.", name, b.subject()),
			"Give the event a schema of type record.")
		return
	}
	in := &Input{Event: event, Schema: schema, Registers: b.catalog.RegistersOf(name)}
	slices.SortFunc(in.Registers, longestKeptFirst)
	whole := feedBinder{binder: b, input: in, path: path}
	in.ID = whole.identity("id", event.ID.String(), "string, int or long", String, Int, Long)
	in.Time = whole.identity("time", event.Time.String(), "timestamp-millis, timestamp-micros or timestamp-nanos", Timestamp)
	for _, declared := range feeds {
		one := whole
		if declared.Name != "" {
			one.path += "." + declared.Name
		}
		in.Feeds = append(in.Feeds, one.bind(declared))
	}
	b.object.Inputs = append(b.object.Inputs, in)
	if b.doc.Table == nil || in.ID == nil || in.Time == nil {
		return
	}
	if record := recursiveRecord(in.Paths()); record != nil {
		whole.fail(ruleFeedType, "", fmt.Sprintf("Event %s feeds %s through %s inside itself, and SQL has no recursive types.", name, b.subject(), record.Name),
			"Put the value in a field that is reached without passing through that record twice.")
	}
}

// feedBinder binds one feed. All that it reports is against the feed's event.
type feedBinder struct {
	*binder
	input *Input
	path  string
	each  *Path
}

func (b *feedBinder) fail(rule finding.Rule, key, message, fix string) {
	b.reportAgainst(b.input.Event.Ref(), rule, b.path+key, message, fix)
}

func (b *feedBinder) identity(key, text, types string, kinds ...Kind) *Path {
	var problem string
	path, err := resolve(b.input.Schema, nil, text)
	switch {
	case text == "":
		problem = fmt.Sprintf("it has no `%s`", key)
	case err != nil:
		problem = fmt.Sprintf("its `%s` is %s, and %s", key, text, err.problem)
	case path.nullable:
		problem = fmt.Sprintf("its `%s`, %s, may be null", key, text)
	case !slices.Contains(kinds, path.Type.Kind) || path.Schema.Kind == avro.Enum:
		problem = fmt.Sprintf("its `%s`, %s, is of type %s", key, text, describe(path.Schema))
	default:
		return path
	}
	b.fail(ruleEventIdentity, "."+key, fmt.Sprintf("Event %s feeds %s, but %s.", b.input.Event.Name, b.subject(), problem),
		fmt.Sprintf("In event %s, set `%s` to a field that is never null and is of type %s.", b.input.Event.Name, key, types))
	return nil
}

func (b *feedBinder) bind(declared *document.Feed) *Feed {
	feed := &Feed{Name: declared.Name, Set: map[string]Source{}}
	if declared.Each != "" {
		if b.each = b.bindEach(declared.Each); b.each == nil {
			return feed
		}
		feed.Each = b.each
	}
	if declared.When != nil {
		feed.When = b.bindWhen(declared.When)
	}
	for _, f := range b.object.Key {
		if _, set := declared.Set[f.Name]; !set {
			b.fail(ruleFeedKey, ".set."+f.Name,
				fmt.Sprintf("The feed from %s does not set %s, which is part of the key of %s.", b.input.Event.Name, f.Name, b.subject()),
				fmt.Sprintf("Add %s to its `set`. If the event does not carry it, add it to the event first.", f.Name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(declared.Set)) {
		f := b.object.Field(name)
		if f == nil {
			b.report(ruleFeedTarget, b.path+".set."+name, fmt.Sprintf("The feed from %s sets %s, which is not a field of %s.", b.input.Event.Name, name, b.doc.Name),
				"Add it to `fields`, or remove it from the feed."+b.fieldChoices(name))
			continue
		}
		b.checkWriter(f)
		source := b.bindSource(f, declared.Set[name])
		feed.Set[name] = source
		f.Personal = f.Personal || b.personal(source.Path) || !f.IsKey() && feed.When != nil && b.personal(feed.When.Path)
	}
	return feed
}

func (b *feedBinder) personal(path *Path) bool {
	return path != nil && path.Within(b.input.Event.Personal...)
}

// find resolves a path. The role completes "The field P of event E …".
func (b *feedBinder) find(key, text, role string) *Path {
	path, err := resolve(b.input.Schema, b.each, text)
	if err != nil {
		b.fail(ruleFeedSource, key, b.sentence(text, role, err.problem), err.fix)
	}
	return path
}

func (b *feedBinder) sentence(path, role, problem string) string {
	return fmt.Sprintf("The field %s of event %s %s %s, but %s.", path, b.input.Event.Name, role, b.subject(), problem)
}

func (b *feedBinder) bindEach(text string) *Path {
	const role = "is the `each` of a feed of"
	path := b.find(".each", text, role)
	switch {
	case path == nil:
	case path.Schema.Kind != avro.Array:
		b.fail(ruleFeedType, ".each", b.sentence(text, role, "it is of type "+describe(path.Schema)), "Name an array in `each`, or remove it.")
	case !hasSQLType(path.Schema):
		b.fail(ruleFeedType, ".each", b.sentence(text, role, "its elements are a union or null, which a job cannot read"),
			"Give the elements one type, such as a record with an optional field for each branch.")
	default:
		return path
	}
	return nil
}

// hasSQLType need not look into a record, of which a job reads only the fields that paths name.
func hasSQLType(s *avro.Schema) bool {
	if s, _ = s.Optional(); s.Element != nil {
		return hasSQLType(s.Element)
	}
	return s.Kind != avro.Union && s.Kind != avro.Null
}

func (b *feedBinder) bindWhen(when *document.When) *Condition {
	const role = "is the `when` of a feed of"
	path := b.find(".when", when.Field, role)
	if path == nil {
		return nil
	}
	raws := when.In
	if when.Equals != nil {
		raws = []json.RawMessage{when.Equals}
	}
	if len(raws) == 0 || when.Equals != nil && len(when.In) > 0 {
		b.fail(ruleFeedType, ".when", b.sentence(when.Field, role, "it is not clear what it is compared with"), "Give either `equals`, or `in` with at least one value.")
		return nil
	}
	if path.Type.Kind == "" || path.Type.floating() {
		b.fail(ruleFeedType, ".when", b.sentence(when.Field, role, "values of type "+describe(path.Schema)+" cannot be compared exactly"),
			"Test a string, an enum, a boolean or a whole number.")
		return nil
	}
	condition := &Condition{Path: path}
	for _, raw := range raws {
		value, ok := path.Type.Parse(raw)
		switch {
		case !ok:
			b.fail(ruleFeedType, ".when", b.sentence(when.Field, role, fmt.Sprintf("it is of type %s and can never be %s", describe(path.Schema), raw)), spelling(path.Type))
		case value != nil && !path.admits(value):
			b.fail(ruleFeedType, ".when", b.sentence(when.Field, role, fmt.Sprintf("its enum has no symbol %s", raw)),
				"Keep or add the symbol, or change `when` in the same proposal."+choices(value.(string), path.Schema.Symbols))
		}
		condition.Values = append(condition.Values, value)
	}
	return condition
}

// admits reports whether an event can carry the value at the path.
func (p *Path) admits(v Value) bool {
	if v == nil {
		return p.nullable
	}
	symbol, _ := v.(string)
	return p.Schema.Kind != avro.Enum || slices.Contains(p.Schema.Symbols, symbol)
}

func (b *feedBinder) checkWriter(f *Field) {
	event := b.input.Event
	if f.IsKey() || event.Module == f.Module || slices.Contains(b.doc.Field(f.Name).Writers, event.Module) {
		return
	}
	b.fail(ruleFeedOwner, ".set."+f.Name,
		fmt.Sprintf("Event %s of module %s sets the field %s of %s, which belongs to module %s.", event.Name, event.Module, f.Name, b.subject(), f.Module),
		fmt.Sprintf("Add %[1]s to the `writers` of %[2]s, which %[3]s must sign, or feed a field with `module: %[1]s`.", event.Module, f.Name, f.Module))
}

func (b *feedBinder) bindSource(f *Field, declared document.Source) Source {
	key := ".set." + f.Name
	if f.Type.Kind == "" {
		return Source{}
	}
	if declared.Value != nil {
		return b.bindConstant(key, f, declared)
	}
	role := fmt.Sprintf("feeds the field %s of", f.Name)
	path := b.find(key, declared.Field, role)
	switch {
	case path == nil:
	case !f.Type.Holds(path.Type):
		b.fail(ruleFeedType, key, b.sentence(path.Text, role, fmt.Sprintf("its type %s does not fit into %s", describe(path.Schema), f.Type)), refit(f, path))
	case declared.Negate && !f.Type.numeric():
		b.fail(ruleFeedType, key, b.sentence(path.Text, role, fmt.Sprintf("a %s cannot be negated", f.Type)), "Remove `negate`.")
	case f.IsKey() && path.nullable && b.doc.Table != nil:
		b.fail(ruleFeedNullKey, key, b.sentence(path.Text, role, "it may be null, and an event without its key is diverted"),
			"Make the field required, or watch the table of diverted rows.")
	}
	return Source{Path: path, Negate: declared.Negate}
}

func refit(f *Field, path *Path) string {
	switch {
	case path.Type.Kind != "":
		return fmt.Sprintf("Make the field %s a %s, or feed it from a field whose values fit into %s.", f.Name, path.Type, f.Type)
	case path.Schema.Kind == avro.Array:
		return "Name the array in the feed's `each`, and read its element as $each."
	case path.Schema.Kind == avro.Record:
		return fmt.Sprintf("Name one field of the record, as %s.FIELD.", path.Text)
	default:
		return fmt.Sprintf("No field can hold a %s. Feed %s from a field whose values fit into %s.", describe(path.Schema), f.Name, f.Type)
	}
}

func (b *feedBinder) bindConstant(key string, f *Field, declared document.Source) Source {
	value, ok := f.Type.Parse(declared.Value)
	sets := fmt.Sprintf("The feed from %s sets %s to %s", b.input.Event.Name, f.Name, declared.Value)
	switch {
	case declared.Field != "" || declared.Negate:
		b.report(ruleFeedType, b.path+key, sets+", and also has `field` or `negate`.", "Give either `value`, or `field` and perhaps `negate`.")
	case !ok:
		b.report(ruleFeedType, b.path+key, fmt.Sprintf("%s, which is not a value of type %s.", sets, f.Type), spelling(f.Type))
		value = nil
	case value == nil && f.IsKey():
		b.report(ruleFeedKey, b.path+key, sets+", but it is part of the key.", "Set it from a field of the event, or to a value.")
	case value == nil && !f.TakesNull():
		b.report(ruleFeedType, b.path+key, sets+", but the field ignores nulls.", "Remove it from the feed. Only a latest field without skip_null can be cleared.")
	}
	return Source{Constant: value}
}

// spelling says how a document writes a constant of the type.
func spelling(t Type) string {
	examples := map[Kind]string{
		String: `text, in quotes if it looks like a number or a boolean`, Boolean: "true or false",
		Int: "a whole number within 32 bits", Long: "a whole number within 64 bits", Float: "a number", Double: "a number",
		Decimal: fmt.Sprintf("a number with at most %d digits before the point and %d after it", t.Precision-t.Scale, t.Scale),
		Date:    `a date such as "2026-10-20"`, Timestamp: `an instant such as "2026-10-20T06:05:00Z"`, Bytes: "the bytes in base64",
	}
	return "Write " + examples[t.Kind] + "."
}
