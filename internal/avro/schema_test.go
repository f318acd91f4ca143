package avro

import (
	"fmt"
	"strings"
	"testing"
)

func recordOf(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func fieldOf(name, typ string) string { return fmt.Sprintf(`{"name":%q,"type":%s}`, name, typ) }

func TestEveryFaultHasItsLineAndPath(t *testing.T) {
	_, err := Parse(strings.ReplaceAll(`{"type": "record", "name": "Order", "fields": [
		{"name": "id", "type": "strng"},
		{"name": "at", "type": "timestamp-millis"}, // a comment
		{"name": "lines", "type": {"type": "array", "items": {"type": "record", "name": "Line", "fields": [
			{"name": "qty", "type": "int", "default": null}]}}},
		{"name": "user-id", "type": "long"}]}`, "\n", "\r\n"))
	var got []string
	for _, fault := range Errors(err) {
		got = append(got, fault.Error())
	}
	for _, want := range []string{
		`line 2: id: the type "strng" is not defined. Did you mean "string"?`,
		`line 3: at: the type "timestamp-millis" is not defined. That is a logical type. Write {"type": "long", "logicalType": "timestamp-millis"}.`,
		`line 5: lines[].qty: the default null is not a valid int. To allow null, make the type a union: ["null", …].`,
		`line 6: user-id: "user-id" is not valid as the name of a field`,
	} {
		if len(got) != 4 || !strings.Contains(strings.Join(got, "\n"), want) {
			t.Errorf("want %s among four, got\n%s", want, strings.Join(got, "\n"))
		}
	}
}

func TestIdentity(t *testing.T) {
	const base = `{"type":"record","name":"R","namespace":"a","doc":"d","aliases":["O","P"],"x":{"k":1,"l":2},"y":1,"fields":[` +
		`{"name":"n","type":"double","default":1.5,"aliases":["m"]},{"name":"s","type":"string","doc":"e"},` +
		`{"name":"t","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"k","type":["null","R"]}]}`
	identity := mustParse(t, base).Identity()
	for _, c := range []struct {
		from, to string
		same     bool
	}{
		{`{"type":"record"`, "\ufeff/* c */ {\r\n\t\"type\" : \"record\"", true},
		{`"R"]}]}`, `"a.R"]}]} // end`, true},
		{`"name":"R","namespace":"a"`, `"name":"a.R"`, true},
		{`["O","P"]`, `["a.P","O"]`, true},
		{`"x":{"k":1,"l":2},"y":1`, `"y":1.0,"x":{"l":2,"k":1}`, true},
		{`"type":"string"`, `"type":{"type":"string"}`, true},
		{`"type":"string"`, `"type":{"type":"string","avro.java.string":"String"}`, true},
		{`1.5`, `15e-1`, true},
		{`"doc":"e"`, `"order":"ASCENDING","doc":"\u0065"`, true},
		{`"doc":"d"`, `"doc":"D"`, false},
		{`"doc":"e"`, `"doc":"E"`, false},
		{`"doc":"e"`, `"doc":"e","order":"ignore"`, false},
		{`"doc":"e"`, `"doc":"e","owner":"me"`, false},
		{`1.5`, `1.25`, false},
		{`["m"]`, `[]`, false},
		{`["O","P"]`, `[".O","P"]`, false},
		{`"l":2`, `"l":"2"`, false},
		{`millis`, `micros`, false},
		{`timestamp-millis`, `unknown`, false},
		{`"record"`, `"error"`, false},
		{`["null","R"]`, `["R","null"]`, false},
	} {
		if !strings.Contains(base, c.from) {
			t.Fatalf("%s is not in the schema", c.from)
		}
		if got := mustParse(t, strings.Replace(base, c.from, c.to, 1)).Identity() == identity; got != c.same {
			t.Errorf("%s to %s: same is %v", c.from, c.to, got)
		}
	}
	large := func(n string) [32]byte { return holder(t, `"long","default":`+n).Identity() }
	if large("9007199254740992") == large("9007199254740993") {
		t.Error("defaults lose digits")
	}
}

func TestReferences(t *testing.T) {
	const currency = `{"type":"enum","name":"Currency","namespace":"shared","symbols":["EUR"]}`
	moneyText := recordOf("shared.Money", fieldOf("currency", `"Currency"`), fieldOf("fee", `["null","Money"]`))
	money := mustParse(t, moneyText, mustParse(t, currency))
	// A second parse of the same type, as when two references share one.
	price := mustParse(t, recordOf("shared.Price", fieldOf("net", `"Money"`)), mustParse(t, money.Inlined()))

	text := recordOf("Order", fieldOf("total", `"shared.Money"`), fieldOf("price", `"shared.Price"`))
	order := mustParse(t, text, money, price)
	if order.Text() != text {
		t.Errorf("the text is %s", order.Text())
	}
	if mustParse(t, order.Inlined()).Identity() != order.Identity() {
		t.Error("inlining changes the identity")
	}
	if alone := mustParse(t, `"shared.Money"`, money); alone.Text() != `"shared.Money"` || alone.Identity() != money.Identity() {
		t.Errorf("a bare reference is %s", alone.Text())
	}
	if !strings.Contains(money.Text(), `"type":"Currency"`) {
		t.Errorf("being referred to changed a schema to %s", money.Text())
	}
	if _, err := Parse(text); err == nil {
		t.Error("names leak from one parse to the next")
	}
	other := mustParse(t, strings.Replace(currency, "EUR", "USD", 1))
	if _, err := Parse(text, money, price, other); err == nil || !strings.Contains(err.Error(), "shared.Currency") {
		t.Errorf("references that disagree: %v", err)
	}
}

func TestLookup(t *testing.T) {
	s := mustParse(t, recordOf("Order", fieldOf("id", `"string"`), fieldOf("first", `["null",`+line+`]`),
		fieldOf("lines", `{"type":"array","items":"Line"}`), fieldOf("tags", `{"type":"map","values":["null","long"]}`)))
	for path, want := range map[string]string{
		"id":          "string id nullable=false",
		"first.qty":   "int qty nullable=true",
		"lines":       "array of record Line lines nullable=false",
		"lines[].qty": "int qty nullable=false",
		"tags{}":      "long tags nullable=true",
		"lines[].qyt": `"lines[]" has no field "qyt". Did you mean "qty"?`,
		"first.count": `It is now called "qty".`,
		"lines.qty":   `Write "lines[]"`,
		"lines[]qty":  `Write "lines[].qty"`,
		"tags.{}":     `Write "tags{}"`,
		"id.x":        `"id" is of type string`,
		"first.":      `"first" has no field ""`,
		"":            `the schema has no field ""`,
	} {
		place, err := s.Lookup(path)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %s nullable=%v", place.Type, place.Field.Name, place.Nullable)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", path, got, want)
		}
	}
}

