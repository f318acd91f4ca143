package avroidl

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"countersign/internal/avro"
)

type shape int

const (
	literalNode shape = iota // A number, true, false or null.
	stringNode
	listNode
	objectNode
	// A referenceNode is the use of a named type. It is written as the type's definition the first time, and then as its name.
	referenceNode
)

// node is a JSON value that keeps the order of its keys, and the place that it came from.
type node struct {
	shape shape
	// text is a literal's JSON, a string's value, or the full name that a reference means.
	text string
	// written is a reference's name as it stands in the file.
	written string
	// optional marks the union of null and a type that was written with a question mark.
	optional bool
	// keys has a key for each of an object's items.
	keys  []string
	items []*node
	at    place
}

func (n *node) add(key string, value *node) *node {
	n.keys, n.items = append(n.keys, key), append(n.items, value)
	return n
}

func (n *node) addString(key, value string) *node {
	return n.add(key, &node{shape: stringNode, text: value, at: n.at})
}

// index finds the last of the items with a key, which is the one that counts, or gives -1.
func (n *node) index(key string) int {
	for i, other := range slices.Backward(n.keys) {
		if other == key {
			return i
		}
	}
	return -1
}

func (n *node) get(key string) *node {
	if i := n.index(key); i >= 0 {
		return n.items[i]
	}
	return nil
}

// stringAt is the string under a key. Found is false if there is none, or another kind of value.
func (n *node) stringAt(key string) (text string, found bool) {
	if value := n.get(key); value != nil && value.shape == stringNode {
		return value.text, true
	}
	return "", false
}

// sameAs overlooks docs, the order of keys, and whether a primitive type stands alone or as {"type": NAME}.
func (n *node) sameAs(other *node) bool {
	a, b := n.bare(), other.bare()
	if a.shape != b.shape || a.text != b.text {
		return false
	}
	if a.shape != objectNode {
		return slices.EqualFunc(a.items, b.items, (*node).sameAs)
	}
	first, second := a.withoutDoc(), b.withoutDoc()
	for key, value := range first {
		if second[key] == nil || !value.sameAs(second[key]) {
			return false
		}
	}
	return len(first) == len(second)
}

func (n *node) bare() *node {
	if len(n.keys) == 1 && n.keys[0] == "type" {
		return n.items[0]
	}
	return n
}

func (n *node) withoutDoc() map[string]*node {
	members := map[string]*node{}
	for i, key := range n.keys {
		members[key] = n.items[i]
	}
	delete(members, "doc")
	return members
}

// writer writes a schema's JSON. It starts a line wherever its source does, so that a fault leads back to its place.
type writer struct {
	file    *File
	text    bytes.Buffer
	written map[*Type]bool
	// places has the source of each line from the second on.
	places []place
}

func (w *writer) write(n *node, depth int) error {
	// A type inside a record lies three levels further down: in the record, its list of fields, and a field.
	if depth > 3*maxNesting {
		return n.at.errorf("types are nested more than %d deep, which is the limit; flatten the schema", maxNesting)
	}
	if w.text.Len() > avro.MaxSchemaBytes {
		return n.at.errorf("the schema goes past the limit of %d bytes; split the type", avro.MaxSchemaBytes)
	}
	if len(w.places) == 0 || w.places[len(w.places)-1] != n.at {
		w.text.WriteByte('\n')
		w.places = append(w.places, n.at)
	}
	switch n.shape {
	case literalNode:
		w.text.WriteString(n.text)
	case stringNode:
		w.quote(n.text)
	case referenceNode:
		t := w.file.resolve(n)
		if !w.written[t] {
			w.written[t] = true
			return w.write(t.definition, depth)
		}
		w.quote(t.Name)
	default:
		return w.writeItems(n, depth)
	}
	return nil
}

func (w *writer) writeItems(n *node, depth int) error {
	brackets := "[]"
	if n.shape == objectNode {
		brackets = "{}"
	}
	w.text.WriteByte(brackets[0])
	for i, item := range n.items {
		if i > 0 {
			w.text.WriteByte(',')
		}
		if n.shape == objectNode {
			w.quote(n.keys[i])
			w.text.WriteByte(':')
		}
		if err := w.write(item, depth+1); err != nil {
			return err
		}
	}
	w.text.WriteByte(brackets[1])
	return nil
}

func (w *writer) quote(text string) {
	quoted, _ := json.Marshal(text) // Every string can be marshalled.
	w.text.Write(quoted)
}

// qualify gives a name its namespace. A name with dots has its own.
func qualify(name, namespace string) (full, space, short string) {
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	}
	return strings.TrimPrefix(namespace+"."+name, "."), namespace, name
}
