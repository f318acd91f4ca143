package avroidl

import (
	"strings"
	"unicode"
)

// docOf turns the inside of a /** comment */ into a doc. It follows Avro Java to the
// letter, since a schema with other spaces in a doc is another schema to the registry.
//
// If every line starts with a star, the stars go. Otherwise the lines after the first lose the indent that they share.
func docOf(comment string) string {
	lines := strings.Split(strings.TrimFunc(comment, func(r rune) bool { return r <= ' ' }), "\n")
	for _, stars := range []string{"**", "*"} {
		if stripped, all := withoutStars(lines, stars); all {
			return strings.Join(stripped, "\n")
		}
	}
	rest := lines[1:]
	if len(rest) == 0 {
		return lines[0]
	}
	indent := []rune(strings.TrimSuffix(rest[0], strings.TrimLeftFunc(rest[0], isSpace)))
	for _, line := range rest {
		shared := 0
		for _, r := range line {
			if shared == len(indent) || indent[shared] != r {
				break
			}
			shared++
		}
		indent = indent[:shared]
	}
	for i, line := range rest {
		rest[i] = strings.TrimPrefix(line, string(indent))
	}
	return strings.Join(lines, "\n")
}

// withoutStars takes the stars, and one space after them, from the start of each line.
func withoutStars(lines []string, stars string) (stripped []string, all bool) {
	for _, line := range lines {
		text, starred := strings.CutPrefix(strings.TrimLeftFunc(line, isSpace), stars)
		if !starred {
			return nil, false
		}
		if characters := []rune(text); len(characters) > 0 && isSpace(characters[0]) {
			text = string(characters[1:])
		}
		stripped = append(stripped, text)
	}
	return stripped, true
}

func isSpace(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) }
