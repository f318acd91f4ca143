package compatibility

import (
	"strings"
	"testing"
)

func TestDiff(t *testing.T) {
	lines := func(fields ...string) string { return `lines ["null",` + arrayOf(recordOf("Line", fields...)) + `]` }
	for _, c := range []struct{ before, after, want string }{
		{event(`a "int"`), event(`a {"type":"int"}`), ""},
		{event(), event("note " + optionalText), `added note: "note" is new: text (optional).`},
		{event(`a "int"`), event(), `removed a: "a" is no longer sent.`},
		{event(`a "int"`), event(`b "int","aliases":["a"]`), `renamed b: "b" is the new name of "a".`},
		{event(`a "string"`), event(`a ["null","string"]`), `retyped a: "a" may now be left empty.`},
		{event("t " + millis), event("t " + micros), `retyped t: "t" changes from a point in time in milliseconds to a point in time in microseconds.`},
		{event(lines(`qty "int"`)), event(lines(`qty "long"`)), `retyped lines[].qty: "lines[].qty" changes from a whole number to a large whole number.`},
		{event(`a {"type":"fixed","name":"F","size":2}`), event(`a {"type":"fixed","name":"F","size":4}`),
			`retyped a: "a" is stored differently: as fixed F in 4 bytes, no longer as fixed F in 2 bytes.`},
		{event(`c "string","default":"USD"`), event(`c "string","default":"EUR"`), `default c: Where "c" is missing, it now reads as "EUR" instead of "USD".`},
		{event(`next ["null","Event"]`), event(`next ["null","Event"],"doc":"More."`), `doc next: The description of "next" changes.`},
		{event("s " + enumOf("A B", "")), event("s " + enumOf("A C D", "")), `symbols s: "s" can now be C or D, and no longer B.`},
		{event(`a "int"`, `b "int"`), event(`b "int"`, `a "int"`), `reordered : The fields of the event are in a new order.`},
		{event(`a "int"`), event(`a "int","owner":"x"`), `properties a: Technical details of "a" change.`},
		{event(), recordOf("b.Next"), `renamed : The type of the event is renamed from a.Event to b.Next.`},
	} {
		if got := summarize(Diff(parse(t, c.before), parse(t, c.after))); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
	s := parse(t, event(`n "int","default":1`))
	if got := summarize(append(Diff(nil, s), Diff(s, nil)...)); got != `added n: "n" is new: a whole number. Where it is missing, it reads as 1. | removed n: "n" is no longer sent.` {
		t.Errorf("from and to nothing: %s", got)
	}
}

func summarize(changes []Change) string {
	var lines []string
	for _, c := range changes {
		lines = append(lines, c.Kind+" "+c.Path+": "+c.Summary)
	}
	return strings.Join(lines, " | ")
}
