package document

import (
	"bytes"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\ufeff"

// PlainText turns a text file as an editor saved it into UTF-8 with \n line
// ends and no byte order mark or code fence. Bytes that are not valid UTF-8 pass unchanged.
func PlainText(saved []byte) []byte {
	saved = AsUTF8(saved)
	saved = bytes.ReplaceAll(saved, []byte("\r\n"), []byte("\n"))
	saved = bytes.ReplaceAll(saved, []byte("\r"), []byte("\n"))
	// Files that were joined with cat have a mark at the start of a later line.
	saved = bytes.ReplaceAll(saved, []byte("\n"+byteOrderMark), []byte("\n"))
	return withoutFence(bytes.TrimRight(bytes.TrimLeft(saved, byteOrderMark), "\x1a"))
}

// AsUTF8 turns UTF-16 and UTF-32 into UTF-8, and drops a byte order mark. Damaged text
// stays damaged: the result is then not valid UTF-8, so whoever reads it refuses it at that place.
func AsUTF8(saved []byte) []byte {
	wide := wideEncoding(saved)
	if wide == nil {
		return bytes.TrimPrefix(saved, []byte(byteOrderMark))
	}
	narrow, err := wide.NewDecoder().Bytes(saved)
	if err != nil {
		return saved
	}
	// The decoder writes U+FFFD for whatever is no character, which would make different texts equal.
	if replacement := []byte("\ufffd"); bytes.Contains(narrow, replacement) {
		if again, err := wide.NewEncoder().Bytes(narrow); err != nil || !bytes.HasSuffix(again, saved) {
			return bytes.ReplaceAll(narrow, replacement, []byte{0xff})
		}
	}
	return narrow
}

var openingFence = regexp.MustCompile("^(\\s*)```\\w*")

// withoutFence drops the Markdown fence around a text that was copied from a chat, and keeps every line where it was.
func withoutFence(plain []byte) []byte {
	inner, closed := bytes.CutSuffix(bytes.TrimRight(plain, " \n"), []byte("\n```"))
	if !closed || !openingFence.Match(inner) {
		return plain
	}
	return append(openingFence.ReplaceAll(inner, []byte("$1")), '\n')
}

// wideEncoding tells UTF-16 and UTF-32 by the mark, or by the zero byte of a first ASCII character.
func wideEncoding(saved []byte) encoding.Encoding {
	starts := func(prefix string) bool { return bytes.HasPrefix(saved, []byte(prefix)) }
	switch {
	case len(saved) < 2:
		return nil
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case starts("\xff\xfe"), saved[0] != 0 && saved[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case starts("\xfe\xff"), saved[0] == 0 && saved[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// checkedText is PlainText that refuses what is too large or not text.
func checkedText(saved []byte) ([]byte, *malformed) {
	if len(saved) > maxFileBytes {
		return nil, &malformed{ruleLimit, 1, "The file is larger than 64 MiB.", "Split it."}
	}
	plain := PlainText(saved)
	if at := bytes.IndexByte(plain, 0); at >= 0 {
		return nil, &malformed{ruleEncoding, lineAt(plain, at), "The file holds a NUL byte, so it is not text.", "Save it as plain text in UTF-8."}
	}
	if !utf8.Valid(plain) {
		return nil, notUTF8(plain)
	}
	return plain, nil
}

func notUTF8(source []byte) *malformed {
	at := 0
	for at < len(source) {
		r, size := utf8.DecodeRune(source[at:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		at += size
	}
	return &malformed{ruleEncoding, lineAt(source, at),
		"The text is not valid UTF-8: it is damaged, or does not say which other encoding it is in.", "Save it as UTF-8."}
}
