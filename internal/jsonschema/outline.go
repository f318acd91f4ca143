package jsonschema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/outline"
)

// maxOutlineSteps bounds the work of listing the fields. Alternatives that use one another can be combined in very many ways.
const maxOutlineSteps = 1_000_000

// outliner has a group for each set of nodes whose properties it has listed.
type outliner struct {
	groups map[string]*outline.Group
	// unfilled has what lists each group's fields. They wait in a queue, since a long chain of $ref would make a deep recursion.
	unfilled []func()
	steps    int
}

func outlineOf(root *node) (*outline.Field, error) {
	o := outliner{groups: map[string]*outline.Group{}}
	whole := o.field("", []*node{root})
	for ; len(o.unfilled) > 0; o.unfilled = o.unfilled[1:] {
		if o.unfilled[0](); o.steps > maxOutlineSteps {
			return nil, &outline.Error{Message: "Listing the schema's fields takes more steps than the limit", Fix: "Use large definitions and enums in fewer places, and fewer alternatives that share the names of their properties."}
		}
	}
	return whole, whole.CheckSize()
}

// describing lists every node that says something of a value which some nodes describe.
func describing(nodes []*node) []*node {
	return closure(nodes, func(n *node) []*node { return append(n.always(), n.sometimes()...) })
}

func (o *outliner) field(name string, nodes []*node) *outline.Field {
	all := describing(nodes)
	f := &outline.Field{Name: name, Key: name, Choices: choicesOf(all), Holds: typeWords[heldType(all)]}
	f.Type, f.Words = typeOf(all)
	rules := rulesOf(all, "")
	for _, n := range all {
		f.Doc = cmp.Or(f.Doc, n.written.Get("description").Text())
		f.Default = cmp.Or(f.Default, spelled(n.written.Get("default")))
	}
	if slices.ContainsFunc(all, hasParts) {
		f.Parts = o.group(all)
	}
	const deepestList = 8
	for range deepestList {
		inner := describing(soleElements(all))
		if o.count(all); inner == nil {
			break
		}
		all = inner
		elementType, words := typeOf(all)
		f.Type, f.Words, f.Choices = f.Type+" of "+elementType, f.Words+", each "+words, choicesOf(all)
		rules = append(rules, rulesOf(all, "each with ")...)
	}
	f.Rules = strings.Join(rules, ", ")
	o.steps += (len(f.Rules) + len(f.Default)) / 16
	return f
}

func (o *outliner) count(all []*node) {
	for _, n := range all {
		o.steps += 1 + len(n.compiled.Required) + len(n.choices())
	}
}

func hasProperties(n *node) bool { return len(n.compiled.Properties) > 0 }

func hasParts(n *node) bool { return hasProperties(n) || n.items() != nil || n.values() != nil }

// items lists the schemas of an array's items.
func (n *node) items() []*node {
	return describingValues(appendSet(n.list("prefixItems"), n.children["items"], n.children["additionalItems"], n.children["unevaluatedItems"]))
}

// values lists the schemas of the properties that an object does not name.
func (n *node) values() []*node {
	nodes := appendSet(nil, n.children["additionalProperties"], n.children["unevaluatedProperties"])
	for _, pattern := range n.patterns() {
		nodes = append(nodes, n.patternSchema(pattern))
	}
	return describingValues(nodes)
}

// describingValues leaves out the schemas true and false. It returns nil if none is left.
func describingValues(nodes []*node) (kept []*node) {
	for _, n := range nodes {
		if n.compiled.Bool == nil {
			kept = append(kept, n)
		}
	}
	return kept
}

func collect(all []*node, of func(*node) []*node) (nodes []*node) {
	for _, n := range all {
		nodes = append(nodes, of(n)...)
	}
	return nodes
}

// soleElements returns the schemas of the items or of the values, if a value has no parts but those. Its own type then describes them.
func soleElements(all []*node) []*node {
	items, values := collect(all, (*node).items), collect(all, (*node).values)
	if slices.ContainsFunc(all, hasProperties) || items != nil && values != nil {
		return nil
	}
	return append(items, values...)
}

func (o *outliner) group(all []*node) *outline.Group {
	holders := slices.DeleteFunc(slices.Clone(all), func(n *node) bool { return !hasParts(n) && len(n.compiled.Required) == 0 })
	var key strings.Builder
	for _, n := range holders {
		key.WriteString(n.compiled.Location + " ")
	}
	if known := o.groups[key.String()]; known != nil {
		return known
	}
	group := new(outline.Group)
	o.groups[key.String()], o.unfilled = group, append(o.unfilled, func() { o.fill(group, holders) })
	return group
}

