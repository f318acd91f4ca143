package protobuf

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"countersign/internal/outline"
)

type (
	message = protoreflect.MessageDescriptor
	field   = protoreflect.FieldDescriptor
)

// outliner makes the group of each message, and the choices of each enum, once.
type outliner struct {
	groups map[protoreflect.FullName]*outline.Group
	enums  map[protoreflect.FullName]*outline.Field
	// extensions has the fields that the file adds to a message from outside.
	extensions map[protoreflect.FullName][]field
}

// messagesIn lists a file's messages, the outer ones first. A record can be of any of them.
func messagesIn(file protoreflect.FileDescriptor) []message {
	messages := all(file.Messages())
	for i := 0; i < len(messages); i++ {
		messages = append(messages, all(messages[i].Messages())...)
	}
	return slices.DeleteFunc(messages, message.IsMapEntry)
}

func outlineOf(file protoreflect.FileDescriptor) *outline.Field {
	o := outliner{map[protoreflect.FullName]*outline.Group{}, map[protoreflect.FullName]*outline.Field{}, map[protoreflect.FullName][]field{}}
	messages, extensions := messagesIn(file), all(file.Extensions())
	for _, m := range messages {
		extensions = append(extensions, all(m.Extensions())...)
	}
	for _, f := range extensions {
		o.extensions[f.ContainingMessage().FullName()] = append(o.extensions[f.ContainingMessage().FullName()], f)
	}
	root := &outline.Field{Type: "no message", Words: "nothing", Parts: new(outline.Group), Details: optionsOf(file)}
	if len(messages) == 0 {
		return root
	}
	first := o.group(messages[0])
	root.Type, root.Words, root.Doc = "message "+string(messages[0].FullName()), outline.Fields, commentOn(messages[0])
	root.Parts = &outline.Group{Fields: slices.Clone(first.Fields), Extends: first}
	taken := byName(messages[0].Fields())
	for _, m := range messages[1:] {
		if name, used := localName(m), o.groups[m.FullName()] != nil; taken[protoreflect.Name(name)] == nil {
			root.Parts.Fields = append(root.Parts.Fields, &outline.Field{
				Name: name, Key: name, Type: "message " + name, Words: "another kind of message", Doc: commentOn(m), Parts: o.group(m), Unlisted: used,
			})
		}
	}
	return root
}

func (o outliner) group(m message) *outline.Group {
	if known := o.groups[m.FullName()]; known != nil {
		return known
	}
	group := new(outline.Group)
	o.groups[m.FullName()] = group
	for _, f := range append(all(m.Fields()), o.extensions[m.FullName()]...) {
		group.Fields = append(group.Fields, o.field(f))
	}
	return group
}

func (o outliner) enum(enum protoreflect.EnumDescriptor) (choices []string, words string) {
	if o.enums[enum.FullName()] == nil {
		for _, value := range all(enum.Values()) {
			choices = append(choices, string(value.Name()))
		}
		o.enums[enum.FullName()] = &outline.Field{Choices: choices, Words: outline.OneOf(choices)}
	}
	return o.enums[enum.FullName()].Choices, o.enums[enum.FullName()].Words
}

// optionsOf encodes the options of a file or a field, so that they can be compared.
func optionsOf(d protoreflect.Descriptor) string {
	encoded, _ := proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal(d.Options()) // The compiler has made them.
	return string(encoded)
}

func (o outliner) field(f field) *outline.Field {
	value := valueOf(f)
	listed := &outline.Field{
		Name: string(f.Name()), Key: strconv.Itoa(int(f.Number())), Type: typeOf(f), Words: wordsFor(value), Doc: commentOn(f),
		Optional: f.HasPresence() && f.Cardinality() != protoreflect.Required, Default: defaultOf(f), Steps: stepInto(f), Details: optionsOf(f),
	}
	if value.Enum() != nil {
		listed.Choices, listed.Words = o.enum(value.Enum())
	} else if hasParts(value) {
		listed.Parts = o.group(value.Message())
	}
	if value.Enum() == nil && !f.IsMap() {
		listed.Holds = listed.Words
	}
	if f.IsMap() {
		listed.Words = "named entries, each " + listed.Words
	} else if f.IsList() {
		listed.Words = "list, each " + listed.Words
	}
	if name := oneofName(f); name != "" {
		listed.Rules = "at most one field of " + name + " is set"
	}
	if name := f.JSONName(); !f.IsExtension() && !strings.EqualFold(name, strings.ReplaceAll(listed.Name, "_", "")) {
		listed.Rules = strings.TrimPrefix(fmt.Sprintf("%s, in JSON it is called %q", listed.Rules, name), ", ")
	}
	return listed
}

