package document

import "testing"

func TestRewriteTouchesOnlyTheEditedDocuments(t *testing.T) {
	const a, b = "# About a.\nkind: object\nname: a\nmodule: m # Ours.\n", "# About b.\nkind: object\nname: b\nmodule: m\n"
	moved := &Object{Header: Header{Kind: KindObject, Name: "b", Module: "n"}}
	const movedText = "kind: object\nname: b\nmodule: n\n"
	event := &Event{Header: Header{Kind: KindEvent, Name: "b", Module: "n"}, Schema: `"int"`}
	for name, c := range map[string]struct {
		saved string
		doc   Document
		want  string
	}{
		"last.yaml":     {a + "---\n" + b, moved, a + "---\n# About b.\n" + movedText},
		"first.yaml":    {b + "---\n" + a, moved, "# About b.\n" + movedText + "---\n" + a},
		"no-last.yaml":  {a + "---\n" + b, nil, a},
		"no-first.yaml": {"---\n" + b + "---\n" + a, nil, a},
		"empty.yaml":    {b, nil, ""},
		"windows.yaml":  {"kind: object\r\nname: b\r\nmodule: m\r\n", moved, "kind: object\r\nname: b\r\nmodule: n\r\n"},
		"list.yaml":     {"- {kind: object, name: b, module: &m m}\n- {kind: object, name: a, module: *m}", moved, movedText + "---\nkind: object\nname: a\nmodule: m\n"},
		"one.json":      {`{"kind": "object", "name": "b", "module": "m"}`, moved, "{\n  \"kind\": \"object\",\n  \"name\": \"b\",\n  \"module\": \"n\"\n}\n"},
		"pointer.yaml":  {"kind: event\nname: b\nmodule: m\nschema_file: b.avsc\n", event, "kind: event\nname: b\nmodule: n\nschema_file: b.avsc\n"},
	} {
		var edits []Edit
		for _, entry := range Read(name, []byte(c.saved)).Entries {
			if entry.Ref.Name == "b" {
				edits = append(edits, Edit{Entry: entry, Document: c.doc})
			}
		}
		if got := string(Rewrite(name, []byte(c.saved), edits)); got != c.want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}
