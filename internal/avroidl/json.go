package avroidl

import "slices"

var primitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}

// jsonFile reads the named types of an .avpr or an .avsc file.
func (p *parser) jsonFile(syntax Syntax) {
	root := p.value()
	if syntax == schema {
		p.jsonType(root, "")
		return
	}
	name, named := root.stringAt("protocol")
	if !named {
		p.fail(root.at.errorf(`this is not an Avro protocol: it has no name under "protocol"`))
	}
	namespace, _ := root.stringAt("namespace")
	_, namespace, _ = qualify(name, namespace)
	types := root.get("types")
	if types == nil {
		return
	}
	if types.shape != listNode {
		p.fail(types.at.errorf(`"types" is not a list; put the types in square brackets`))
	}
	p.jsonType(types, namespace)
}

// jsonType defines the named types in a type's JSON, and returns it with references in their places.
// What is malformed stays as it is, for package avro to report.
func (p *parser) jsonType(n *node, namespace string) *node {
	kind, _ := n.stringAt("type")
	switch {
	case n.shape == stringNode && !slices.Contains(primitives, n.text):
		return p.reference(n.text, namespace, n.at)
	case n.shape == listNode:
		for i, branch := range n.items {
			n.items[i] = p.jsonType(branch, namespace)
		}
	case kind == "array":
		p.jsonTypeAt(n, "items", namespace)
	case kind == "map":
		p.jsonTypeAt(n, "values", namespace)
	case slices.Contains(namedKinds, kind):
		return p.jsonDefinition(n, kind, namespace)
	case kind != "" && !slices.Contains(primitives, kind):
		return p.reference(kind, namespace, n.at)
	}
	return n
}

func (p *parser) jsonTypeAt(n *node, key, namespace string) {
	if i := n.index(key); i >= 0 {
		n.items[i] = p.jsonType(n.items[i], namespace)
	}
}

func (p *parser) jsonDefinition(n *node, kind, namespace string) *node {
	name, named := n.stringAt("name")
	if !named {
		p.fail(n.at.errorf(`the %s has no name; add a "name"`, kind))
	}
	if own, has := n.stringAt("namespace"); has {
		namespace = own
	}
	full, namespace, short := qualify(name, namespace)
	// The definition may be written out inside another namespace. Of two keys with one name, the last counts.
	n.addString("name", short).addString("namespace", namespace)
	p.define(full, kind, n, func() {
		if fields := n.get("fields"); fields != nil {
			for _, field := range fields.items {
				p.jsonTypeAt(field, "type", namespace)
			}
		}
	})
	return p.reference(full, "", n.at)
}
