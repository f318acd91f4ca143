package textcut

import "testing"

func TestOnlyALongTextIsCutAndNoCharacterIsSplit(t *testing.T) {
	for _, c := range []struct{ text, bytes, characters string }{
		{"", "", ""},
		{"abcd", "abcd", "abcd"},
		{"abcde", "abcd…", "abc…"},
		{"abcü", "abc…", "abcü"},
		{"üüüüü", "üü…", "üüü…"},
	} {
		if bytes, characters := Bytes(c.text, 4), Characters(c.text, 4); bytes != c.bytes || characters != c.characters {
			t.Errorf("%q is cut to %q and %q, want %q and %q", c.text, bytes, characters, c.bytes, c.characters)
		}
	}
}
