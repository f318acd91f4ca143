package web

import (
	"encoding/json"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"countersign/internal/document"
)

// diffLine is a line of a text diff. Its kind is added, removed, same or gap.
type diffLine struct{ Kind, Text string }

var lineKinds = map[byte]string{'+': "added", '-': "removed", ' ': "same"}

func textDiff(before, after string) (lines []diffLine) {
	const headerLines = 3 // the two names, and the place of the first hunk
	unified := strings.Split(udiff.Unified("before", "after", endLine(before), endLine(after)), "\n")
	for _, line := range unified[min(headerLines, len(unified)):] {
		if strings.HasPrefix(line, "@@") {
			lines = append(lines, diffLine{Kind: "gap"})
		} else if line != "" {
			lines = append(lines, diffLine{lineKinds[line[0]], line[1:]})
		}
	}
	return lines
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// yamlOf spells a document as people write them, or leaves it as it came if it is none.
func yamlOf(raw json.RawMessage) string {
	if len(raw) == 0 {
		return ""
	}
	text, err := document.ToYAML(raw)
	if err != nil {
		return indented(raw)
	}
	return string(text)
}
