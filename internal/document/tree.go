package document

import (
	"fmt"
	"slices"
	"strings"
)

// shape is the JSON type of a node.
type shape int

const (
	null shape = iota
	boolean
	number
	text
	list
	mapping
)

func (s shape) String() string {
	return [...]string{"null", "a boolean", "a number", "text", "a list", "a mapping"}[s]
}

// node is a JSON value that keeps what Go's maps and floats would lose: the
// order of keys, the digits of numbers, and the line on which it was written.
type node struct {
	shape shape
	// value is the content of a text, or the literal of another scalar.
	value string
	// children are the items of a list or the members of a mapping.
	children []*node
	// key is set on the members of a mapping.
	key  string
	line int
	// spelling is how a scalar stood in YAML, where NULL and TRUE may be meant as words.
	spelling string
}

// get returns a member of a mapping, or nil. It may be called on nil.
func (n *node) get(key string) *node {
	if n == nil || n.shape != mapping {
		return nil
	}
	for _, member := range n.children {
		if member.key == key {
			return member
		}
	}
	return nil
}

// textAt returns a member's content if that is text.
func (n *node) textAt(key string) string {
	if member := n.get(key); member != nil && member.shape == text {
		return member.value
	}
	return ""
}

// all returns the children. It may be called on nil.
func (n *node) all() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

// sortKeys orders every mapping by key, so that equal values give equal text.
func (n *node) sortKeys() {
	if n.shape == mapping {
		slices.SortFunc(n.children, func(a, b *node) int { return strings.Compare(a.key, b.key) })
	}
	for _, child := range n.children {
		child.sortKeys()
	}
}

// json returns compact JSON, or nil for a nil node.
func (n *node) json() []byte {
	if n == nil {
		return nil
	}
	return n.appendJSON(nil)
}

func (n *node) appendJSON(out []byte) []byte {
	switch n.shape {
	case text:
		return appendQuoted(out, n.value)
	case list, mapping:
		brackets := "[]"
		if n.shape == mapping {
			brackets = "{}"
		}
		out = append(out, brackets[0])
		for i, child := range n.children {
			if i > 0 {
				out = append(out, ',')
			}
			if n.shape == mapping {
				out = append(appendQuoted(out, child.key), ':')
			}
			out = child.appendJSON(out)
		}
		return append(out, brackets[1])
	default:
		return append(out, n.value...)
	}
}

func appendQuoted(out []byte, s string) []byte {
	out = append(out, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, `\n`...)
		case c == '\t':
			out = append(out, `\t`...)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}

// depth counts the lists and mappings on the longest way down.
func (n *node) depth() int {
	if n.shape != list && n.shape != mapping {
		return 0
	}
	deepest := 0
	for _, child := range n.children {
		deepest = max(deepest, child.depth())
	}
	return deepest + 1
}
