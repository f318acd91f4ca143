package cli

import (
	"strings"
	"testing"
)

func TestProgressBarRedrawsOneLine(t *testing.T) {
	var screen strings.Builder
	bar := newProgressBar(&screen)
	if bar.draw(0.5, 1); screen.Len() > 0 {
		t.Fatalf("a bar was drawn where there is no terminal: %q", screen.String())
	}
	bar.w = &screen
	bar.draw(0.25, 1500)
	bar.draw(0, 3000)
	bar.clear()
	lines := strings.Split(screen.String(), wipeLine)
	if len(lines) != 4 || !strings.HasPrefix(lines[1], "[######                  ]  25%  1,500 records") || !strings.HasPrefix(lines[2], "3,000 records") || lines[3] != "" {
		t.Errorf("got %q", lines)
	}
}
