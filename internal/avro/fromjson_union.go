package avro

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

func (p *plainEncoder) union(s *Schema, v jsonValue, depth int) *Error {
	if err := p.spend(len(s.Branches) / 4); err != nil {
		return err
	}
	named := namedBranch(s, v)
	switch {
	case p.form == AvroJSON && named < 0:
		return p.nullBranch(s, v)
	case p.form == AvroJSON:
		return p.branch(s, named, v[1:], depth)
	case named < 0:
		return p.bareBranch(s, v, depth)
	}
	// The one key may be the name of a branch, or a key of a map or a record that stands by itself.
	mark, name := len(p.out), v[1:].key()
	avroTag := name == s.Branches[named].Tag()
	if p.guess(func() *Error { return p.bareBranch(s, v, depth) }) == nil {
		end := len(p.out)
		if avroTag && p.guess(func() *Error { return p.branch(s, named, v[1:], depth) }) == nil {
			return twoReadings(fmt.Sprintf("%q may be the name of a branch or a key of the value", excerpt(name)),
				"Put the name of the branch that is meant around the value, or send "+avroJSONType+".")
		}
		p.out = p.out[:end]
		return nil
	}
	p.out = p.out[:mark]
	p.tagged = p.tagged || avroTag
	err := p.branch(s, named, v[1:], depth)
	if branch := s.Branches[named]; branch.Kind == Bytes || branch.Kind == Fixed {
		return p.oneReading(s, v, mark, err)
	}
	return err
}

// guess tries one reading of a value. Its error is not for people, and so needs no advice.
func (p *plainEncoder) guess(read func() *Error) *Error {
	p.guessing++
	defer func() { p.guessing-- }()
	return read()
}

// namedBranch is the position of the branch that an object's only key names, or -1.
// Avro's name for a branch has its namespace, and a path's has none.
func namedBranch(s *Schema, v jsonValue) int {
	if v.kind() != jsonObject || v.count() != 1 {
		return -1
	}
	name := v[1:].key()
	if i := slices.IndexFunc(s.Branches, func(branch *Schema) bool { return branch.Tag() == name }); i >= 0 {
		return i
	}
	return slices.Index(s.Branches, s.Branch(name))
}

func (p *plainEncoder) nullBranch(s *Schema, v jsonValue) *Error {
	i := slices.IndexFunc(s.Branches, func(branch *Schema) bool { return branch.Kind == Null })
	if i >= 0 && v.kind() == jsonNull {
		p.count(i)
		return nil
	}
	err := mismatch("the name of a branch of "+s.String()+" around the value", v)
	if j := slices.IndexFunc(s.Branches, func(branch *Schema) bool { return branch.Kind != Null }); j >= 0 {
		err.Fix = fmt.Sprintf("In Avro's JSON encoding, write it like {%q: …}. Plain JSON is sent as application/x-ndjson.", s.Branches[j].Tag())
	}
	return err
}

func (p *plainEncoder) branch(s *Schema, i int, v jsonValue, depth int) *Error {
	p.count(i)
	err := p.plain(s.Branches[i], v, depth)
	if err == nil || p.guessing > 0 {
		return err
	}
	return err.under(s.pathStep(s.Branches[i]))
}

// pathStep is what a path gains on its way into a record of a union. An optional record adds nothing.
func (s *Schema) pathStep(branch *Schema) string {
	if inner, _ := s.Optional(); inner != s || branch.Kind != Record {
		return ""
	}
	return s.BranchName(branch)
}

func (p *plainEncoder) bareBranch(s *Schema, v jsonValue, depth int) *Error {
	// With one candidate there is nothing to guess, and its own error says the most.
	isNull := v.kind() == jsonNull
	only := onlyOne(s.Branches, func(branch *Schema) bool { return (branch.Kind == Null) == isNull })
	if only < 0 && (v.kind() == jsonArray || v.kind() == jsonObject) {
		only = onlyOne(s.Branches, func(branch *Schema) bool { return shape(branch) == v.kind() })
	}
	if only >= 0 {
		return p.branch(s, only, v, depth)
	}
	for rank := range ranks {
		if chosen, err := p.bestOfRank(s, v, rank, depth); chosen >= 0 || err != nil {
			return err
		}
	}
	if meant := onlyOne(s.Branches, func(branch *Schema) bool { return p.advises() && hasEveryKey(branch, v) }); meant >= 0 {
		return p.branch(s, meant, v, depth)
	}
	err := mismatch("a value of "+s.String(), v)
	if p.advises() && v.kind() == jsonObject && slices.ContainsFunc(s.Branches, func(branch *Schema) bool { return branch.Kind == Record }) {
		err.Fix = "To learn what does not fit, put the name of the branch around the value, as in {\"NAME\": {…}}."
	}
	return err
}

func hasEveryKey(s *Schema, v jsonValue) bool {
	for member := range v.children() {
		if s.Field(member.key()) == nil {
			return false
		}
	}
	return s.Kind == Record && v.kind() == jsonObject
}

