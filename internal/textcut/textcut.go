// Package textcut shortens users' text for a message or a label, and marks the cut with "…".
package textcut

import "strings"

// Bytes keeps at most so many bytes of a text, and never half of a character.
func Bytes(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}

// Characters returns at most so many characters, of which the mark is one.
func Characters(text string, longest int) string {
	if characters := []rune(text); len(characters) > longest {
		return string(characters[:longest-1]) + "…"
	}
	return text
}
