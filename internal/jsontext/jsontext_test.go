package jsontext

import "testing"

func TestHalfCharacterFindsOnlyUnpairedSurrogates(t *testing.T) {
	for text, want := range map[string]int{
		`"x\ud800"`: 2, `"\uDC00\uD800"`: 1, `"\ud83d\ud83d\ude00"`: 1, `"\ud83d\ude00\ude00"`: 13, `"\\\ud800"`: 3, `"\ufffd\ud800\n"`: 7, `\ud800`: 0,
		`"\ud83d\ude00"`: -1, `"\\ud800"`: -1, `"\ufffd"`: -1, `"\u00e9\n"`: -1, `"\ud8`: -1, `\`: -1,
	} {
		if got := HalfCharacter(text); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}

func TestWithoutCommentsKeepsStringsAndLines(t *testing.T) {
	for text, want := range map[string]string{
		"1 // a\r,2":           "1     \r,2",
		"/*\"\n*/\"//\\\"/*\"": "   \n  \"//\\\"/*\"",
		"/**//**/1//":          "        1  ",
		"1 /*/":                "1 /*/",
	} {
		if got := string(WithoutComments([]byte(text))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