func (o *outliner) fill(group *outline.Group, holders []*node) {
	var names []string
	schemas, required := map[string][]*node{}, map[string]bool{}
	for _, n := range holders {
		for _, name := range n.propertyNames() {
			if schemas[name] == nil {
				names = append(names, name)
			}
			schemas[name] = append(schemas[name], n.property(name))
		}
		for _, name := range n.compiled.Required {
			required[name] = true
		}
	}
	for i := 0; i < len(names) && o.steps <= maxOutlineSteps; i++ {
		f := o.field(names[i], schemas[names[i]])
		f.Optional = !required[names[i]]
		group.Fields = append(group.Fields, f)
	}
	for i, of := range []func(*node) []*node{(*node).items, (*node).values} {
		if elements := collect(holders, of); elements != nil {
			f := o.field([]string{"[]", "{}"}[i], elements)
			f.Unlisted = soleElements(holders) != nil
			group.Fields = append(group.Fields, f)
		}
	}
}

var typeWords = map[string]string{
	"string": outline.Text, "integer": outline.WholeNumber, "number": "number", "boolean": outline.YesOrNo, "object": outline.Fields, "array": "list", "null": "nothing",
	"string (date-time)": outline.PointInTime, "string (date)": outline.Date, "string (time)": "time of day",
}

// heldType is the one type beside null that some nodes allow, or that they allow for the items of an array. It is "" if there is no such type.
func heldType(all []*node) string {
	if name := soleType(all); name != "array" {
		return name
	}
	return soleType(describing(collect(all, (*node).items)))
}

func soleType(all []*node) (sole string) {
	for _, n := range all {
		for _, name := range n.types() {
			switch {
			case name == "null":
			case sole != "" && name != sole:
				return ""
			default:
				sole = name
			}
		}
	}
	return sole
}

// typeOf names the types that some nodes allow, as a schema does and in plain words.
func typeOf(all []*node) (exact, plain string) {
	var types, words []string
	for _, n := range all {
		for _, name := range n.types() {
			plainName := typeWords[name]
			if format := n.keyword("format").Text(); format != "" && name == "string" {
				name = fmt.Sprintf("string (%s)", outline.Shorten(format))
			}
			if !slices.Contains(types, name) {
				types, words = append(types, name), append(words, cmp.Or(typeWords[name], plainName))
			}
		}
	}
	// Null goes last, as in "string or null".
	if i := slices.Index(types, "null"); i >= 0 {
		types, words = append(slices.Delete(types, i, i+1), "null"), append(slices.Delete(words, i, i+1), "nothing")
	}
	exact, plain = cmp.Or(strings.Join(types, " or "), "any"), cmp.Or(strings.Join(slices.Compact(words), " or "), "any value")
	switch choices := choicesOf(all); {
	case all[0].part.kind == nothing:
		return "false", "no value at all"
	case len(choices) > 0:
		return exact, outline.OneOf(choices)
	case len(types) == 0 && slices.ContainsFunc(all, hasProperties):
		return exact, outline.Fields
	}
	return exact, plain
}

func choicesOf(all []*node) (choices []string) {
	for _, n := range all {
		for _, value := range n.choices() {
			choices = append(choices, string(encoded(value)))
		}
	}
	return choices
}

// ruleWords has the words for each keyword that limits a value. Its verb takes the keyword's value.
var ruleWords = map[string]string{
	"minimum": "at least %s", "maximum": "at most %s", "exclusiveMinimum": "above %s", "exclusiveMaximum": "below %s", "multipleOf": "a multiple of %s",
	"minLength": "at least %s characters", "maxLength": "at most %s characters", "pattern": "the pattern %s",
	"minItems": "at least %s items", "maxItems": "at most %s items", "minProperties": "at least %s fields", "maxProperties": "at most %s fields",
}

// otherRules are the keywords that are shown as they are written.
var otherRules = []string{"not", "if", "then", "else", "contains", "minContains", "maxContains", "propertyNames", "dependencies", "dependentRequired", "dependentSchemas"}

func rulesOf(all []*node, prefix string) (rules []string) {
	for _, n := range all {
		for _, member := range n.written.All() {
			switch key := member.Key; {
			case n.keyword(key) == nil:
			case ruleWords[key] != "":
				rules = append(rules, prefix+fmt.Sprintf(ruleWords[key], spelled(member)))
			case slices.Contains(otherRules, key):
				rules = append(rules, prefix+key+" "+spelled(member))
			case key == "uniqueItems" && member.Value == "true":
				rules = append(rules, prefix+"no item twice")
			case (key == "additionalProperties" || key == "unevaluatedProperties") && member.Value == "false":
				rules = append(rules, prefix+"no other fields")
			}
		}
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}