// pathsOf finds the path at which the outline lists each message's fields.
func pathsOf(file protoreflect.FileDescriptor) map[protoreflect.FullName]string {
	paths := map[protoreflect.FullName]string{}
	var visit func(m message, path string)
	visit = func(m message, path string) {
		if _, seen := paths[m.FullName()]; seen {
			return
		}
		paths[m.FullName()] = path
		for _, f := range all(m.Fields()) {
			if value := valueOf(f); hasParts(value) {
				visit(value.Message(), outline.Join(path, string(f.Name()))+stepInto(f))
			}
		}
	}
	for i, m := range messagesIn(file) {
		if i == 0 {
			visit(m, "")
		}
		visit(m, localName(m))
	}
	return paths
}

// pathOf is the path of a message. An imported one that no field leads to goes by its name.
func (s *Schema) pathOf(m message) string {
	if path, listed := s.paths[m.FullName()]; listed {
		return path
	}
	return localName(m)
}

// localName is a type's name without its package.
func localName(d protoreflect.Descriptor) string {
	return strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
}

// valueOf is the field itself, or of a map the field of its values.
func valueOf(f field) field {
	if f.IsMap() {
		return f.MapValue()
	}
	return f
}

func hasParts(f field) bool { return f.Message() != nil && plainMessages[f.Message().FullName()] == "" }

func stepInto(f field) string {
	switch {
	case f.IsMap():
		return "{}"
	case f.IsList():
		return "[]"
	}
	return ""
}

// oneofName is empty for a field that is in no oneof, or only in the one that proto3 makes for an optional field.
func oneofName(f field) string {
	if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		return string(oneof.Name())
	}
	return ""
}

// typeOf spells a field's type as a .proto file does.
func typeOf(f field) string {
	name := f.Kind().String()
	switch {
	case f.IsMap():
		return fmt.Sprintf("map<%s, %s>", typeOf(f.MapKey()), typeOf(f.MapValue()))
	case f.Message() != nil:
		name = localName(f.Message())
	case f.Enum() != nil:
		name = localName(f.Enum())
	}
	if f.IsList() {
		return "repeated " + name
	}
	return name
}

// plainMessages has the words for the well-known messages that people take for a single value.
var plainMessages = map[protoreflect.FullName]string{
	"google.protobuf.Timestamp": outline.PointInTime, "google.protobuf.Duration": "length of time", "google.type.Date": outline.Date,
	"google.type.TimeOfDay": "time of day", "google.type.Decimal": "exact number", "confluent.type.Decimal": "exact number",
	"google.protobuf.StringValue": outline.Text, "google.protobuf.BytesValue": outline.Binary, "google.protobuf.BoolValue": outline.YesOrNo,
	"google.protobuf.Int32Value": outline.WholeNumber, "google.protobuf.Int64Value": outline.WholeNumber,
	"google.protobuf.UInt32Value": outline.WholeNumber, "google.protobuf.UInt64Value": outline.WholeNumber,
	"google.protobuf.FloatValue": "approximate number", "google.protobuf.DoubleValue": "approximate number",
	"google.protobuf.Any": "any message", "google.protobuf.Struct": "any JSON object", "google.protobuf.Value": "any JSON value",
}

func wordsFor(f field) string {
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return cmp.Or(plainMessages[f.Message().FullName()], outline.Fields)
	case protoreflect.StringKind:
		return outline.Text
	case protoreflect.BytesKind:
		return outline.Binary
	case protoreflect.BoolKind:
		return outline.YesOrNo
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return "approximate number"
	}
	return outline.WholeNumber
}

// defaultOf spells the default that a field declares, which only proto2 and editions allow.
func defaultOf(f field) string {
	switch {
	case !f.HasDefault():
		return ""
	case f.Enum() != nil:
		return string(f.DefaultEnumValue().Name())
	case isText(f):
		return fmt.Sprintf("%q", f.Default().Interface())
	}
	return f.Default().String()
}

func commentOn(d protoreflect.Descriptor) string {
	at := d.ParentFile().SourceLocations().ByDescriptor(d)
	return strings.ToValidUTF8(strings.Join(strings.Fields(cmp.Or(at.LeadingComments, at.TrailingComments)), " "), "")
}
