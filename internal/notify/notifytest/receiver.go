package notifytest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Call is one request to a Receiver.
type Call struct {
	Header http.Header
	Body   []byte
}

// Receiver is a webhook's other end.
type Receiver struct {
	// URL has a path that stands for a credential.
	URL string
	// Status is what it answers. It starts as 204.
	Status atomic.Int64

	received chan Call
}

// NewReceiver starts a receiver on loopback.
func NewReceiver(t testing.TB) *Receiver {
	receiver := &Receiver{received: make(chan Call, 1000)}
	receiver.Status.Store(http.StatusNoContent)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := int(receiver.Status.Load())
		if body, err := io.ReadAll(r.Body); err == nil {
			receiver.received <- Call{Header: r.Header, Body: body}
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	receiver.URL = server.URL + "/secret-path"
	return receiver
}

// Next waits for a call.
func (r *Receiver) Next(t testing.TB) Call {
	t.Helper()
	return next(t, r.received)
}

// Unread counts the calls that Next has not returned.
func (r *Receiver) Unread() int { return len(r.received) }

// Verify checks the signature with the Standard Webhooks project's own library.
func (c Call) Verify(secret string) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify(c.Body, c.Header)
}

// Into decodes the body.
func (c Call) Into(t testing.TB, target any) {
	t.Helper()
	if err := json.Unmarshal(c.Body, target); err != nil {
		t.Fatalf("%v: %s", err, c.Body)
	}
}
