package edit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A schema is edited as JSON and not as parsed Avro, so that one which does not parse can be mended too.

// definitions maps the full name of each record, enum and fixed to where it is defined.
type definitions map[string]*node

// walkTypes visits a type and all in it, with the namespace that each stands in.
func walkTypes(t *node, namespace string, visit func(t *node, namespace string)) {
	if t == nil {
		return
	}
	visit(t, namespace)
	if t.isList() {
		for _, branch := range t.children {
			walkTypes(branch, namespace, visit)
		}
		return
	}
	if name := definedName(t, namespace); name != "" {
		namespace = namespaceOf(name)
	}
	for _, field := range t.get("fields").all() {
		walkTypes(field.get("type"), namespace, visit)
	}
	walkTypes(cmp.Or(t.get("items"), t.get("values")), namespace, visit)
}

func definedName(t *node, namespace string) string {
	if !slices.Contains([]string{"record", "error", "enum", "fixed"}, t.get("type").text()) {
		return ""
	}
	if own := t.get("namespace"); own != nil {
		namespace = own.text()
	}
	return fullName(t.get("name").text(), namespace)
}

func fullName(name, namespace string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return join(namespace, name)
}

func namespaceOf(fullName string) string { return fullName[:max(strings.LastIndex(fullName, "."), 0)] }

func definitionsIn(schema *node) definitions {
	found := definitions{}
	walkTypes(schema, "", func(t *node, namespace string) {
		if name := definedName(t, namespace); name != "" && found[name] == nil {
			found[name] = &node{opens: t.opens, children: t.children}
		}
	})
	return found
}

// restore defines a type where it is next used, if the field that defined it has gone.
func (earlier definitions) restore(schema *node) {
	present := definitionsIn(schema)
	walkTypes(schema, "", func(t *node, namespace string) {
		name := fullName(t.text(), namespace)
		if present[name] != nil || earlier[name] == nil {
			return
		}
		t.become(earlier[name])
		if namespace != namespaceOf(name) {
			t.set("namespace", text(namespaceOf(name)))
		}
		walkTypes(t, namespace, func(inner *node, namespace string) {
			if defined := definedName(inner, namespace); defined != "" && present[defined] != nil {
				inner.become(text(defined))
			} else if defined != "" {
				present[defined] = inner
			}
		})
	})
}

// recordsIn lists the records that a type leads to, through unions, arrays, maps and names.
func recordsIn(t, schema *node) (records []*node) {
	switch {
	case t == nil:
	case t.isList():
		for _, branch := range t.children {
			records = append(records, recordsIn(branch, schema)...)
		}
	case t.get("fields").isList():
		records = []*node{t}
	case t.isMapping():
		records = recordsIn(cmp.Or(t.get("items"), t.get("values")), schema)
	default:
		var name string
		walkTypes(schema, "", func(other *node, namespace string) {
			if other == t {
				name = fullName(t.text(), namespace)
			}
		})
		if record := definitionsIn(schema)[name]; record.get("fields").isList() {
			records = []*node{record}
		}
	}
	return records
}

const maxPathSteps = 256

// schemaFields returns the list of fields that holds, or would hold, the last step of a path such as lines[].qty.
func schemaFields(schema *node, path string) (fields *node, name string, err error) {
	steps := strings.Split(withoutBrackets(path), ".")
	if len(steps) > maxPathSteps {
		return nil, "", fmt.Errorf("the path has more than %d steps", maxPathSteps)
	}
	t, holder := schema, "the schema"
	for i := range steps {
		name = steps[i]
		if t == nil {
			return nil, "", noField(fields, holder)
		}
		records := recordsIn(t, schema)
		isField := slices.ContainsFunc(records, func(record *node) bool { return record.get("fields").child(name) != nil })
		if branch := branchNamed(t, name); branch != nil && !isField && i < len(steps)-1 {
			t, holder = branch, name
			continue
		}
		if len(records) > 1 {
			records = slices.DeleteFunc(records, func(record *node) bool { return record.get("fields").child(name) == nil })
			if len(records) != 1 {
				return nil, "", fmt.Errorf("%s is a union of several records; put the name of one into the path, before %.100s", holder, name)
			}
		}
		if len(records) == 0 {
			return nil, "", fmt.Errorf("%s is no record that this document defines, so it has no fields to edit here", holder)
		}
		fields = records[0].get("fields")
		t, holder = fields.child(name).get("type"), name
	}
	return fields, name, nil
}

