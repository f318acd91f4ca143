package document

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"countersign/internal/finding"
	"countersign/internal/jsontree"
	"countersign/internal/textcut"
)

// slot is a place in a document, which may be empty. Its methods return a zero
// value for an empty slot and report a wrong one, so decoding never stops early.
type slot struct {
	*jsontree.Node
	path     string
	findings *[]finding.Finding
}

func (s slot) report(rule finding.Rule, message, fix string) {
	if len(*s.findings) < maxFindings {
		*s.findings = append(*s.findings, rule.At(s.path, message, fix))
	}
}

// given reports whether the slot holds a value. A null is none, since that is how YAML reads a key with nothing after it.
func (s slot) given() bool { return s.Node != nil && s.Shape != jsontree.Null }

func (s slot) label() string {
	if s.path == "" {
		return "The document"
	}
	return "`" + s.path + "`"
}

func (s slot) below(name string, n *jsontree.Node) slot {
	name = textcut.Bytes(name, wideName.longest)
	if strings.ContainsFunc(name, unicode.IsControl) {
		name = strconv.Quote(name)
	}
	if s.path != "" {
		name = s.path + "." + name
	}
	return slot{n, name, s.findings}
}

func (s slot) at(key string) slot { return s.below(key, s.Get(key)) }

// need returns the slot of a required key, and reports a finding if it is empty. The hint completes "Add `key`: ".
func (s slot) need(key, hint string) slot {
	member := s.at(key)
	if !member.given() || member.Shape == jsontree.Text && strings.TrimSpace(member.Value) == "" {
		member.missing(key, hint)
		member.Node = nil
	}
	return member
}

func (s slot) missing(key, hint string) {
	s.report(ruleMissingKey, s.label()+" is required.", fmt.Sprintf("Add `%s`: %s.", key, hint))
}

func (s slot) is(want jsontree.Shape, fix string) bool {
	if s.given() && s.Shape != want {
		s.report(ruleValue, fmt.Sprintf("%s must be %s, but is %s.", s.label(), want, s.Shape), fix)
	}
	return s.given() && s.Shape == want
}

// otherWords are what people write for a key that no spelling check would find.
var otherWords = map[string]string{
	"description": "doc", "comment": "doc", "owner": "module", "primarykey": "key", "pii": "personal",
	"level": "compatibility", "columns": "fields", "merge": "rule", "path": "field", "constant": "value",
	"reason": "why", "replacement": "use", "replacedby": "use", "sunset": "remove_after",
}

// keys reports whether the slot holds a mapping, and refuses each key that is not known.
func (s slot) keys(known ...string) bool {
	if !s.given() {
		return false
	}
	if s.Shape != jsontree.Mapping {
		return s.is(jsontree.Mapping, "Write it with the keys "+joined(known)+".")
	}
	for _, member := range s.Children {
		if slices.Contains(known, member.Key) || len(*s.findings) >= maxFindings {
			continue
		}
		message, fix := "The key "+quote(member.Key)+" is not known here.", "Remove it. The keys are "+joined(known)+"."
		meant := otherWords[folded(member.Key)]
		if !slices.Contains(known, meant) {
			meant = Nearest(member.Key, known)
		}
		if meant != "" {
			message, fix = message+" Did you mean `"+meant+"`?", "Rename it to `"+meant+"`."
		} else if member.Key == "retire_before" {
			fix = "It goes on the change, beside `document`, and not into the document. On the command line, pass --retire-before."
		} else if member.Shape == jsontree.Null {
			fix = "Inside { }, a comma ends a value: put text that holds one in quotes. Otherwise: " + fix
		}
		s.below(member.Key, member).report(ruleUnknownKey, message, fix)
	}
	return true
}

// prose reads text that may have several lines.
func (s slot) prose() string {
	switch {
	case !s.is(jsontree.Text, "Write it as text, in quotes."):
	case len(s.Value) > maxDocBytes:
		s.report(ruleLimit, s.label()+" is longer than 64 KiB.", "Shorten it.")
	case strings.ContainsRune(s.Value, 0):
		s.report(ruleEncoding, s.label()+" holds a NUL character.", "Remove it.")
	default:
		return strings.Clone(s.Value)
	}
	return ""
}

// word reads a text that must be one short line.
func (s slot) word() string {
	word := strings.TrimSpace(s.prose())
	switch {
	case len(word) > maxTextBytes:
		s.report(ruleLimit, fmt.Sprintf("%s is longer than %d bytes.", s.label(), maxTextBytes), "Shorten it.")
	case strings.ContainsFunc(word, unicode.IsControl):
		s.report(ruleValue, s.label()+" holds a line break or another control character.", "Remove it.")
	default:
		return word
	}
	return ""
}

func (s slot) name(rule nameRule) string {
	name := s.word()
	if name != "" {
		s.checkName(name, rule)
	}
	return name
}

