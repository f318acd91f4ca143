package document

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// Equal reports whether two documents say the same. A default that is written
// out, the order of a schema's keys, and the order of a set do not count.
func Equal(a, b Document) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Ref() == b.Ref() && bytes.Equal(meaning(a).json(), meaning(b).json())
}

// meaning is the one tree that all spellings of a document share.
func meaning(doc Document) *node {
	tree := treeOf(settled(doc))
	for _, key := range []string{"schema", "reader"} {
		if schema := tree.get(key); schema != nil {
			schema.sortKeys()
		}
	}
	sortSet(tree.get("approvers"), tree.get("personal"))
	if doc.Ref().Kind == KindSubscription {
		sortSet(tree.get("fields"))
	}
	for _, field := range tree.get("fields").all() {
		sortSet(field.get("writers"))
	}
	for _, feed := range tree.get("feeds").all() {
		sortSet(feed.get("when").get("in"))
	}
	for _, erasable := range tree.get("erasure").all() {
		sortSet(erasable.get("fields"))
	}
	sortSet(tree.get("feeds"), tree.get("links"), tree.get("signals"), tree.get("erasure"))
	return tree
}

func sortSet(sets ...*node) {
	for _, set := range sets {
		slices.SortFunc(set.all(), func(a, b *node) int {
			return cmp.Or(cmp.Compare(a.value, b.value), bytes.Compare(a.json(), b.json()))
		})
	}
}

// settled returns a copy in which each default has one spelling.
func settled(doc Document) Document {
	switch doc := doc.(type) {
	case *Module:
		m := *doc
		m.Module, m.Quorum, m.Review = "", m.Signatures(), m.ReviewSetting()
		return &m
	case *Event:
		e := *doc
		e.Compatibility, e.Topic, e.Subject = e.Level(), e.TopicName(), e.SubjectName()
		return &e
	case *Object:
		o := *doc
		o.Fields = slices.Clone(o.Fields)
		for i := range o.Fields {
			if o.Fields[i].Module == o.Module {
				o.Fields[i].Module = ""
			}
		}
		return &o
	}
	return doc
}

// Digest is the same for documents that are Equal, and for no others.
func Digest(doc Document) string {
	sum := sha256.Sum256(meaning(doc).json())
	return hex.EncodeToString(sum[:16])
}
