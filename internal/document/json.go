package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"countersign/internal/finding"
	"countersign/internal/jsontext"
)

// malformed is text that cannot be read at all.
type malformed struct {
	rule         finding.Rule
	line         int
	message, fix string
}

func (m *malformed) finding(file string) finding.Finding {
	f := m.rule.At("", m.message, m.fix)
	if file != "" {
		f.File, f.Line = file, m.line
	}
	return f
}

var (
	noBreakSpace  = regexp.MustCompile(`(?m)(^ *|: *)\x{a0}`)
	curlyQuote    = regexp.MustCompile(`[:,{\[] *[“”]|[“”] *:`)
	trailingComma = regexp.MustCompile(`,\s*[]}]`)
	mergeConflict = regexp.MustCompile(`(?m)^(<{7} |={7}$|>{7} )`)
)

// blame names a fault that is hard to see, if it stands near the line at which the parser gave up.
func (m *malformed) blame(source []byte, fault *regexp.Regexp, fix string) *malformed {
	if at := fault.FindIndex(source); at != nil {
		if line := lineAt(source, at[0]); line >= m.line-1 && line <= m.line+1 || fault == mergeConflict {
			m.line, m.fix = line, fix
		}
	}
	return m
}

func (m *malformed) blameCommonFaults(source []byte) *malformed {
	return m.blame(source, noBreakSpace, "Replace the no-break space (U+00A0), which comes with text from a web page, with a plain one.").
		blame(source, curlyQuote, "Replace the curly quotes with straight ones.").
		blame(source, mergeConflict, "Settle the merge conflict that starts here.")
}

func tooDeep(line int) *malformed {
	return &malformed{ruleLimit, line, fmt.Sprintf("It is nested more than %d levels deep.", maxDepth), "Flatten it."}
}

func duplicateKey(key string, line int) *malformed {
	return &malformed{ruleDuplicate, line, fmt.Sprintf("The key %s stands twice in one mapping.", quote(key)),
		"Keep one of the two. If a new document starts here in YAML, put a line with --- before it."}
}

// parseJSON reads exactly one value.
func parseJSON(source []byte) (*node, *malformed) { return only(parseJSONValues(source)) }

// parseSchemaText reads JSON as Avro's reference does: it may have comments, and the last of a repeated key counts.
func parseSchemaText(source []byte) (*node, *malformed) {
	if source = jsontext.WithoutComments(source); Crowded(source) {
		return nil, &malformed{ruleLimit, 1, "It holds more than 1,000,000 values.", "Split the schema."}
	}
	return only(scanJSON(source, scanner{lastKeyWins: true}))
}

func only(values []*node, bad *malformed) (*node, *malformed) {
	switch {
	case bad != nil:
		return nil, bad
	case len(values) == 0:
		return nil, &malformed{ruleSyntax, 1, "It is empty.", "Write one JSON value."}
	case len(values) > 1:
		return nil, &malformed{ruleSyntax, values[1].line, "More follows after the first JSON value.", "Keep one value."}
	}
	return values[0], nil
}

// parseJSONValues reads values that follow one another.
func parseJSONValues(source []byte) ([]*node, *malformed) { return scanJSON(source, scanner{}) }

// scanJSON lets encoding/json judge the syntax, so that the scanner only ever sees valid text.
func scanJSON(source []byte, scan scanner) ([]*node, *malformed) {
	if !utf8.Valid(source) {
		return nil, notUTF8(source)
	}
	if !json.Valid(source) {
		if bad := jsonSyntax(source); bad != nil {
			return nil, bad.blame(source, trailingComma, "Remove the comma after the last item.").blameCommonFaults(source)
		}
	}
	scan.source, scan.line = string(source), 1
	var values []*node
	for scan.skip(); scan.at < len(source) && scan.bad == nil; scan.skip() {
		values = append(values, scan.value(0))
	}
	return values, scan.bad
}

func jsonSyntax(source []byte) *malformed {
	decoder := json.NewDecoder(bytes.NewReader(source))
	for {
		err := decoder.Decode(new(json.RawMessage))
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return &malformed{ruleSyntax, lineAt(source, int(syntax.Offset)-1), "It is not valid JSON: " + err.Error() + ".",
				"Look for a comma or a bracket too many or too few, and for a key or a text without double quotes."}
		}
		if err != nil {
			return &malformed{ruleSyntax, lineAt(source, len(bytes.TrimSpace(source))), "It is not valid JSON: it ends in the middle of a value.",
				"Close the open brackets and quotes. The text may have been cut short."}
		}
	}
}

func lineAt(source []byte, offset int) int {
	return 1 + bytes.Count(source[:min(max(offset, 0), len(source))], []byte("\n"))
}

type scanner struct {
	source      string
	at, line    int
	bad         *malformed
	lastKeyWins bool
}

func (s *scanner) skip() {
	for ; s.at < len(s.source); s.at++ {
		switch s.source[s.at] {
		case '\n':
			s.line++
		case ' ', '\t', '\r', ',', ':':
		default:
			return
		}
	}
}

var scalarLiteral = regexp.MustCompile(`^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)`)

func (s *scanner) value(depth int) *node {
	n := &node{shape: number, line: s.line}
	switch s.source[s.at] {
	case '{':
		n.shape = mapping
		s.children(n, '}', depth+1)
		return n
	case '[':
		n.shape = list
		s.children(n, ']', depth+1)
		return n
	case '"':
		n.shape, n.value = text, s.text()
		return n
	case 't', 'f':
		n.shape = boolean
	case 'n':
		n.shape = null
	}
	n.value = scalarLiteral.FindString(s.source[s.at:])
	s.at += len(n.value)
	return n
}

func (s *scanner) children(parent *node, closer byte, depth int) {
	if depth > maxDepth {
		s.bad = tooDeep(s.line)
		return
	}
	places := map[string]int{}
	s.at++
	for s.skip(); s.bad == nil && s.source[s.at] != closer; s.skip() {
		key, line := "", s.line
		if parent.shape == mapping {
			key = s.text()
			s.skip()
		}
		child := s.value(depth)
		child.key, child.line = key, line
		switch place, repeated := places[key]; {
		case !repeated || parent.shape != mapping:
			places[key] = len(parent.children)
			parent.children = append(parent.children, child)
		case s.lastKeyWins:
			parent.children[place] = child
		default:
			s.bad = duplicateKey(key, line)
		}
	}
	s.at++
}

func (s *scanner) text() string {
	start, escaped := s.at, false
	for s.at++; s.source[s.at] != '"'; s.at++ {
		if s.source[s.at] == '\\' {
			escaped = true
			s.at++
		}
	}
	s.at++
	literal := s.source[start:s.at]
	if !escaped {
		return literal[1 : len(literal)-1]
	}
	decoded, err := jsontext.Unquote(literal)
	if err != nil {
		s.bad = &malformed{ruleEncoding, s.line, `A \u escape is half of a surrogate pair, which is no character.`, "Write the whole character."}
	}
	return decoded
}