func (s slot) checkName(name string, rule nameRule) {
	if err := rule.check(name); err != nil {
		fix := "Choose another name."
		if near := SnakeCase(name); rule.check(near) == nil && len(name) == utf8.RuneCountInString(name) {
			fix = "Write `" + near + "`."
		}
		s.report(ruleName, s.label()+": "+err.Error()+".", fix)
	}
}

var booleanWords = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func (s slot) flag() bool {
	if !s.given() {
		return false
	}
	value, known := booleanWords[strings.ToLower(s.Value)]
	if !known {
		s.report(ruleValue, s.label()+" must be true or false.", "Write true or false.")
	}
	return value
}

// count reads a whole number from 1 to most.
func (s slot) count(most int) int {
	fix := fmt.Sprintf("Write a whole number from 1 to %d, without quotes.", most)
	if !s.is(jsontree.Number, fix) {
		return 0
	}
	value, err := strconv.Atoi(strings.TrimSuffix(s.Value, ".0"))
	if err != nil || value < 1 || value > most {
		s.report(ruleValue, fmt.Sprintf("%s cannot be %s.", s.label(), textcut.Bytes(s.Value, 40)), fix)
		return 0
	}
	return value
}

func choice[T ~string](s slot, choices ...T) T {
	word := s.word()
	if word == "" {
		return ""
	}
	chosen, err := parseChoice(word, word, choices)
	if err != nil {
		fix := "Choose one of them."
		if near := Nearest(word, choices); near != "" {
			fix = fmt.Sprintf("Did you mean `%s`?", near)
		}
		s.report(ruleValue, s.label()+": "+err.Error()+".", fix)
	}
	return chosen
}

// duration reads a duration, or as -1 the word that a key allows in its place.
func (s slot) duration(orWord string) Duration {
	if !s.given() {
		return 0
	}
	fix := "Write a duration, such as 30s, 5m, 1h, 7d or 10y."
	if orWord != "" {
		fix = "Write `" + orWord + "`, or a duration such as 5m, 7d or 10y."
	}
	if s.Shape != jsontree.Number && !s.is(jsontree.Text, fix) {
		return 0
	}
	if orWord != "" && folded(s.Value) == orWord {
		return -1
	}
	d, err := ParseDuration(s.Value)
	if err != nil {
		s.report(ruleValue, s.label()+": "+err.Error()+".", fix)
	}
	return d
}

// constant returns the JSON of a single value, which may be null.
func (s slot) constant() json.RawMessage {
	switch {
	case s.Node == nil:
		return nil
	case s.Shape == jsontree.List || s.Shape == jsontree.Mapping:
		s.report(ruleValue, fmt.Sprintf("%s must be a single value, but is %s.", s.label(), s.Shape), "Write a text, a number, true, false or null.")
	case s.Shape == jsontree.Text:
		s.prose()
	case len(s.Value) > maxTextBytes:
		s.report(ruleLimit, fmt.Sprintf("%s has more than %d digits.", s.label(), maxTextBytes), "Shorten it.")
	}
	return s.JSON()
}

// items returns the entries of a list. A path names an entry as its author would: by name, else by position.
func (s slot) items() []slot {
	if !s.is(jsontree.List, "Write it as a list.") {
		return nil
	}
	if len(s.Children) > maxItems {
		s.report(ruleLimit, fmt.Sprintf("%s has more than %d entries.", s.label(), maxItems), "Split the document.")
		return nil
	}
	items := make([]slot, len(s.Children))
	for i, child := range s.Children {
		items[i] = s.below(cmp.Or(child.Get("name").Text(), child.Get("event").Text(), child.Get("of").Text(), child.Get("field").Text(), strconv.Itoa(i)), child)
	}
	return items
}

// each decodes a list of mappings with these keys.
func each[T any](s slot, keys []string, decode func(slot) T) []T {
	var decoded []T
	for _, item := range s.items() {
		if !item.given() {
			item.report(ruleValue, item.label()+" is empty.", "Remove the entry.")
		} else if item.keys(keys...) {
			decoded = append(decoded, decode(item))
		}
	}
	return decoded
}

// words reads a list of distinct words. One word may stand for a list of one.
func (s slot) words() []string {
	items := []slot{s}
	if !s.given() || s.Shape != jsontree.Text {
		items = s.items()
	}
	var words []string
	seen := map[string]bool{}
	for _, item := range items {
		before := len(*s.findings)
		switch word := item.word(); {
		case len(*s.findings) > before:
		case word == "":
			item.report(ruleValue, item.label()+" is empty.", "Remove the entry.")
		case seen[word]:
			s.report(ruleDuplicate, s.label()+" lists "+quote(word)+" twice.", "Remove one of the two.")
		default:
			seen[word] = true
			words = append(words, word)
		}
	}
	return words
}

// needWords reads a required list that cannot be empty.
func (s slot) needWords(key, hint string) []string {
	member := s.need(key, hint)
	if member.given() && member.Shape == jsontree.List && len(member.Children) == 0 {
		member.report(ruleMissingKey, member.label()+" is empty.", "List "+hint+".")
	}
	return member.words()
}
