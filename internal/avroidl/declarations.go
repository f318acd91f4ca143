package avroidl

import "slices"

var namedKinds = []string{"record", "error", "enum", "fixed"}

// heading is what may stand before a declaration: a doc comment, and then annotations.
type heading struct {
	doc         *string
	annotations *node
}

func (p *parser) heading() heading {
	h := heading{doc: p.token.doc, annotations: &node{shape: objectNode, at: p.token.at}}
	for p.take("@") {
		name := p.name()
		p.need("(")
		h.annotations.add(name, p.value())
		p.need(")")
	}
	return h
}

// namespaceOf is the one that a heading names, or else the one around it.
func (p *parser) namespaceOf(h heading, around string) string {
	value := h.annotations.get("namespace")
	if value == nil {
		return around
	}
	if value.shape != stringNode {
		p.fail(value.at.errorf(`@namespace takes a string, as in @namespace("com.example")`))
	}
	return value.text
}

// annotate copies a heading to a type or a field. The reserved keys are those that no annotation may set there.
func (p *parser) annotate(target *node, h heading, reserved ...string) {
	if h.doc != nil {
		target.addString("doc", docOf(*h.doc))
	}
	for i, key := range h.annotations.keys {
		value := h.annotations.items[i]
		if key == "type" || key == "name" || key == "doc" || slices.Contains(reserved, key) {
			p.fail(value.at.errorf("@%s cannot stand here, since Avro gives that key a meaning of its own; remove it", key))
		}
		target.add(key, value)
	}
	// Avro Java writes out the scale of a decimal that has none.
	if logical, _ := target.stringAt("logicalType"); logical == "decimal" && target.get("precision") != nil && target.get("scale") == nil {
		if kind, _ := target.stringAt("type"); kind == "bytes" || kind == "fixed" {
			target.add("scale", &node{text: "0", at: target.at})
		}
	}
}

// idlFile reads either syntax: one protocol, or declarations that stand by themselves.
func (p *parser) idlFile() {
	namespace := ""
	if p.take("namespace") {
		namespace = p.name()
		p.need(";")
	}
	if p.take("schema") {
		main := &Type{file: p.file, definition: p.annotatedType(namespace)}
		p.need(";")
		if p.file.importDepth == 0 {
			p.file.Main = main
		}
	}
	for first := true; p.token.kind != endToken; first = false {
		h := p.heading()
		if first && namespace == "" && p.take("protocol") {
			p.protocol(h)
			return
		}
		if !p.declaration(h, namespace) {
			p.expected("a protocol, an import, a record, an enum or a fixed")
		}
	}
}

func (p *parser) protocol(h heading) {
	_, namespace, _ := qualify(p.name(), p.namespaceOf(h, ""))
	p.need("{")
	for p.until("}") {
		if !p.declaration(p.heading(), namespace) {
			p.message(namespace)
		}
	}
}

// declaration reads an import or a named type, and reports whether one came next.
func (p *parser) declaration(h heading, namespace string) bool {
	switch at := p.token.at; {
	case len(h.annotations.keys) == 0 && p.take("import"):
		syntax := Syntax(p.token.text)
		if !p.take(string(IDL)) && !p.take(string(Protocol)) && !p.take(string(schema)) {
			p.expected("idl, protocol or schema")
		}
		name := p.stringLiteral()
		p.need(";")
		if p.err == nil {
			p.fail(p.file.importFile(name, syntax, at))
		}
	case slices.Contains(namedKinds, p.token.text):
		p.namedType(h, namespace)
	default:
		return false
	}
	return true
}

func (p *parser) namedType(h heading, around string) {
	definition := &node{shape: objectNode, at: p.token.at}
	kind := p.advance().text
	full, namespace, short := qualify(p.name(), p.namespaceOf(h, around))
	definition.addString("type", kind).addString("name", short)
	reserved := []string{"fields", "items", "size", "symbols", "values"}
	if kind == "enum" {
		reserved = append(reserved, "default")
	}
	p.annotate(definition, h, reserved...)
	definition.addString("namespace", namespace)
	p.define(full, kind, definition, func() {
		switch kind {
		case "fixed":
			p.need("(")
			definition.add("size", p.value())
			p.need(")")
			p.need(";")
		case "enum":
			p.enumBody(definition)
		default:
			p.recordBody(definition, namespace)
		}
	})
}

func (p *parser) enumBody(definition *node) {
	symbols := &node{shape: listNode, at: p.token.at}
	definition.add("symbols", symbols)
	p.need("{")
	p.separated("}", func() {
		p.heading() // A schema has no place for a symbol's doc or annotations.
		symbol := &node{shape: stringNode, at: p.token.at}
		symbol.text = p.name()
		symbols.items = append(symbols.items, symbol)
	})
	if p.take("=") {
		definition.addString("default", p.name())
		p.need(";")
	}
}

func (p *parser) recordBody(definition *node, namespace string) {
	fields := &node{shape: listNode, at: p.token.at}
	definition.add("fields", fields)
	p.need("{")
	for p.until("}") {
		doc := p.token.doc
		fieldType := p.annotatedType(namespace)
		if p.is(";") {
			p.expected("a name")
		}
		// Several fields may share one type, as in `int a, b = 1;`.
		p.separated(";", func() { fields.items = append(fields.items, p.field(fieldType, doc)) })
	}
}

func (p *parser) field(fieldType *node, sharedDoc *string) *node {
	h := p.heading()
	if h.doc == nil {
		h.doc = sharedDoc
	}
	field := &node{shape: objectNode, at: p.token.at}
	field.addString("name", p.name())
	if p.take("=") {
		fallback := p.value()
		field.add("default", fallback)
		// The type of the default comes first in a union, so `int? n = 1` has null last.
		if fieldType.optional && (fallback.shape != literalNode || fallback.text != "null") {
			fieldType = &node{shape: listNode, items: []*node{fieldType.items[1], fieldType.items[0]}, at: fieldType.at}
		}
	}
	field.add("type", fieldType)
	p.annotate(field, h, "default")
	return field
}

// message reads a remote call. It is no event, so nothing of it is kept.
func (p *parser) message(namespace string) {
	if p.token.kind != wordToken {
		p.expected("an import, a record, an enum, a fixed or a message")
	}
	if !p.take("void") {
		p.plainType(namespace)
	}
	p.name()
	p.need("(")
	p.separated(")", func() { p.field(p.annotatedType(namespace), nil) })
	if p.take("throws") {
		p.separated(";", func() { p.plainType(namespace) })
		return
	}
	p.take("oneway")
	p.need(";")
}
