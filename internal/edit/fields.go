package edit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"countersign/internal/document"
)

// schema is an event's schema or a subscription's reader, and nil for any other document.
func (d *draft) schema() *node {
	for _, key := range []string{"schema", "reader"} {
		if schema := d.tree.get(key); schema != nil {
			schema.become(schema.unquoted())
			return schema
		}
	}
	return nil
}

// fieldsAt returns the list that holds, or would hold, the field at a path, and the field's own name.
func (d *draft) fieldsAt(path string) (fields *node, name string, err error) {
	switch schema := d.schema(); {
	case schema != nil:
		return schemaFields(schema, path)
	case d.ref.Kind == document.KindObject:
		return d.tree.ensure("fields", list()), strings.TrimPrefix(path, "fields."), nil
	case d.ref.Kind == document.KindRegister:
		return nil, "", fmt.Errorf("a register's columns follow its event; make the edit on event/%s", d.tree.get("event").text())
	case d.ref.Kind == document.KindSubscription:
		return nil, "", errors.New("this subscription only lists names; use the op add or remove, with the path fields")
	}
	return nil, "", errors.New("the document has no fields")
}

func (d *draft) fieldAt(path string) (fields, field *node, err error) {
	fields, name, err := d.fieldsAt(path)
	if err != nil {
		return nil, nil, err
	}
	if field = fields.child(name); !field.isMapping() {
		return nil, nil, noField(fields, name)
	}
	return fields, field, nil
}

func (w *workspace) addField(d *draft, e Edit) error {
	fields, name, err := d.fieldsAt(e.Path)
	if err != nil {
		return err
	}
	field := mapping().set("name", text(name))
	if err := d.shapeField(field, e); err != nil {
		return err
	}
	// The very same field is no fault: a client sends a call again when its answer was lost.
	if existing := fields.child(name); existing != nil && !existing.equal(field) {
		return fmt.Errorf("the field exists, as %.300s; use change_field", existing.json())
	}
	fields.include(field)
	return nil
}

func (w *workspace) changeField(d *draft, e Edit) error {
	_, field, err := d.fieldAt(e.Path)
	if err != nil {
		return err
	}
	defined := definitionsIn(d.schema())
	err = d.shapeField(field, e)
	defined.restore(d.schema())
	return err
}

func (d *draft) shapeField(field *node, e Edit) error {
	if parse(e.Type).isNull() {
		e.Type = nil
	}
	if d.ref.Kind != document.KindObject {
		return shapeAvroField(field, e)
	}
	if fallback := parse(e.Default); fallback != nil && !fallback.isNull() || e.Required != nil && *e.Required {
		return errors.New("an object's field has no `default` or `required`: it is null until a feed sets it")
	}
	if e.Type != nil {
		field.set("type", parse(e.Type))
	}
	for _, pair := range [][2]string{{"doc", e.Doc}, {"rule", e.Rule}, {"module", e.Module}} {
		if key, value := pair[0], pair[1]; value != "" {
			field.set(key, text(value))
		}
	}
	for _, label := range slices.Sorted(maps.Keys(e.From)) {
		feed, err := d.feed(strings.TrimPrefix(label, "event/"))
		if err != nil {
			return err
		}
		feed.ensure("set", mapping()).set(field.get("name").text(), parse(e.From[label]).unquoted())
	}
	return nil
}

// feed finds a feed by its event, or by "event.name". A new one takes the key from the event's fields of the same names.
func (d *draft) feed(label string) (*node, error) {
	feeds := d.tree.ensure("feeds", list())
	if feed := feeds.child(label); feed.isMapping() {
		return feed, nil
	}
	switch named := feedsOf(d, label); {
	case len(named) == 1:
		return named[0], nil
	case len(named) > 1:
		return nil, fmt.Errorf("%s has several feeds; in `from`, name each of %s that sets the field", label, strings.Join(list(named...).labels(), ", "))
	}
	set := mapping()
	for _, part := range d.tree.get("key").all() {
		set.set(part.text(), part)
	}
	feed := mapping().set("event", text(label)).set("set", set)
	feeds.include(feed)
	return feed, nil
}

