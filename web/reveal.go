package web

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
)

const (
	emojiSelector = '\ufe0f'
	blankBraille  = '\u2800'
)

// unseen reports whether a character takes no room, or changes the direction of those around it.
func unseen(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t'
	}
	return r == blankBraille ||
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// reveal spells out the unseen characters in the text of a finished page, so that no template can forget to.
// It leaves attributes and text areas alone, since those come back in forms.
func reveal(page []byte) []byte {
	if !bytes.ContainsFunc(page, unseen) {
		return page
	}
	var out bytes.Buffer
	var element string
	for tokens := html.NewTokenizer(bytes.NewReader(page)); ; {
		switch kind := tokens.Next(); {
		case kind == html.ErrorToken:
			return out.Bytes()
		case kind == html.TextToken && element != "textarea":
			takesMarkup := element != "title" && element != "option" && element != "text"
			spell(&out, tokens.Raw(), takesMarkup)
		default:
			out.Write(tokens.Raw())
			element = ""
			if kind == html.StartTagToken {
				name, _ := tokens.TagName()
				element = string(name)
			}
		}
	}
}

func spell(out *bytes.Buffer, text []byte, takesMarkup bool) {
	var previous rune
	for _, r := range string(text) {
		switch {
		case !unseen(r), r == emojiSelector && unicode.Is(unicode.So, previous):
			out.WriteRune(r)
		case takesMarkup:
			fmt.Fprintf(out, `<mark class="unseen" title="A character that would not show">%U</mark>`, r)
		default:
			fmt.Fprintf(out, "[%U]", r)
		}
		previous = r
	}
}
