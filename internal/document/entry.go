package document

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"countersign/internal/finding"
)

// Entry is one document of a file.
type Entry struct {
	// JSON is the document as Decode and the API take it, with the schema of `schema_file` inline.
	JSON json.RawMessage
	// Ref is zero if the document has no usable kind and name.
	Ref  Ref
	File string
	Line int
	// SchemaFile is the file that the schema came from, if that is another.
	SchemaFile string

	tree *node
}

func (e *Entry) raise(f finding.Finding) finding.Finding {
	f.Document = e.Ref.String()
	return e.locate(f)
}

// locate gives a finding the file and line of its path, or of as much of the path as exists.
func (e *Entry) locate(f finding.Finding) finding.Finding {
	f.File = e.File
	atKey, rest := e.tree.follow(f.Path)
	f.Line = atKey.line
	schema := cmp.Or(e.tree.get("schema"), e.tree.get("reader"))
	inSchema := schema != nil && strings.Split(f.Path, ".")[0] == schema.key
	// A path may also be that of a schema's field. One such as "id" could be either.
	if schema != nil && f.Path != "" && !strings.HasPrefix(f.Rule, "document-") {
		fieldPath := strings.TrimPrefix(f.Path, schema.key+".")
		if field := schema.followFields(fieldPath); field != schema || atKey == e.tree && rest != "id" && rest != "time" {
			f.Line, inSchema = field.line, true
		}
	}
	if inSchema && e.SchemaFile != "" {
		f.File = e.SchemaFile
	}
	return f
}

var brackets = strings.NewReplacer("[]", "", "{}", "", "[", ".", "]", "")

// follow walks a path of keys and entries' names, and returns where it stopped and what was left.
func (n *node) follow(path string) (*node, string) {
	path = brackets.Replace(path)
	for path != "" {
		var next *node
		matched := ""
		for i, child := range n.children {
			names := []string{child.key}
			if n.shape == list {
				names = []string{entryName(child), child.textAt("name"), child.textAt("event"), child.value, strconv.Itoa(i)}
			}
			// The longest match wins, since the name of an event may hold dots.
			for _, name := range names {
				if len(name) > len(matched) && strings.HasPrefix(path+".", name+".") {
					next, matched = child, name
				}
			}
		}
		if next == nil {
			break
		}
		n, path = next, strings.TrimPrefix(path[len(matched):], ".")
	}
	return n, path
}

// followFields walks a path of an Avro schema's fields, through unions, arrays and maps.
func (n *node) followFields(path string) *node {
	for name := range strings.SplitSeq(brackets.Replace(path), ".") {
		n = cmp.Or(n.avroField(name), n)
	}
	return n
}

func (n *node) avroField(name string) *node {
	if n == nil {
		return nil
	}
	for _, field := range n.get("fields").all() {
		if field.textAt("name") == name {
			return field
		}
	}
	inner := []*node{n.get("type"), n.get("items"), n.get("values")}
	if n.shape == list {
		inner = n.children
	}
	for _, candidate := range inner {
		if field := candidate.avroField(name); field != nil {
			return field
		}
	}
	return nil
}
