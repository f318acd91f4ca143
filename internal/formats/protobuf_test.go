package formats

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"countersign/internal/document"
	"countersign/internal/finding"
)

// order is a proto3 file whose first message has some fields. After a bar come other declarations, and a leading 2 makes it proto2.
func order(t testing.TB, fields string, references ...Reference) Schema {
	t.Helper()
	syntax := "proto3"
	if rest, older := strings.CutPrefix(fields, "2 "); older {
		syntax, fields = "proto2", rest
	}
	fields, others, _ := strings.Cut(fields, "|")
	return mustParse(t, document.Protobuf, fmt.Sprintf("syntax = %q; package shop; message Order { %s } %s", syntax, fields, others), references...)
}

func TestProtobufVerdicts(t *testing.T) {
	for _, c := range []struct{ before, after, backward, forward string }{
		{"string a = 1;", "string a = 1; int64 b = 2;", "", ""},
		{"string a = 1; int64 b = 2;", "string a = 1; reserved 2;", "", ""},
		{"string a = 1;", "int32 a = 1;", "type-changed at a", "type-changed at a"},
		{"int32 a = 1;", "sint32 a = 1;", "type-changed at a", "type-changed at a"},
		{"float a = 1;", "double a = 1;", "type-changed at a", "type-changed at a"},
		{"fixed32 a = 1;", "fixed64 a = 1;", "type-changed at a", "type-changed at a"},
		{"map<string, int32> a = 1;", "map<string, string> a = 1;", "type-changed at a", "type-changed at a"},
		{"map<string, int32> a = 1;", "repeated int32 a = 1;", "type-changed at a", "type-changed at a"},
		{"A a = 1; | message A {} message B {}", "B a = 1; | message A {} message B {}", "type-changed at a", "type-changed at a"},
		{"repeated Line lines = 1; | message Line { int32 n = 1; }", "repeated Line lines = 1; | message Line { string n = 1; }", "type-changed at lines[].n", "type-changed at lines[].n"},
		{"| message Refund { int32 n = 1; }", "| message Refund { bytes n = 1; }", "type-changed at Refund.n", "type-changed at Refund.n"},
		{"Order next = 1; int32 n = 2;", "Order next = 1; double n = 2;", "type-changed at n", "type-changed at n"},
		{"", "| message Refund {}", "", "message-missing at Refund"},
		{"message Inner {}", "", "message-missing at Order.Inner", ""},
		{"map<string, int32> a = 1;", "reserved 1;", "", ""},
		{"optional int32 a = 1;", "repeated int32 a = 1;", "label-changed at a", "label-changed at a"},
		{"2 optional int32 a = 1;", "2 optional int32 a = 1; required string b = 2;", "required-changed at b", "required-changed at b"},
		{"oneof by { string a = 1; }", "oneof by { string a = 1; string b = 2; }", "", "oneof-field-missing at b"},
		{"oneof by { string a = 1; string b = 2; }", "reserved 1, 2;", "", ""},
		{"string a = 1;", "oneof by { string a = 1; }", "", ""},
		{"string a = 1; string b = 2;", "oneof by { string a = 1; string b = 2; }", "joined-in-oneof at b", ""},
		{"oneof x { string a = 1; string b = 2; }", "oneof y { string a = 1; string b = 2; }", "", ""},
		{"string a = 1;", "optional string a = 1;", "", ""},

		{"int64 a = 1;", "int32 a = 1;", "value-narrowed at a", ""},
		{"int32 a = 1;", "uint32 a = 1;", "value-narrowed at a", "value-narrowed at a"},
		{"uint32 a = 1;", "int64 a = 1;", "", "value-narrowed at a"},
		{"int32 a = 1;", "bool a = 1;", "value-narrowed at a", ""},
		{"bytes a = 1;", "string a = 1;", "value-narrowed at a", ""},
		{"map<int64, string> a = 1;", "map<int32, string> a = 1;", "value-narrowed at a", ""},
		{"repeated string a = 1;", "string a = 1;", "repetition-changed at a", ""},
		{"2 optional string a = 1;", "2 required string a = 1;", "repetition-changed at a", ""},
		{"string email = 1;", "string phone = 1;", "number-reused at phone", "number-reused at phone"},
		{"reserved 1;", "string a = 1;", "number-reused at a", "number-reused at a"},
		{"string a = 1;", "string a = 2;", "field-renumbered at a", "field-renumbered at a"},
		{"S s = 1; | enum S { NONE = 0; PAID = 1; }", "S s = 1; | enum S { NONE = 0; LOST = 1; PAID = 2; }", "enum-value-changed at s", "enum-value-changed at s"},
		{"S s = 1; | enum S { NONE = 0; }", "S s = 1; | enum S { NONE = 0; PAID = 1; }", "", ""},
		{"2 optional int32 a = 1 [default = 1];", "2 optional int32 a = 1;", "default-changed at a", "default-changed at a"},
		{"2 optional int32 a = 1 [default = 0];", "2 optional int32 a = 1;", "", ""},
	} {
		before, after := order(t, c.before), order(t, c.after)
		for level, want := range map[document.Level]string{document.Backward: c.backward, document.Forward: c.forward} {
			findings := judge(level, after, before)
			if got := summary(t, findings); got != want {
				t.Errorf("%s to %s at %s: got %q, want %q", c.before, c.after, level, got, want)
			}
			if level == document.Backward && Compatible(after, before) == finding.HasErrors(findings) {
				t.Errorf("%s to %s: Compatible disagrees with Check", c.before, c.after)
			}
		}
	}
}

