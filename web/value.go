package web

import (
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// deepestValue is how far JSON is laid out as lists. Below that it stays JSON.
const deepestValue = 4

// valueView is any JSON, laid out for someone who does not read JSON. It has Text, Items or Members.
type valueView struct {
	// Label is the member's key, or what an item calls itself.
	Label string
	Text  string
	// Link says that Text is an address which is safe to follow.
	Link    bool
	Items   []*valueView
	Members []*valueView
}

func newValueView(raw json.RawMessage) *valueView {
	if len(raw) == 0 {
		return nil
	}
	return layOut(raw, 0)
}

func layOut(raw json.RawMessage, depth int) *valueView {
	view := &valueView{Text: string(raw)}
	tokens := json.NewDecoder(bytes.NewReader(raw))
	first, _ := tokens.Token() // What cannot be read is shown as it is.
	if text, ok := first.(string); ok {
		return &valueView{Text: text, Link: followable(text)}
	}
	if _, nested := first.(json.Delim); !nested || depth == deepestValue {
		return view
	}
	for tokens.More() {
		var key json.Token
		if first == json.Delim('{') {
			key, _ = tokens.Token()
		}
		var part json.RawMessage
		if tokens.Decode(&part) != nil {
			return &valueView{Text: string(raw)}
		}
		child := layOut(part, depth+1)
		if name, keyed := key.(string); keyed {
			child.Label = name
			view.Members = append(view.Members, child)
		} else {
			view.Items = append(view.Items, child.captioned())
		}
	}
	return view
}

// captioned turns an item such as {"label": "Ties", "text": "..."} into a caption and what follows it.
func (v *valueView) captioned() *valueView {
	if len(v.Members) != 2 {
		return v
	}
	caption, body := v.Members[0], v.Members[1]
	if caption.Items != nil || caption.Members != nil ||
		!slices.Contains([]string{"label", "title"}, caption.Label) || !slices.Contains([]string{"text", "url"}, body.Label) {
		return v
	}
	body.Label = caption.Text
	return body
}

var plainAddress = regexp.MustCompile(`^https?://[A-Za-z0-9.-]+(:[0-9]+)?(/[!-\[\]-~]*)?$`)

// followable is true of an address that reads as where it leads. A link to sign in is not, since it would replace the reader's session.
func followable(text string) bool {
	address, err := url.Parse(text)
	return err == nil && plainAddress.MatchString(text) && !strings.Contains(address.Path, "sign-in")
}

func quoted(text string) json.RawMessage {
	raw, _ := json.Marshal(text) // A string always can be.
	return raw
}

// bare is a JSON value without the quotes of a string.
func bare(raw json.RawMessage) string {
	var text *string
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	if text == nil {
		return "(empty)"
	}
	return *text
}

// indented lays JSON out, unless it is so deep that the spaces would outweigh it many times.
func indented(raw json.RawMessage) string {
	const deepest = 64
	var out bytes.Buffer
	if nesting(raw) > deepest || json.Indent(&out, raw, "", "  ") != nil {
		return string(raw)
	}
	return out.String()
}

func nesting(raw json.RawMessage) (deepest int) {
	depth := 0
	for tokens := json.NewDecoder(bytes.NewReader(raw)); ; {
		switch token, err := tokens.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('['), token == json.Delim('{'):
			depth++
			deepest = max(deepest, depth)
		case token == json.Delim(']'), token == json.Delim('}'):
			depth--
		}
	}
}