// chain defines records of which each uses the one before so many times. It is flat as text.
func chain(length, uses int) string {
	fields := []string{fieldOf("f0", recordOf("R0"))}
	for i := 1; i < length; i++ {
		var inner []string
		for use := range uses {
			inner = append(inner, fieldOf(fmt.Sprint("u", use), fmt.Sprintf(`"R%d"`, i-1)))
		}
		fields = append(fields, fieldOf(fmt.Sprint("f", i), recordOf(fmt.Sprint("R", i), inner...)))
	}
	return recordOf("Top", fields...)
}

func nestedArrays(depth int) string {
	return strings.Repeat(`{"type":"array","items":`, depth-1) + `"int"` + strings.Repeat("}", depth-1)
}

func TestSchemaLimits(t *testing.T) {
	wide := make([]string, 20_000)
	for i := range wide {
		wide[i] = fieldOf(fmt.Sprint("f", i), `["null","string"]`)
	}
	for _, text := range []string{nestedArrays(maxDepth), chain(16, 2), chain(200, 1), recordOf("Wide", wide...)} {
		mustParse(t, text)
	}
	for name, text := range map[string]string{
		"size":          `"int"` + strings.Repeat(" ", MaxSchemaBytes),
		"depth":         nestedArrays(maxDepth + 1),
		"depth of JSON": strings.Repeat("[", 1_000_000),
		"depth by name": chain(maxDepth+1, 1),
		"expansion":     chain(60, 2),
		"memory":        recordOf("R", strings.Repeat("0,", 1<<19)+"0"),
		"name":          recordOf(strings.Repeat("n", maxNameBytes+1)),
		"aliases":       `{"type":"fixed","name":"F","size":1,"aliases":[` + strings.Repeat(`"a",`, maxAliases) + `"b"]}`,
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range validityCases(f) {
		f.Add(c.Schema)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		if again := mustParse(t, s.Text()); again.Identity() != s.Identity() {
			t.Errorf("%s becomes %s", s.Text(), again.Text())
		}
		for _, field := range s.Fields {
			if v, err := field.DefaultValue(); err == nil && !field.Type.holds(v) {
				t.Errorf("the default %s gives %v", field.Default, v)
			}
		}
	})
}
