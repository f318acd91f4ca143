package avroidl

import (
	"slices"
	"strconv"
)

// logicalKeywords has the base type and the logical type that each of these keywords stands for.
var logicalKeywords = map[string][2]string{
	"date":               {"int", "date"},
	"time_ms":            {"int", "time-millis"},
	"timestamp_ms":       {"long", "timestamp-millis"},
	"local_timestamp_ms": {"long", "local-timestamp-millis"},
	"uuid":               {"string", "uuid"},
}

// annotatedType reads a type with the annotations before it. Those of `int?` belong to the int.
func (p *parser) annotatedType(namespace string) *node {
	h := heading{annotations: p.heading().annotations}
	whole := p.plainType(namespace)
	if len(h.annotations.keys) == 0 {
		return whole
	}
	target := whole
	if whole.optional {
		target = whole.items[1]
	}
	if target.shape != objectNode {
		p.fail(whole.at.errorf("a union or the name of a type cannot be annotated; put @%s before the field's name, or on the type's declaration", h.annotations.keys[0]))
	}
	for _, key := range target.keys {
		if value := h.annotations.get(key); value != nil && !value.sameAs(target.get(key)) {
			p.fail(value.at.errorf("@%s contradicts the type that it stands before; remove it, or use a primitive type", key))
		}
	}
	p.annotate(target, h, "namespace", "aliases", "fields", "items", "size", "symbols", "values")
	return whole
}

func (p *parser) plainType(namespace string) *node {
	defer p.nest(maxNesting)()
	if p.token.kind != wordToken {
		p.expected("a type")
	}
	keyword, result := p.token.text, &node{shape: objectNode, at: p.token.at}
	name := p.name()
	switch logical, isLogical := logicalKeywords[keyword]; {
	case keyword == "union" && p.take("{"):
		result.shape = listNode
		p.separated("}", func() { result.items = append(result.items, p.annotatedType(namespace)) })
		return result
	case keyword == "array" && p.take("<"):
		return p.collection(result.addString("type", keyword), "items", namespace)
	case keyword == "map" && p.take("<"):
		return p.collection(result.addString("type", keyword), "values", namespace)
	case keyword == "decimal" && p.take("("):
		p.decimal(result)
	case isLogical:
		result.addString("type", logical[0]).addString("logicalType", logical[1])
	case slices.Contains(primitives, keyword):
		result.addString("type", keyword)
	default:
		result = p.reference(name, namespace, result.at)
	}
	if !p.take("?") {
		return result
	}
	null := &node{shape: stringNode, text: "null", at: result.at}
	return &node{shape: listNode, items: []*node{null, result}, optional: true, at: result.at}
}

func (p *parser) collection(result *node, key, namespace string) *node {
	result.add(key, p.annotatedType(namespace))
	p.need(">")
	if p.is("?") {
		p.fail(p.token.at.errorf("an array or a map cannot take a question mark; write union {null, ...}"))
	}
	return result
}

func (p *parser) decimal(result *node) {
	precision, scale := p.value(), &node{text: "0", at: result.at}
	if p.take(",") {
		scale = p.value()
	}
	p.need(")")
	digits, digitsErr := strconv.ParseUint(precision.text, 10, 31)
	fraction, fractionErr := strconv.ParseUint(scale.text, 10, 31)
	if digitsErr != nil || fractionErr != nil || digits == 0 || fraction > digits {
		p.fail(result.at.errorf("decimal takes a precision of at least 1, and a scale from 0 to the precision, as in decimal(9, 2)"))
	}
	result.addString("type", "bytes").addString("logicalType", "decimal").add("precision", precision).add("scale", scale)
}
