package document

import (
	_ "embed"
	"slices"
)

//go:embed document.schema.json
var jsonSchema string

// JSONSchema describes the usual spelling of a document of one kind, or of any
// kind for "". It is for editors: Decode also takes other spellings, and has the last word.
func JSONSchema(kind Kind) []byte {
	if kind == "" {
		return []byte(jsonSchema)
	}
	whole, _ := parseJSON([]byte(jsonSchema))
	definitions := whole.get("definitions")
	root := definitions.get(string(kind))
	definitions.children = slices.DeleteFunc(definitions.children, func(n *node) bool { return slices.Contains(Kinds, Kind(n.key)) })
	root.children = slices.Concat([]*node{whole.get("$schema")}, root.children, []*node{definitions})
	return root.json()
}
