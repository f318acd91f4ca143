package edit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// node is a JSON value that keeps the order of its keys and the digits of its
// numbers, so that an edit leaves the rest of a document as its author wrote it.
// The methods that only read may be called on nil.
type node struct {
	// opens is '{' or '[', and 0 for a scalar.
	opens    json.Delim
	scalar   any
	children []*node
	// key is set on the members of a mapping.
	key string
}

func text(s string) *node       { return &node{scalar: s} }
func list(items ...*node) *node { return &node{opens: '[', children: items} }
func mapping() *node            { return &node{opens: '{'} }

// parse returns nil for what is not JSON.
func parse(raw []byte) *node {
	if !json.Valid(raw) {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	return readNode(decoder)
}

// readNode reads valid JSON, on which the decoder cannot fail.
func readNode(decoder *json.Decoder) *node {
	token, _ := decoder.Token()
	opens, nested := token.(json.Delim)
	if !nested {
		return &node{scalar: token}
	}
	n := &node{opens: opens}
	for decoder.More() {
		var key string
		if n.isMapping() {
			key = readNode(decoder).text()
		}
		child := readNode(decoder)
		child.key = key
		n.children = append(n.children, child)
	}
	_, _ = decoder.Token()
	return n
}

// unquoted reads a mapping or a list that came as JSON inside a string, as some clients send a value of no fixed type.
func (n *node) unquoted() *node {
	if inner := parse([]byte(n.text())); inner != nil && inner.opens != 0 {
		return inner
	}
	return n
}

func (n *node) isMapping() bool { return n != nil && n.opens == '{' }
func (n *node) isList() bool    { return n != nil && n.opens == '[' }
func (n *node) isNull() bool    { return n != nil && n.opens == 0 && n.scalar == nil }

func (n *node) text() string {
	if n == nil {
		return ""
	}
	s, _ := n.scalar.(string)
	return s
}

func (n *node) all() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

// label is the step by which a path names a child: its key, or what tells it from the other items of a list.
func (n *node) label(child *node) string {
	if n.isMapping() {
		return child.key
	}
	if !child.isMapping() {
		return child.text()
	}
	name, event := child.get("name").text(), child.get("event").text()
	if name != "" && event != "" {
		return event + "." + name
	}
	return cmp.Or(name, event, child.get("of").text(), child.get("type").text())
}

func (n *node) labels() []string {
	var labels []string
	for _, child := range n.all() {
		labels = append(labels, n.label(child))
	}
	return labels
}

// child returns the first child with that label, or nil.
func (n *node) child(label string) *node {
	for _, child := range n.all() {
		if n.label(child) == label {
			return child
		}
	}
	return nil
}

// byLabel is for going through all the children of a node that is labelled, of which a wide schema has many thousands.
func (n *node) byLabel() map[string]*node {
	children := make(map[string]*node, len(n.children))
	for _, child := range n.children {
		children[n.label(child)] = child
	}
	return children
}

// get returns a member of a mapping, or nil.
func (n *node) get(key string) *node {
	if !n.isMapping() {
		return nil
	}
	return n.child(key)
}

// set gives a mapping a member, in the place of the one that it had, and returns the mapping.
func (n *node) set(key string, value *node) *node {
	member := n.get(key)
	if member == nil {
		member = &node{key: key}
		n.children = append(n.children, member)
	}
	member.become(value)
	return n
}

// ensure returns a member of a mapping, which is made from empty if it is missing.
func (n *node) ensure(key string, empty *node) *node {
	if member := n.get(key); member == nil || member.opens != empty.opens {
		n.set(key, empty)
	}
	return n.get(key)
}

func (n *node) become(value *node) {
	n.opens, n.scalar, n.children = value.opens, value.scalar, value.children
}

// include appends an item to a list that lacks it.
func (n *node) include(item *node) {
	if !slices.ContainsFunc(n.children, item.equal) {
		n.children = append(n.children, item)
	}
}

func (n *node) remove(child *node) {
	if n != nil {
		n.children = slices.DeleteFunc(n.children, func(other *node) bool { return other == child })
	}
}

// equal pays no heed to the order of keys.
func (n *node) equal(other *node) bool {
	if n == nil || other == nil {
		return n == other
	}
	if n.opens != other.opens || n.scalar != other.scalar || len(n.children) != len(other.children) {
		return false
	}
	for i, child := range n.children {
		twin := other.children[i]
		if twin.key != child.key && n.isMapping() {
			twin = other.get(child.key)
		}
		if !child.equal(twin) {
			return false
		}
	}
	return true
}

func (n *node) json() json.RawMessage {
	var out bytes.Buffer
	n.write(&out)
	return out.Bytes()
}

func (n *node) write(out *bytes.Buffer) {
	if n.opens == 0 {
		literal, _ := json.Marshal(n.scalar) // It came from JSON, or is a string.
		out.Write(literal)
		return
	}
	out.WriteRune(rune(n.opens))
	for i, child := range n.children {
		if i > 0 {
			out.WriteByte(',')
		}
		if n.isMapping() {
			text(child.key).write(out)
			out.WriteByte(':')
		}
		child.write(out)
	}
	if n.isMapping() {
		out.WriteByte('}')
	} else {
		out.WriteByte(']')
	}
}

func join(path, step string) string { return strings.TrimPrefix(path+"."+step, ".") }