// bestOfRank writes the value as the first branch of a rank that it fits, and returns its position, or -1.
func (p *plainEncoder) bestOfRank(s *Schema, v jsonValue, rank, depth int) (chosen int, _ *Error) {
	chosen = -1
	for i, branch := range s.Branches {
		if rankFor(branch, v) != rank || chosen >= 0 && !meansOtherwise(s.Branches[chosen], branch, v) {
			continue
		}
		if err := p.spend(1); err != nil {
			return -1, err
		}
		mark, tagged, early := len(p.out), p.tagged, len(p.early)
		switch err := p.guess(func() *Error { return p.branch(s, i, v, depth) }); {
		case err != nil && (err.ambiguous || p.values > maxValues):
			return -1, err
		case err != nil:
			p.out, p.tagged, p.early = p.out[:mark], tagged, p.early[:early]
		case chosen >= 0:
			first, second := s.BranchName(s.Branches[chosen]), s.BranchName(branch)
			return -1, twoReadings(fmt.Sprintf("it fits both %s and %s", first, second),
				fmt.Sprintf("Put the name of the branch around it, as in {%q: …}.", first))
		default:
			chosen = i
		}
	}
	return chosen, nil
}

// meansOtherwise reports whether a value that fits two branches of one rank would say different things in them.
func meansOtherwise(a, b *Schema, v jsonValue) bool {
	return a.Named() && a.Kind == b.Kind || v.kind() == jsonNumber && a.Logical != b.Logical && a.Logical.Unit()+b.Logical.Unit() != 0
}

const ranks = 4

// rankFor orders a union's branches so that the one that keeps the most of a value is tried first.
func rankFor(branch *Schema, v jsonValue) int {
	switch {
	case branch.Logical != "" && v.kind() == jsonString:
		return 1
	case branch.Kind == String || branch.Kind == Map || branch.Kind == Double || branch.Logical == Decimal:
		return 2
	case branch.Kind == Float || branch.Kind == Bytes || branch.Kind == Fixed:
		return 3
	}
	return 0
}

const avroJSONType = "Avro's JSON encoding as application/avro+json (countersign send --avro-json)"

func twoReadings(why, fix string) *Error {
	return &Error{Message: "the value has two readings: " + why, Fix: fix, ambiguous: true}
}

// oneReading checks a value that names a branch as Avro's JSON encoding does, and which that encoding
// might therefore read otherwise. Its plain reading is in the output from mark on, unless that failed.
func (p *plainEncoder) oneReading(s *Schema, v jsonValue, mark int, plainFault *Error) *Error {
	if plainFault != nil && (plainFault.ambiguous || !p.advises()) {
		return plainFault
	}
	other := plainEncoder{form: AvroJSON, quiet: true}
	fault := other.plain(s, v, 0)
	switch {
	case fault != nil:
		return plainFault
	case plainFault != nil:
		plainFault.Fix = "It is not plain JSON. Send " + avroJSONType + "."
		return plainFault
	case bytes.Equal(other.out, p.out[mark:]):
		return nil
	}
	return differingReadings(s, p.out[mark:], other.out)
}

// differingReadings describes the first place at which two data of one schema differ.
func differingReadings(s *Schema, plain, specified []byte) *Error {
	// Both were encoded just now, within the limits.
	a, _ := Decode(s, plain)
	b, _ := Decode(s, specified)
	path, asPlain, asSpecified := firstDifference(s, a, b)
	err := twoReadings(fmt.Sprintf("%s as plain JSON, and %s in Avro's JSON encoding", asPlain, asSpecified),
		"Send "+avroJSONType+", or write the values of unions without the name of a type around them.")
	err.Path = path
	return err
}

func firstDifference(s *Schema, a, b any) (path, first, second string) {
	type part struct {
		step string
		s    *Schema
		a, b any
	}
	var parts []part
	switch a := a.(type) {
	case Branch:
		if b, ok := b.(Branch); ok && a.Index == b.Index {
			parts = append(parts, part{s.pathStep(s.Branches[a.Index]), s.Branches[a.Index], a.Value, b.Value})
		}
	case map[string]any:
		b, _ := b.(map[string]any)
		for _, f := range s.Fields {
			parts = append(parts, part{f.Name, f.Type, a[f.Name], b[f.Name]})
		}
	}
	for _, p := range parts {
		if !reflect.DeepEqual(p.a, p.b) {
			path, first, second = firstDifference(p.s, p.a, p.b)
			return JoinPath(p.step, path), first, second
		}
	}
	spell := func(v any) string {
		if b, ok := v.([]byte); ok && s.Logical == "" {
			return excerpt(fmt.Sprintf("the bytes [% x]", b[:min(len(b), 30)]))
		}
		text, _ := ToJSON(s, v) // What has no spelling is shown as nothing.
		return excerpt(strings.Trim(string(text), `"`))
	}
	return "", spell(a), spell(b)
}
