package registry

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnEditIsDroppedOnlyIfItRespellsTheSchema(t *testing.T) {
	t.Parallel()
	const java, plain = `{"type":"string","avro.java.string":"String"}`, `"string"`
	const kind = `{"type":"enum","name":"K","symbols":["X"]}`
	event := func(types [2]string) Change {
		return Change{Document: fmt.Appendf(nil, `{"kind":"event","name":"e","module":"m","schema":
			{"type":"record","name":"E","fields":[{"name":"a","type":%s},{"name":"b","type":%s}]}}`, types[0], types[1])}
	}
	nested := func(fieldType string) string {
		return `{"type":"array","items":{"type":"record","name":"L","fields":[{"name":"c","type":` + fieldType + `}]}}`
	}
	for name, c := range map[string]struct {
		before, after [2]string
		says          string
	}{
		"moved to another field": {[2]string{java, plain}, [2]string{plain, java}, "(avro.java.string), in a, b."},
		"another class":          {[2]string{java, plain}, [2]string{strings.Replace(java, `"String"`, `"Utf8"`, 1), plain}, "in a."},
		"moved into a list":      {[2]string{java, nested(plain)}, [2]string{plain, nested(java)}, "in a, b.c."},
		"moved to a map's keys": {
			[2]string{`{"type":"map","values":` + java + `}`, plain}, [2]string{`{"type":"map","values":"string","avro.java.string":"String"}`, plain}, "in a.",
		},
		"moved onto the field":     {[2]string{java, plain}, [2]string{plain + `,"avro.java.string":"String"`, plain}, "in a."},
		"a doc inside a type":      {[2]string{plain, plain}, [2]string{plain, `{"type":"string","doc":"B."}`}, "details of b that"},
		"a key beside a reference": {[2]string{kind, `{"type":"K","unit":"kg"}`}, [2]string{kind, `{"type":"K","unit":"lb"}`}, "details of b that"},
		"a doc that is no text":    {[2]string{plain + `,"doc":1`, plain}, [2]string{plain + `,"doc":2`, plain}, "details of a that"},
		"digits beyond a double's": {
			[2]string{plain + `,"rate":0.10000000000000000001`, plain}, [2]string{plain + `,"rate":0.10000000000000000002`, plain}, "details of a that",
		},
		"moved along with a new doc": {[2]string{java, plain}, [2]string{plain, java + `,"doc":"B."`}, "in a, b."},

		"only keys reordered":  {[2]string{java, plain}, [2]string{`{"avro.java.string":"String","type":"string"}`, `{"type":"string"}`}, ""},
		"only names respelled": {[2]string{kind, `"K"`}, [2]string{kind, kind + `,"order":"ascending"`}, ""},
		"only a number":        {[2]string{plain + `,"rate":1.50`, plain}, [2]string{plain + `,"rate":1.5`, plain}, ""},
	} {
		catalog := applied(t, oneModule(t), event(c.before))
		plan := catalog.Plan([]Change{event(c.after)}, anyone)
		if plan.Blocked() || plan.Empty() != (c.says == "") {
			t.Errorf("%s: got %+v, with %+v", name, plan.Documents, plan.Findings)
			continue
		}
		if c.says != "" && (len(plan.Documents[0].Diff) != 1 || !strings.Contains(plan.Documents[0].Diff[0].Summary, c.says)) {
			t.Errorf("%s: the diff is %+v, want %q", name, plan.Documents[0].Diff, c.says)
		}
	}
}
