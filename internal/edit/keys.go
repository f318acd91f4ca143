package edit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/document"
)

// A place is how far a path leads into a document.
type place struct {
	parent, node *node
	// rest is what remains of the path below node, and is empty if all of it exists.
	walked, rest string
}

// locate follows a dotted path. A label may hold dots itself, so the longest that fits is taken.
func locate(root *node, path string) (place, error) {
	at := place{node: root, rest: path}
	for at.rest != "" {
		var next *node
		var step string
		var ambiguous bool
		for _, child := range at.node.children {
			label := at.node.label(child)
			if label == "" || at.rest != label && !strings.HasPrefix(at.rest, label+".") || len(label) < len(step) {
				continue
			}
			next, step, ambiguous = child, label, label == step
		}
		if next == nil {
			break
		}
		if ambiguous {
			return at, fmt.Errorf("%s has two entries named %s; set the whole of it", at.walked, step)
		}
		at = place{parent: at.node, node: next, walked: join(at.walked, step), rest: strings.TrimPrefix(at.rest[len(step):], ".")}
	}
	return at, nil
}

func (at place) missing() error {
	step, _, _ := strings.Cut(at.rest, ".")
	return fmt.Errorf("%s has no %.100q%s", cmp.Or(at.walked, "the document"), step, choices(step, at.node.labels()))
}

const maxNewSteps = 4

// reach returns the node at a path. Where keys are missing it makes them, and the last one from empty.
func reach(root *node, path string, empty *node) (*node, error) {
	at, err := locate(root, path)
	if err != nil || at.rest == "" {
		return at.node, err
	}
	steps := strings.Split(at.rest, ".")
	// The keys of `types` are paths, and hold dots themselves.
	if field, ok := strings.CutPrefix(path, "types."); ok && root.get("kind").text() == string(document.KindEvent) {
		return root.ensure("types", mapping()).ensure(field, empty), nil
	}
	// Of a document's other keys only `table` holds a mapping, so anything else was meant as a field, or is misspelt.
	if !at.node.isMapping() || len(steps) > maxNewSteps || len(steps) > 1 && at.parent == nil && steps[0] != "table" {
		return nil, at.missing()
	}
	n := at.node
	for _, step := range steps[:len(steps)-1] {
		n = n.ensure(step, mapping())
	}
	return n.ensure(steps[len(steps)-1], empty), nil
}

// At returns the part of a document at a path, spelled as for the operation set.
func At(doc json.RawMessage, path string) (json.RawMessage, error) {
	at, err := locate(parse(doc), path)
	if err != nil {
		return nil, err
	}
	if at.rest != "" {
		return nil, at.missing()
	}
	return at.node.json(), nil
}

// valueOf reads an edit's value. Where any text may stand, one that looks like JSON is still text.
func valueOf(e Edit) *node {
	last := e.Path[strings.LastIndex(e.Path, ".")+1:]
	if slices.Contains([]string{"doc", "default", "value", "equals", "becomes"}, last) {
		return parse(e.Value)
	}
	return parse(e.Value).unquoted()
}

func (w *workspace) set(d *draft, e Edit) error {
	if e.Path == "kind" || e.Path == "name" {
		return errors.New("a document keeps its kind and its name; in `changes`, delete it and send a new one")
	}
	target, err := reach(d.tree, e.Path, &node{})
	if err == nil {
		target.become(valueOf(e))
	}
	return err
}

func (w *workspace) add(d *draft, e Edit) error {
	target, err := reach(d.tree, e.Path, list())
	if err != nil {
		return err
	}
	if e.Path == "erasure" && target.text() == "none" {
		target.become(list())
	}
	if (e.Path == "id" || e.Path == "time") && target.text() != "" {
		target.become(list(text(target.text())))
	}
	if !target.isList() {
		return fmt.Errorf("%s is not a list; use the op set", e.Path)
	}
	value := valueOf(e)
	if !value.isList() {
		value = list(value)
	}
	for _, item := range value.children {
		target.include(item)
	}
	return nil
}

func (w *workspace) remove(d *draft, e Edit) error {
	path := e.Path
	if item := parse(e.Value); item.text() != "" {
		path = join(path, item.text())
	} else if item != nil && !item.isNull() {
		return errors.New("`value` is the name of the entry to remove, as text")
	}
	at, err := locate(d.tree, path)
	if err != nil {
		return err
	}
	if at.rest != "" {
		return at.missing()
	}
	at.parent.remove(at.node)
	if erasure := d.tree.get("erasure"); erasure.isList() && len(erasure.children) == 0 {
		erasure.become(text("none"))
	}
	return nil
}

// subscribe widens the module's subscription to a source if it has one, and else makes one.
func (w *workspace) subscribe(source *draft, e Edit) error {
	kind, module := source.ref.Kind, cmp.Or(e.Module, w.module)
	if kind != document.KindEvent && kind != document.KindObject {
		return errors.New("`document` is the event or the object to subscribe to")
	}
	if module == "" {
		return errors.New("it lacks `module`, which is needed since you belong to none")
	}
	var found *draft
	for _, d := range w.readers(source.ref) {
		if d.ref.Kind == document.KindSubscription && d.tree.get("module").text() == module && d.tree.get("signal").text() == e.Signal {
			found = d
		}
	}
	if found == nil {
		ref := document.Ref{Kind: document.KindSubscription, Name: strings.TrimSuffix(module+"-"+source.ref.Name+"-"+e.Signal, "-")}
		if w.drafted(ref) != nil || w.catalog.Document(ref) != nil {
			return fmt.Errorf("%s is another subscription; send one with a name of its own in `changes`", ref)
		}
		found = &draft{ref: ref, tree: mapping(), given: true}
		found.Base = new(0)
		found.tree.set("kind", text(string(ref.Kind))).set("name", text(ref.Name)).set("module", text(module)).set(string(kind), text(source.ref.Name))
		if e.Signal != "" {
			found.tree.set("signal", text(e.Signal))
		}
		w.drafts = append(w.drafts, found)
	}
	if found.tree.get("reader") != nil && len(e.Fields) > 0 {
		return fmt.Errorf("%s already subscribes, with a reader schema; use add_field on %s", module, found.ref)
	}
	if e.Doc != "" {
		found.tree.set("doc", text(e.Doc))
	}
	for _, field := range e.Fields {
		found.tree.ensure("fields", list()).include(text(field))
	}
	return nil
}

// readers opens the documents that name an event or an object, in the catalog or among the changes.
func (w *workspace) readers(source document.Ref) []*draft {
	for _, dependent := range w.catalog.Dependents(source) {
		_, _ = w.open(dependent.Ref()) // One that is being deleted reads nothing.
	}
	var readers []*draft
	for _, d := range w.drafts {
		if d.ref.Name == "" || d.Delete != nil {
			continue
		}
		if d.tree == nil {
			d.tree = readDocument(d.Document)
		}
		if d.tree.get(string(source.Kind)).text() == source.Name || source.Kind == document.KindEvent && len(feedsOf(d, source.Name)) > 0 {
			readers = append(readers, d)
		}
	}
	return readers
}

func feedsOf(object *draft, event string) []*node {
	return slices.DeleteFunc(slices.Clone(object.tree.get("feeds").all()), func(feed *node) bool { return feed.get("event").text() != event })
}
