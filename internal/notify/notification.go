// Package notify carries notifications out of the server: to webhooks, signed
// as the Standard Webhooks specification says, and by e-mail.
//
// It makes one attempt at a time. What is due, to whom and when, is the service's to say.
package notify

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"countersign/internal/textcut"
)

// Timeout bounds one attempt.
const Timeout = 15 * time.Second

// Notification tells of one ledger entry, or of one signal. It is the body of a webhook, and the data of a streamed event.
type Notification struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Data      `json:"data"`
}

// Data is what a notification says. It leaves out comments and reasoning, which
// could not be redacted once they had been sent.
type Data struct {
	// Seq is the number of the ledger entry, or the ID of the signal.
	Seq   int64  `json:"seq"`
	Actor string `json:"actor"`
	// Summary is one line for people.
	Summary   string    `json:"summary"`
	URL       string    `json:"url"`
	Modules   []string  `json:"modules,omitempty"`
	Documents []string  `json:"documents,omitempty"`
	Proposal  *Proposal `json:"proposal,omitempty"`
	Signal    any       `json:"signal,omitempty"`
}

// Proposal is a proposal as it stands when the notification is sent.
type Proposal struct {
	ID    int64  `json:"id"`
	Title string `json:"title"`
	State string `json:"state"`
	// WaitingFor names the modules that have yet to sign.
	WaitingFor []string `json:"waiting_for,omitempty"`
	// Told names the modules that were seen reading what it changes, and have no subscription.
	Told []string `json:"told,omitempty"`
	// Standing names the documents on whose standing approval it was applied, and Unreviewed the fields that it added.
	Standing   []string `json:"standing,omitempty"`
	Unreviewed []string `json:"unreviewed,omitempty"`
	// Action is set only where an approved action is announced, so that nobody acts on one that is not.
	Action any `json:"action,omitempty"`
}

// ID is the same on every attempt, so that a receiver can drop repeats. The
// time in it keeps two registries from using the same one.
func (n Notification) ID() string {
	return fmt.Sprintf("msg_%d_%d", n.Data.Seq, n.Timestamp.UnixMicro())
}

// Failure is an attempt that the other side refused, with its advice about the next.
type Failure struct {
	Message string
	// Permanent means that trying again is of no use.
	Permanent  bool
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Message }

// Advice returns what the other side said about trying again after err.
func Advice(err error) (permanent bool, wait time.Duration) {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Permanent, failure.RetryAfter
	}
	return false, 0
}

// Line makes a user's text fit for a header or a line of chat: no line breaks,
// control characters or overrides of direction, and of bounded length.
func Line(text string) string {
	const maxRunes = 300
	words := strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	return textcut.Characters(strings.Join(words, " "), maxRunes)
}