func TestEachLevelLooksAtItsOwnVersionsAndDirections(t *testing.T) {
	// The first version clashes in both directions, and the last only when it reads.
	history := []Schema{order(t, "string a = 1;"), order(t, "")}
	proposed := order(t, "double a = 1; | message Refund {}")
	for level, want := range map[document.Level]string{
		document.None: "", document.Backward: "", document.BackwardTransitive: "type-changed at a",
		document.Forward: "message-missing at Refund", document.Full: "message-missing at Refund",
		document.ForwardTransitive: "message-missing at Refund; message-missing at Refund; type-changed at a",
		document.FullTransitive:    "message-missing at Refund; message-missing at Refund; type-changed at a",
	} {
		findings := judge(level, proposed, history...)
		if got := summary(t, finding.Of(finding.Error, findings)); got != want {
			t.Errorf("%s: got %q, want %q", level, got, want)
		}
		if hazards := finding.Of(finding.Hazard, findings); summary(t, hazards) != "number-reused at a" || hazards[0].Against != "version 1" {
			t.Errorf("%s: the number that is used again gave %+v", level, hazards)
		}
	}
	if got := summary(t, judge(document.FullTransitive, history[0], history...)); got != "" {
		t.Errorf("a field that comes back as it was gave %q", got)
	}
	narrowed := []Schema{order(t, "int64 a = 1;"), order(t, "int32 a = 1;")}
	if got := summary(t, judge(document.BackwardTransitive, order(t, "int32 a = 1; string b = 2;"), narrowed...)); got != "" {
		t.Errorf("a hazard that was signed before came again: %q", got)
	}
	if notes := finding.Of(finding.Note, judge(document.Full, history[1], history[0])); len(notes) != 1 || !strings.Contains(notes[0].Fix, "reserved 1;") {
		t.Errorf("a removed field gave %+v", notes)
	}
}

