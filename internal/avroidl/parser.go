package avroidl

import (
	"fmt"
	"strings"
)

// parser reads one file. This part has what IDL and JSON share.
type parser struct {
	scanner
	file  *File
	depth int
	// references collects those of the definition that is being read.
	references []*node
}

func (p *parser) is(text string) bool { return p.token.text == text }

// take moves past a keyword or a symbol, if that is what comes next.
func (p *parser) take(text string) bool {
	found := p.is(text)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) need(text string) {
	if !p.take(text) {
		p.expected(fmt.Sprintf("%q", text))
	}
}

func (p *parser) expected(what string) {
	found := fmt.Sprintf("%.60q", p.token.text)
	if p.token.kind == endToken {
		found = "the end of the file"
	}
	p.fail(p.token.at.errorf("expected %s, and found %s", what, found))
}

// until reports whether more stands before a closing symbol, and otherwise moves past that.
func (p *parser) until(closing string) bool {
	if p.token.kind == endToken {
		p.need(closing)
		return false
	}
	return !p.take(closing)
}

// separated reads items with commas between them, up to a closing symbol.
func (p *parser) separated(closing string, item func()) {
	if p.take(closing) {
		return
	}
	item()
	for p.take(",") {
		item()
	}
	if !p.take(closing) {
		p.expected(fmt.Sprintf(`"," or %q`, closing))
	}
}

// nest counts one more level, until the function that it returns is called.
func (p *parser) nest(limit int) (leave func()) {
	if p.depth++; p.depth > limit {
		p.fail(p.token.at.errorf("types or values are nested more than %d deep, which is the limit; flatten the schema", limit))
	}
	return func() { p.depth-- }
}

func (p *parser) name() string {
	if p.token.kind != wordToken {
		p.expected("a name")
	}
	return strings.ReplaceAll(p.advance().text, "`", "")
}

func (p *parser) stringLiteral() string {
	if p.token.kind != stringToken {
		p.expected("a string in double quotes")
		return ""
	}
	return p.stringValue(p.advance())
}

// value reads JSON, as it stands in a default, in an annotation, or as a whole file.
func (p *parser) value() *node {
	defer p.nest(3 * maxNesting)()
	value := &node{at: p.token.at}
	switch {
	case p.token.kind == stringToken:
		value.shape, value.text = stringNode, p.stringLiteral()
	case p.token.kind == numberToken, p.is("NaN"), p.is("Infinity"):
		return p.numberValue(p.advance())
	case p.is("null"), p.is("true"), p.is("false"):
		value.text = p.advance().text
	case p.take("["):
		value.shape = listNode
		p.separated("]", func() { value.items = append(value.items, p.value()) })
	case p.take("{"):
		value.shape = objectNode
		p.separated("}", func() {
			key := p.stringLiteral()
			p.need(":")
			value.add(key, p.value())
		})
	default:
		p.expected(`a JSON value, such as null, 0 or "text"`)
	}
	return value
}

func (p *parser) reference(name, namespace string, at place) *node {
	full, _, _ := qualify(name, namespace)
	reference := &node{shape: referenceNode, text: full, written: name, at: at}
	p.references = append(p.references, reference)
	p.file.references = append(p.file.references, reference)
	return reference
}

// define records a named type. Its body is read by a function, so that the references in it are known to be the type's.
func (p *parser) define(full, kind string, definition *node, body func()) {
	outer := p.references
	p.references = nil
	body()
	if p.err == nil {
		p.fail(p.file.define(&Type{Name: full, Kind: kind, definition: definition, references: p.references}))
	}
	p.references = outer
}
