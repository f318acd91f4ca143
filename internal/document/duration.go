package document

import "time"

// Duration is a positive length of time, written as people write it: 30s, 5m, 7d, 10y, P7D.
type Duration time.Duration

// Refresh is how often a table is brought up to date: Stream, or a batch interval.
type Refresh Duration

// Stream is the Refresh of a table that a streaming job keeps current.
const Stream Refresh = -1

// Retention is how long a register keeps an event: Forever, or a duration.
type Retention Duration

// Forever is the Retention of a register that drops nothing.
const Forever Retention = -1