func TestProtobufPackagesFirstMessagesAndImports(t *testing.T) {
	file := func(text string, references ...Reference) Schema {
		return mustParse(t, document.Protobuf, `syntax = "proto3"; `+text, references...)
	}
	if got := summary(t, judge(document.Backward, file("package b; message A {}"), file("package a; message A {}"))); got != "package-changed" {
		t.Errorf("another package gave %q", got)
	}
	if got := summary(t, judge(document.Full, file("message B {} message A {}"), file("message A {} message B {}"))); got != "first-message-changed" {
		t.Errorf("another first message gave %q", got)
	}
	with := func(units string) Schema {
		money := file("package common; message Money { " + units + " units = 1; } message Unused {}")
		line := file(`import public "common/money.proto"; message Line { common.Money price = 1; }`, Reference{"common/money.proto", money})
		return file(`import "line.proto"; message Order { repeated Line lines = 1; common.Money total = 2; }`, Reference{"line.proto", line})
	}
	if got := summary(t, judge(document.Backward, with("string"), with("int64"))); got != "type-changed at lines[].price.units" {
		t.Errorf("a change two imports away gave %q", got)
	}
	if with("int32").Identity() == with("int64").Identity() {
		t.Error("the identity passes over what is imported")
	}
}

const parcel = `syntax = "proto3";
package shop.v1;
import "google/protobuf/timestamp.proto";
import "google/type/money.proto";
import "confluent/meta.proto";
import "confluent/type/decimal.proto";
option java_multiple_files = true;
// A parcel on its way.
message Parcel {
  message Stop { string place = 1; }
  // The carrier's number.
  string id = 1 [(confluent.field_meta) = { tags: ["PII"], params: {key: "a", value: "b"} }];
  map<string, Stop> stops = 2;
  optional google.protobuf.Timestamp sent_at = 3;
  oneof payer { string account = 4; google.type.Money cash = 5; }
  confluent.type.Decimal weight = 6 [json_name = "kg"];
  repeated Parcel inside = 7;
  enum State { NEW = 0; SENT = 1; }
  State state = 8;
  reserved 9 to 11, 20; reserved "old";
}
message Recall { string reason = 1; }`

func TestProtobufSpellingsShareAnIdentity(t *testing.T) {
	plain := order(t, `message Inner {} map<string, int32> counts = 1; optional string a = 2 [deprecated = true, json_name = "x"]; optional Inner b = 3;`)
	for _, fields := range []string{
		"message Inner {}\r\n// A comment.\r\n" + `optional .shop.Order.Inner b = 3; optional string a = 2 [json_name = "x", deprecated = true]; map<string,int32> counts = 1;`,
		`repeated CountsEntry counts = 1; optional string a = 2 [deprecated = true, json_name = "x"]; optional Inner b = 3;
			message Inner {} message CountsEntry { option map_entry = true; string key = 1; int32 value = 2; }`,
	} {
		if order(t, fields).Identity() != plain.Identity() {
			t.Errorf("another identity for %s", fields)
		}
	}
	if order(t, "map<string, bool> a = 1; map<string, bool> b = 2;").Identity() != order(t, "map<string, bool> b = 2; map<string, bool> a = 1;").Identity() {
		t.Error("the order of two maps counts")
	}
	if order(t, "| message A {} message B {}").Identity() == order(t, "| message B {} message A {}").Identity() {
		t.Error("the order of messages, by which a record names its own, does not count")
	}
	// Identities are stored, so a new version of a library must not change them.
	if got := fmt.Sprintf("%x", mustParse(t, document.Protobuf, parcel).Identity()); got != "7fe716a5af29b584a6cf9eb002c7c190c0025b168e8a2405a7b0811c2438ab86" {
		t.Errorf("the identity is %s", got)
	}
}

