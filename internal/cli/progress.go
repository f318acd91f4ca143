package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// progressBar redraws one line of a terminal. Anywhere else it writes nothing.
type progressBar struct {
	w       io.Writer
	started time.Time
	drawn   bool
}

func newProgressBar(w io.Writer) *progressBar {
	if !isTerminal(w) || os.Getenv("TERM") == "dumb" {
		w = io.Discard
	}
	return &progressBar{w: w, started: time.Now()}
}

const wipeLine = "\r\x1b[K"

// draw leaves out the bar when the share that is done is 0, as it is for a stream.
func (p *progressBar) draw(done float64, records int) {
	const width = 24
	var bar string
	if done = min(done, 1); done > 0 {
		full := int(done * width)
		bar = fmt.Sprintf("[%s%s] %3.0f%%  ", strings.Repeat("#", full), strings.Repeat(" ", width-full), 100*done)
	}
	rate := float64(records) / max(time.Since(p.started).Seconds(), 0.001)
	_, _ = fmt.Fprintf(p.w, "%s%s%s records, %s a second", wipeLine, bar, humanize.Comma(int64(records)), humanize.Comma(int64(rate)))
	p.drawn = true
}

func (p *progressBar) clear() {
	if p.drawn {
		_, _ = io.WriteString(p.w, wipeLine)
	}
	p.drawn = false
}
