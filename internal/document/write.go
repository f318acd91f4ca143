package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MarshalJSON writes the schema inline.
func (s SchemaText) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return []byte(s), nil
}

// MarshalJSON writes a path that is not negated as a plain string.
func (s Source) MarshalJSON() ([]byte, error) {
	if s.Value == nil && !s.Negate {
		return json.Marshal(s.Field)
	}
	type members Source
	return json.Marshal(members(s))
}

// MarshalJSON writes what is no list as a plain string.
func (p Paths) MarshalJSON() ([]byte, error) {
	if p.List {
		return json.Marshal(p.Items)
	}
	return json.Marshal(p.String())
}

// MarshalJSON writes an empty list as "none".
func (e Erasure) MarshalJSON() ([]byte, error) {
	if len(e) == 0 {
		return []byte(`"none"`), nil
	}
	return json.Marshal([]Erasable(e))
}

// treeOf panics on a document that holds broken JSON, which Decode never returns.
func treeOf(doc Document) *node {
	raw, err := json.Marshal(doc)
	if err != nil {
		panic(fmt.Sprintf("document: %s cannot be written: %v", doc.Ref(), err))
	}
	tree, bad := parseJSON(raw)
	if bad != nil {
		panic(fmt.Sprintf("document: %s cannot be written: %s", doc.Ref(), bad.message))
	}
	return tree
}

// YAML writes a document as a person would, in a form that Read gives back equal.
func YAML(doc Document) []byte { return readable(doc).yaml() }

// readable puts the long schema after the short keys, and what a feed sets in the order of the object's fields.
func readable(doc Document) *node {
	tree := treeOf(doc)
	if at := slices.Index(tree.children, tree.get("schema")); at >= 0 {
		tree.children = slices.Concat(tree.children[:at], tree.children[at+1:], tree.children[at:at+1])
	}
	position := map[string]int{}
	for i, field := range tree.get("fields").all() {
		position[field.textAt("name")] = i
	}
	for _, feed := range tree.get("feeds").all() {
		slices.SortStableFunc(feed.get("set").all(), func(a, b *node) int { return position[a.key] - position[b.key] })
	}
	return tree
}

// ToYAML rewrites any JSON value in the style of YAML, and keeps its order and its numbers.
func ToYAML(raw []byte) ([]byte, error) {
	tree, bad := parseJSON(raw)
	if bad != nil {
		return nil, fmt.Errorf("writing YAML: %s", bad.message)
	}
	return tree.yaml(), nil
}

func (n *node) yaml() []byte {
	root := n.yamlNode()
	root.Style &^= yaml.FlowStyle
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		panic(fmt.Sprintf("document: writing YAML to memory: %v", err))
	}
	return out.Bytes()
}

// flowWidth is the longest JSON text that is written on one line.
const flowWidth = 100

func (n *node) yamlNode() *yaml.Node {
	switch n.shape {
	case text:
		return yamlText(n.value)
	case list, mapping:
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: n.value}
	}
	y := &yaml.Node{Kind: yaml.SequenceNode}
	if n.shape == mapping {
		y.Kind = yaml.MappingNode
	}
	for _, child := range n.children {
		if n.shape == mapping {
			y.Content = append(y.Content, yamlText(child.key))
		}
		y.Content = append(y.Content, child.yamlNode())
	}
	listOfMappings := n.shape == list && len(n.children) > 0 && n.children[0].shape == mapping
	longForm := n.key == "table" || n.key == "schema" || n.key == "reader" || n.get("set") != nil
	if !listOfMappings && !longForm && n.room(flowWidth) >= 0 {
		y.Style = yaml.FlowStyle
	}
	return y
}

// room is what the node leaves of a line's width. It stops counting below zero.
func (n *node) room(width int) int {
	width -= len(n.key) + len(n.value) + len(", ")
	for i := 0; i < len(n.children) && width >= 0; i++ {
		width = n.children[i].room(width)
	}
	return width
}

// plainSafe is text that needs no more care than the YAML library takes.
var plainSafe = regexp.MustCompile(`^(?:[\pL_$][\pL\pN\pP\pS ]*|\d+[a-z]{1,2})$`)

func yamlText(s string) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	_, readsAsBoolean := booleanWords[strings.ToLower(s)]
	if as, _ := plainScalar(s); as != text || readsAsBoolean || !plainSafe.MatchString(s) {
		y.Style = yaml.DoubleQuotedStyle
	}
	return y
}