func TestProtobufGoesThroughItsSerializedForm(t *testing.T) {
	for _, text := range []string{
		parcel,
		`syntax = "proto3"; import "confluent/types/decimal.proto"; message A { confluent.type.Decimal d = 1; }`,
		`syntax = "proto3"; message A { map<string, string> m = 1; message B { map<int32, B> n = 1; } B b = 2; map<string, B> o = 3; }`,
		`syntax = "proto3"; message A { map<string, string> m = 1; message B {} }`,
		`syntax = "proto3"; message A { int32 n = 1 [(confluent.field_meta) = {params: {key: "connect.type", value: "int16"}}]; }`,
		`syntax = "proto2"; message A { required string s = 1 [default = "a\"b"]; optional group G = 2 { optional int32 n = 1; } extensions 100 to 200; } extend A { optional int32 e = 100; }`,
		`edition = "2023"; message A { int32 n = 1 [features.field_presence = IMPLICIT]; string s = 2; }`,
		`edition = "2023"; import "google/protobuf/java_features.proto"; import "google/protobuf/cpp_features.proto";
		 message A { string s = 1 [features.(pb.java).utf8_validation = VERIFY, features.(pb.cpp).string_type = VIEW]; }`,
	} {
		written := mustParse(t, document.Protobuf, text)
		serialized, err := Serialized(written)
		if err != nil {
			t.Fatal(err)
		}
		read := mustParse(t, document.Protobuf, serialized)
		if read.Identity() != written.Identity() || mustParse(t, document.Protobuf, read.Text()).Identity() != written.Identity() {
			t.Errorf("%s\ncame back as\n%s", text, read.Text())
		}
	}
	// Generated code leaves out the names for JSON.
	text := func(name string, number int32) *descriptorpb.FieldDescriptorProto {
		return &descriptorpb.FieldDescriptorProto{Name: &name, Number: &number, Label: descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL.Enum(), Type: descriptorpb.FieldDescriptorProto_TYPE_STRING.Enum()}
	}
	generated, _ := proto.Marshal(&descriptorpb.FileDescriptorProto{Syntax: new("proto3"), Package: new("shop"),
		MessageType: []*descriptorpb.DescriptorProto{{Name: new("Order"), Field: []*descriptorpb.FieldDescriptorProto{text("order_id", 1), text("_line__2_Of", 2)}}}})
	if read := mustParse(t, document.Protobuf, base64.StdEncoding.EncodeToString(generated)); read.Identity() != order(t, "string order_id = 1; string _line__2_Of = 2;").Identity() {
		t.Errorf("a generated descriptor came back as\n%s", read.Text())
	}
	broken, _ := proto.Marshal(&descriptorpb.FileDescriptorProto{MessageType: []*descriptorpb.DescriptorProto{{Name: new("A {} message B"), Field: []*descriptorpb.FieldDescriptorProto{{}}}}})
	wantRefusal(t, document.Protobuf, base64.StdEncoding.EncodeToString(broken), "Protobuf")
}

func TestProtobufFieldsAndTheirDiff(t *testing.T) {
	before := mustParse(t, document.Protobuf, parcel)
	if got, want := pathsOf(before), "id stops stops{}.place sent_at account cash cash.currency_code cash.units cash.nanos weight inside state Recall Recall.reason"; got != want {
		t.Errorf("the fields are %s", got)
	}
	after := mustParse(t, document.Protobuf, strings.NewReplacer("string place", "string town", "SENT = 1;", "SENT = 1; LOST = 2;", "string reason = 1;", "int64 count = 2;",
		"State state = 8;", "State state = 8; repeated string notes = 12;").Replace(parcel))
	want := `"stops{}.town" is the new name of "place".
"state" can now also be LOST.
"notes" is new: list, each text.
"Recall.count" is new: whole number.
"Recall.reason" is no longer a part of the schema.`
	if got := diffSummary(before, after); got != want {
		t.Errorf("the diff is\n%s", got)
	}
	if got := after.Follow(before, "inside[].inside[].stops{}.place"); got != "inside[].inside[].stops{}.town" || after.Follow(before, "Recall.reason") != "" {
		t.Errorf("a renamed field is followed to %q", got)
	}
	for path, want := range map[string]string{"stops{}": "", "inside[].id": "", "stop": `Did you mean "stops"?`, "stops.place": `Write "stops{}."`, "id.x": "End the path", "": "has no field", "id.": "End the path"} {
		if err := before.CheckPath(path); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", path, err, want)
		}
	}
}

