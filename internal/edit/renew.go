package edit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"countersign/registry"
)

// Behind reports whether the document that a change is about has moved from the version that it builds on.
func Behind(catalog *registry.Catalog, change registry.Change) bool {
	entry := catalog.Entry(RefOf(change))
	return entry != nil && change.Base != nil && *change.Base != entry.Version && (*change.Base != 0 || !entry.Deleted)
}

// Renew makes a change that is behind again, on the present version. Base is the document that
// it built on, or nil. What others did since is kept, and Renew fails where both changed one thing.
func Renew(catalog *registry.Catalog, change registry.Change, base json.RawMessage) (registry.Change, error) {
	ref := RefOf(change)
	entry := catalog.Entry(ref)
	if entry.Deleted {
		return change, fmt.Errorf("%s has been deleted", ref)
	}
	change.Base = new(entry.Version)
	if change.Delete != nil {
		return change, nil
	}
	merged, err := merge("", parse(base), readDocument(change.Document), treeOf(entry.Document))
	if err != nil {
		return change, fmt.Errorf("%s is now at version %d, and %w", ref, entry.Version, err)
	}
	change.Document = merged.json()
	return change, nil
}

// merge gives what has the changes from base to ours and those from base to theirs. Nil stands for what is not there.
func merge(path string, base, ours, theirs *node) (*node, error) {
	switch {
	case ours.equal(base), ours.equal(theirs):
		return theirs, nil
	case theirs.equal(base):
		return ours, nil
	case base == nil && ours.isList():
		base = list()
	}
	if !mergeable(base, ours, theirs) {
		return nil, fmt.Errorf("both that and the proposal change %s", cmp.Or(path, "the whole of it"))
	}
	merged := &node{opens: theirs.opens, key: theirs.key}
	labels, inBase, inOurs, inTheirs := theirs.labels(), base.byLabel(), ours.byLabel(), theirs.byLabel()
	for _, label := range ours.labels() {
		if inTheirs[label] == nil {
			labels = append(labels, label)
		}
	}
	for _, label := range labels {
		child, err := merge(join(path, label), inBase[label], inOurs[label], inTheirs[label])
		if err != nil {
			return nil, err
		}
		if child != nil {
			merged.children = append(merged.children, child)
		}
	}
	return merged, nil
}

// orderedLists are those in which an item means something else in another place, or beside other items.
var orderedLists = []string{"key", "sort", "via", "type", "default"}

// mergeable reports whether three values can be merged child by child.
func mergeable(base, ours, theirs *node) bool {
	for _, n := range []*node{base, ours, theirs} {
		if n == nil || n.opens == 0 || n.opens != base.opens || !n.labelled() {
			return false
		}
	}
	if base.isMapping() {
		return true
	}
	if slices.Contains(orderedLists, theirs.key) {
		// Two changes inside the one record of an optional field are no change to its union.
		return slices.Equal(base.labels(), ours.labels()) && slices.Equal(base.labels(), theirs.labels())
	}
	// The merged list has their order, which would lose a reordering of ours.
	return slices.Equal(shared(base, ours), shared(ours, base))
}

// labelled reports whether each child has a label of its own.
func (n *node) labelled() bool {
	children := n.byLabel()
	return children[""] == nil && len(children) == len(n.children)
}

// shared lists the labels of one list that another has too.
func shared(n, other *node) []string {
	inOther := other.byLabel()
	return slices.DeleteFunc(n.labels(), func(label string) bool { return inOther[label] == nil })
}