// removeField also takes the field out of its own document's other keys. What others read of it is theirs to give up.
func (w *workspace) removeField(d *draft, e Edit) error {
	fields, field, err := d.fieldAt(e.Path)
	if err != nil {
		return err
	}
	defined := definitionsIn(d.schema())
	fields.remove(field)
	defined.restore(d.schema())
	for _, feed := range d.tree.get("feeds").all() {
		feed.get("set").remove(feed.get("set").get(field.get("name").text()))
	}
	personal := d.tree.get("personal")
	for _, path := range slices.Clone(personal.all()) {
		if within(path.text(), e.Path) {
			personal.remove(path)
		}
	}
	return nil
}

// within reports whether a path is that of a field, or of a part of it.
func within(path, field string) bool {
	return strings.HasPrefix(withoutBrackets(path)+".", withoutBrackets(field)+".")
}

// renameField renames the field wherever it is named, in other documents too, whose owners must then sign.
func (w *workspace) renameField(d *draft, e Edit) error {
	fields, field, err := d.fieldAt(e.Path)
	if err != nil {
		return err
	}
	from, to := field.get("name").text(), e.To[strings.LastIndex(e.To, ".")+1:]
	if fields.child(to) != nil {
		return fmt.Errorf("there is a field %.100q already", to)
	}
	field.set("name", text(to))
	if d.ref.Kind == document.KindObject {
		w.renameInObject(d, from, to)
		return nil
	}
	// An alias lets the new name read what was written under the old. A name that was only ever proposed needs none.
	aliases := field.ensure("aliases", list())
	aliases.remove(aliases.child(to))
	if d.ref.Kind != document.KindEvent || w.published(d.ref, e.Path) {
		aliases.include(text(from))
	}
	if len(aliases.children) == 0 {
		field.remove(aliases)
	}
	if d.ref.Kind == document.KindEvent {
		w.renameInEvent(d, renaming{e.Path, to})
	}
	return nil
}

// published reports whether the catalog's event has a field of this name, at any depth: the way to it may have been renamed too.
func (w *workspace) published(event document.Ref, path string) bool {
	name := "." + withoutBrackets(path[strings.LastIndex(path, ".")+1:])
	return slices.ContainsFunc(fieldsOf(w.catalog, event), func(known string) bool { return strings.HasSuffix("."+known, name) })
}

// A renaming gives the field at a path another name.
type renaming struct{ path, to string }

// apply rewrites the paths that lead to or through the field. Each node is a path, or a list of them.
func (r renaming) apply(nodes ...*node) {
	for _, n := range nodes {
		r.apply(n.all()...)
		if n.text() != "" && within(n.text(), r.path) {
			steps := strings.Split(n.text(), ".")
			step := &steps[strings.Count(r.path, ".")]
			*step = r.to + (*step)[len(strings.TrimRight(*step, "[]{}")):]
			n.scalar = strings.Join(steps, ".")
		}
	}
}

func (w *workspace) renameInEvent(event *draft, r renaming) {
	r.apply(event.tree.get("id"), event.tree.get("time"), event.tree.get("personal"))
	for _, d := range w.readers(event.ref) {
		if d.ref.Kind == document.KindSubscription {
			r.apply(d.tree.get("fields"))
		}
		r.apply(d.tree.get("sort"))
		for _, erasable := range d.tree.get("erasure").all() {
			r.apply(erasable.get("subject"), erasable.get("fields"))
		}
		for _, feed := range feedsOf(d, event.ref.Name) {
			r.applyToFeed(feed)
		}
	}
}

func (r renaming) applyToFeed(feed *node) {
	sources := []*node{feed.get("when").get("field")}
	for _, source := range feed.get("set").all() {
		if source.isMapping() {
			source = source.get("field")
		}
		sources = append(sources, source)
	}
	each := feed.get("each")
	if inElement, ok := strings.CutPrefix(withoutBrackets(r.path), withoutBrackets(each.text())+"."); ok && each != nil {
		renaming{document.Each + "." + inElement, r.to}.apply(sources...)
	}
	r.apply(append(sources, each)...)
}

func (w *workspace) renameInObject(object *draft, from, to string) {
	r := renaming{from, to}
	r.apply(object.tree.get("key"))
	for _, feed := range object.tree.get("feeds").all() {
		if source := feed.get("set").get(from); source != nil {
			source.key = to
		}
	}
	for _, link := range object.tree.get("links").all() {
		r.apply(link.get("via"))
	}
	for _, signal := range object.tree.get("signals").all() {
		r.apply(signal.get("field"))
	}
	for _, subscription := range w.readers(object.ref) {
		r.apply(subscription.tree.get("fields"))
	}
}
