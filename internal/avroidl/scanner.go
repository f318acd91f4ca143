package avroidl

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken tokenKind = iota
	wordToken
	stringToken
	numberToken
	symbolToken
)

type token struct {
	kind tokenKind
	// text is the token as it is written, with its quotes or backticks. So a word in backticks never equals a keyword.
	text string
	// doc is the last /** comment */ that stands directly before the token, without those marks, or nil.
	doc *string
	at  place
}

// scanner reads one token at a time. After its first fault it gives only the end of the file, which ends every loop of the parser.
type scanner struct {
	text string
	at   place
	// json says that strings and numbers are spelled as in JSON, and not as in Java.
	json  bool
	token token
	err   error
}

const wordPart = `[\pL_][\pL\pM\pN_]*`

var tokenSyntaxes = []struct {
	kind   tokenKind
	syntax *regexp.Regexp
}{
	{symbolToken, regexp.MustCompile(`^[(){}\[\]<>:;,@=?]`)},
	{wordToken, regexp.MustCompile(fmt.Sprintf("^(?:%[1]s|`%[1]s`)(?:[.-](?:%[1]s|`%[1]s`))*", wordPart))},
	{stringToken, regexp.MustCompile(`^"(?:[^"\\\n]|\\.)*"`)},
	{numberToken, regexp.MustCompile(`^[+-]?(?:NaN|Infinity|\.?[0-9](?:[eEpP][+-]|[0-9A-Za-z.])*)`)},
}

func (s *scanner) fail(err error) {
	if s.err == nil && err != nil {
		s.err, s.text, s.token = err, "", token{at: s.at}
	}
}

func (s *scanner) consume(n int) string {
	taken := s.text[:n]
	s.text = s.text[n:]
	s.at.line += strings.Count(taken, "\n")
	return taken
}

// advance moves on, and returns the token that it leaves.
func (s *scanner) advance() token {
	left := s.token
	doc := s.skipComments()
	s.token = token{doc: doc, at: s.at}
	if s.text == "" {
		return left
	}
	for _, candidate := range tokenSyntaxes {
		if match := candidate.syntax.FindString(s.text); match != "" {
			s.token.kind, s.token.text = candidate.kind, s.consume(len(match))
			return left
		}
	}
	if first, _ := utf8.DecodeRuneInString(s.text); first == '"' {
		s.fail(s.at.errorf("a string does not end on its line; add the closing quote"))
	} else {
		s.fail(s.at.errorf("the character %q cannot stand outside a string or a comment; remove it", first))
	}
	return left
}

func (s *scanner) skipComments() (doc *string) {
	for {
		s.consume(len(s.text) - len(strings.TrimLeft(s.text, " \t\n\f")))
		switch {
		case strings.HasPrefix(s.text, "//"):
			line, _, _ := strings.Cut(s.text, "\n")
			s.consume(len(line))
		case strings.HasPrefix(s.text, "/*"):
			body, _, closed := strings.Cut(s.text[len("/*"):], "*/")
			if !closed {
				s.fail(s.at.errorf("a comment does not end; add */"))
				return nil
			}
			s.consume(len("/*") + len(body) + len("*/"))
			if text, isDoc := strings.CutPrefix(body, "*"); isDoc {
				doc = &text
			}
		default:
			return doc
		}
	}
}

var javaEscape = regexp.MustCompile(`(?:\\u[0-9A-Fa-f]{4})+|\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`)

var escapedCharacters = map[string]string{`\n`: "\n", `\r`: "\r", `\b`: "\b", `\f`: "\f", `\t`: "\t", `\\`: `\`, `\'`: `'`, `\"`: `"`}

// stringValue undoes the quotes and the escapes of a string token.
func (s *scanner) stringValue(t token) (value string) {
	if s.json {
		if err := json.Unmarshal([]byte(t.text), &value); err != nil {
			s.fail(t.at.errorf("a string is not valid JSON: %w", err))
		}
		return value
	}
	return javaEscape.ReplaceAllStringFunc(t.text[1:len(t.text)-1], func(escape string) string {
		if character, known := escapedCharacters[escape]; known {
			return character
		}
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		var units []uint16
		for digits := range strings.SplitSeq(strings.TrimPrefix(escape, `\u`), `\u`) {
			unit, err := strconv.ParseUint(digits, 16, 16)
			if err != nil {
				s.fail(t.at.errorf(`%s is not an escape; for a backslash, write \\`, escape))
			}
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

var integerSyntax = regexp.MustCompile(`^-?(?:0[xX][0-9A-Fa-f]+|[0-9]+)[lL]?$`)

// numberValue spells a number as JSON. JSON has no NaN and no infinity, so Avro writes those as strings.
func (s *scanner) numberValue(t token) *node {
	value := &node{text: t.text, at: t.at}
	if s.json && json.Valid([]byte(t.text)) {
		return value
	}
	if integerSyntax.MatchString(t.text) {
		n, err := strconv.ParseInt(strings.TrimRight(t.text, "lL"), 0, 64)
		if err != nil {
			s.fail(t.at.errorf("%.40s is not a whole number of at most 64 bits", t.text))
		}
		value.text = strconv.FormatInt(n, 10)
		return value
	}
	if strings.HasSuffix(t.text, "NaN") {
		value.shape, value.text = stringNode, "NaN"
		return value
	}
	f, err := strconv.ParseFloat(strings.TrimRight(t.text, "fFdD"), 64)
	switch {
	case math.IsInf(f, 1):
		value.shape, value.text = stringNode, "Infinity"
	case math.IsInf(f, -1):
		value.shape, value.text = stringNode, "-Infinity"
	case err != nil:
		s.fail(t.at.errorf("%.40s is not a number", t.text))
	default:
		value.text = strconv.FormatFloat(f, 'g', -1, 64)
		if !strings.ContainsAny(value.text, ".e") {
			value.text += ".0"
		}
	}
	return value
}
