package declared

import (
	"regexp"
	"strconv"
)

// LastCommitPattern has as its group the first number of PostgreSQL's `sequence`: 7 in ["7","9"]. The generated SQL shares it.
const LastCommitPattern = `^\["([0-9]{1,18})"`

var lastCommitSyntax = regexp.MustCompile(LastCommitPattern)

// OrderOf is the position that gives a change its age. It is PositionOf, with a Major no less than the last commit before the change.
//
// PostgreSQL's lsn says where a change was written, and not where it was committed. A transaction that is open
// while a snapshot reads the row has a lower lsn than the snapshot, and yet is newer. Two changes of one row
// keep their order, since the second waits for the first to commit.
//
// A connector that sends a change again may name another last commit, so a change is identified by PositionOf.
func (l *Log) OrderOf(read func(path string) any) Position {
	p := l.PositionOf(read)
	if l.LastCommit == "" {
		return p
	}
	sequence, _ := read(l.LastCommit).(string)
	if match := lastCommitSyntax.FindStringSubmatch(sequence); match != nil {
		commit, _ := strconv.ParseInt(match[1], 10, 64) // Eighteen digits always fit.
		p.Major = max(p.Major, commit)
	}
	return p
}
