// Package jsontext holds the rules that every reader of JSON here shares, where
// encoding/json has none or is too lenient: where a comment ends, and which escapes
// stand for a character. With them, one text has one reading on every route.
package jsontext

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// CommentLength is the length of the comment that text starts with, or 0 if it starts with none or
// the comment is never closed. As in Avro's Java parser, a line comment ends before a CR or an LF.
func CommentLength(text string) int {
	if strings.HasPrefix(text, "//") {
		if end := strings.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	}
	if body, ok := strings.CutPrefix(text, "/*"); ok {
		if end := strings.Index(body, "*/"); end >= 0 {
			return len("/*") + end + len("*/")
		}
	}
	return 0
}

// WithoutComments replaces comments with spaces, and keeps every line where it was.
func WithoutComments(source []byte) []byte {
	text := string(source)
	out := []byte(text)
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && c == '/':
			end := i + CommentLength(text[i:])
			if end == i {
				return out // The text is not valid from here on, which its parser reports.
			}
			for ; i < end; i++ {
				if out[i] != '\n' {
					out[i] = ' '
				}
			}
			i--
		}
	}
	return out
}

// ErrHalfCharacter is the fault of an escape such as \ud800 that lacks its other half. encoding/json
// reads every such escape as U+FFFD, which would make different texts equal.
var ErrHalfCharacter = errors.New(`a \u escape is half of a surrogate pair, which is no character`)

// Unquote reads a string literal, with its quotes.
func Unquote(literal string) (string, error) {
	if HalfCharacter(literal) >= 0 {
		return "", ErrHalfCharacter
	}
	var text string
	err := json.Unmarshal([]byte(literal), &text)
	return text, err
}

const escapeLength = len(`\u0000`)

// HalfCharacter is the offset of the first escape in JSON text that is half of a surrogate pair, or -1.
func HalfCharacter[Text string | []byte](text Text) int {
	for i := 0; i < len(text); i++ {
		if text[i] != '\\' {
			continue
		}
		switch first := escaped(text[i:]); {
		case !utf16.IsSurrogate(first):
			i++ // The next byte may be a backslash, which then starts no escape.
		case utf16.DecodeRune(first, escaped(text[i+escapeLength:])) == utf8.RuneError:
			return i
		default:
			i += 2*escapeLength - 1
		}
	}
	return -1
}

// escaped is the UTF-16 unit of the \u escape that text starts with, or 0.
func escaped[Text string | []byte](text Text) rune {
	if len(text) < escapeLength || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	unit, err := strconv.ParseUint(string(text[2:escapeLength]), 16, 16)
	if err != nil {
		return 0
	}
	return rune(unit)
}