func TestProtobufRefusals(t *testing.T) {
	onDisk := filepath.Join(t.TempDir(), "secret.proto")
	if err := os.WriteFile(onDisk, []byte(`syntax = "proto3";`), 0o600); err != nil {
		t.Fatal(err)
	}
	const head = `syntax = "proto3"; `
	for text, want := range map[string]string{
		head + "\nmessage A { int32 a = 1 }":                                                         "on line 2",
		head + "message A { B b = 1; }":                                                              "unknown type B",
		head + "message A { int32 a = 1; int32 b = 1; }":                                             "same tag",
		head + `import "` + onDisk + `";`:                                                            "none of its references",
		head + `import "../known/confluent/meta.proto";`:                                             "none of its references",
		head + `import "default";`:                                                                   "cycle",
		head + "message A { option map_entry = true; } message B { A a = 1; }":                       "map",
		head + strings.Repeat("message A {", 40) + strings.Repeat("}", 40):                           "nesting",
		head + "option (a) = " + strings.Repeat("{a:", 5000) + "1" + strings.Repeat("}", 5000) + ";": "nested too deeply",
		head + "message " + strings.Repeat("A", 300) + " {}":                                         "longer than 256",
		head + "enum E { V0 = 0; " + numbered("V%d = %[1]d;", 1100) + "} message A { " + numbered("E f%d = %[1]d;", 1000) + "}": "enum values together",
		head + strings.Repeat(" ", 1<<20): "1 MiB",
		`{"type": "record"}`:              "not valid Protobuf",
	} {
		wantRefusal(t, document.Protobuf, text, want)
	}
	wantRefusal(t, document.Protobuf, head, "no `name`", Reference{Schema: order(t, "")})
	wantRefusal(t, document.Protobuf, head, "is in Avro", Reference{"a.proto", mustParse(t, document.Avro, `"int"`)})
}

func TestTheDiffOfProtobufHidesNoField(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"message Inner {}", "message Inner { string ssn = 1; }", `"Order.Inner.ssn" is new: text.`},
		{"2 extensions 9 to 10;", "2 extensions 9 to 10; | extend Order { optional string ssn = 9; }", `"ssn" is new: text, optional.`},
		{"string a_b = 1;", `string a_b = 1 [json_name = "c"];`, `The rules for "a_b" are now: in JSON it is called "c". They were: none.`},
		{"string a = 1;", "string a = 1 [deprecated = true];", `Technical details of "a" change.`},
		{"| message Refund { string email = 1; }", "Refund refund = 1; | message Refund { string email = 1; }", `"refund" is new: group of fields, optional.`},
	} {
		before, after := order(t, c.before), order(t, c.after)
		if got := diffSummary(before, after); got != c.want {
			t.Errorf("%s to %s: the diff is\n%s", c.before, c.after, got)
		}
		for path := range before.Fields() {
			if now := after.Follow(before, path); now != path {
				t.Errorf("%s to %s: %s is followed to %q", c.before, c.after, path, now)
			}
		}
	}
}

func TestARetypedFieldIsFoundAtEachPathThatLeadsToIt(t *testing.T) {
	with := func(zip string) Schema {
		return order(t, "A bill = 1; repeated A ship = 2; bool b = 3; | message A { "+zip+" zip = 1; }")
	}
	toText, toLong := CompareTypes(with("int32"), with("string")), CompareTypes(with("int32"), with("int64"))
	for _, path := range []string{"bill", "bill.zip", "ship", "ship[]", "ship[].zip"} {
		if broken, wider := toText.At(path), toLong.At(path); broken == nil || broken.Widened || wider == nil || !wider.Widened {
			t.Errorf("%s: got %+v and %+v", path, broken, wider)
		}
	}
	if got := toText.At("b"); got != nil {
		t.Errorf("another field gave %+v", got)
	}
}