// branchNamed finds the branch by whose name a path enters a union, which may be the type of an array's or a map's values.
func branchNamed(t *node, name string) *node {
	if t.isMapping() {
		return branchNamed(cmp.Or(t.get("items"), t.get("values")), name)
	}
	for _, branch := range t.all() {
		full := cmp.Or(definedName(branch, ""), branch.get("type").text(), branch.text())
		if name == full[strings.LastIndex(full, ".")+1:] || name == strings.ReplaceAll(full, ".", "_") {
			return branch
		}
		if inner := branchNamed(branch, name); inner != nil {
			return inner
		}
	}
	return nil
}

// stepsTo says which steps of a path name a field. Many paths lead to it if its record is used twice, as in Debezium's before and after.
func stepsTo(schema, field *node, path string) (found []int) {
	steps, name := strings.Split(withoutBrackets(path), "."), field.get("name").text()
	for i, step := range steps {
		if step != name {
			continue
		}
		if fields, _, err := schemaFields(schema, strings.Join(steps[:i+1], ".")); err == nil && fields.child(name) == field {
			found = append(found, i)
		}
	}
	return found
}

var withoutBrackets = strings.NewReplacer("[]", "", "{}", "").Replace

func noField(fields *node, name string) error {
	return fmt.Errorf("there is no field %.100q%s", name, choices(name, fields.labels()))
}

var (
	decimalType = regexp.MustCompile(`^decimal\( *([1-9]\d*) *, *(0|[1-9]\d*) *\)$`)
	// logicalBases gives the Avro type under each logical type that may be named alone.
	logicalBases = map[string]string{
		"date": "int", "time-millis": "int", "time-micros": "long", "uuid": "string",
		"timestamp-millis": "long", "timestamp-micros": "long", "timestamp-nanos": "long",
		"local-timestamp-millis": "long", "local-timestamp-micros": "long", "local-timestamp-nanos": "long",
	}
)

// avroType reads a type as Avro spells it, or a logical type by its name alone.
func avroType(written json.RawMessage) *node {
	t := parse(written).unquoted()
	name := t.text()
	if name == "timestamp" {
		name = "timestamp-millis"
	}
	if base := logicalBases[name]; base != "" {
		return mapping().set("type", text(base)).set("logicalType", text(name))
	}
	if digits := decimalType.FindStringSubmatch(name); digits != nil {
		return parse(fmt.Appendf(nil, `{"type":"bytes","logicalType":"decimal","precision":%s,"scale":%s}`, digits[1], digits[2]))
	}
	return t
}

// withoutNull returns the other branches of a type, and whether it had null among them.
func withoutNull(t *node) (branches []*node, nullable bool) {
	if !t.isList() {
		t = list(&node{opens: t.opens, scalar: t.scalar, children: t.children})
	}
	branches = slices.DeleteFunc(slices.Clone(t.children), func(branch *node) bool { return branch.text() == "null" })
	return branches, len(branches) < len(t.children)
}

// shapeAvroField gives a field what an edit says of it. A new one is optional unless the edit says
// otherwise, since that is the one addition that every compatibility level allows.
func shapeAvroField(field *node, e Edit) error {
	if e.Rule != "" || len(e.From) > 0 || e.Module != "" {
		return errors.New("`rule`, `from` and `module` are for the fields of an object")
	}
	was, fallback := field.get("type"), parse(e.Default)
	optional := was == nil && (fallback == nil || fallback.isNull())
	if was != nil {
		_, optional = withoutNull(was)
	}
	if e.Type != nil {
		field.set("type", avroType(e.Type))
	}
	if field.get("type") == nil {
		return errors.New("the field has no type, so the edit needs `type`")
	}
	branches, nullable := withoutNull(field.get("type"))
	if optional = optional || nullable || fallback.isNull(); e.Required != nil {
		optional = !*e.Required
	}
	switch {
	case fallback != nil && (optional || !fallback.isNull()):
		field.set("default", fallback)
	case optional && field.get("default") == nil && (was == nil || e.Required != nil):
		field.set("default", &node{})
	case !optional && field.get("default").isNull():
		field.remove(field.get("default"))
	}
	if e.Type != nil || e.Required != nil || fallback != nil {
		field.set("type", unionFor(branches, optional, field.get("default")))
	}
	if e.Doc != "" {
		field.set("doc", text(e.Doc))
	}
	return nil
}

// unionFor puts first the branch that the default is of, as older Avro libraries demand.
func unionFor(branches []*node, optional bool, fallback *node) *node {
	switch {
	case optional && fallback != nil && !fallback.isNull():
		return list(append(branches, text("null"))...)
	case optional:
		return list(append([]*node{text("null")}, branches...)...)
	case len(branches) == 1:
		return branches[0]
	}
	return list(branches...)
}
