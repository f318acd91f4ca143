package api_test

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"countersign/internal/auth"
	"countersign/internal/notify"
	"countersign/internal/server/servertest"
)

// eventStream reads server-sent events as a browser does.
type eventStream struct {
	t      *testing.T
	status int
	lines  *bufio.Scanner
	lastID string
}

func openEventStream(t *testing.T, s *servertest.Server, token, query, lastID string) *eventStream {
	t.Helper()
	return openStreamAt(t, s.URL+"/api/v1/notifications?"+query, token, lastID)
}

func openStreamAt(t *testing.T, url, token, lastID string) *eventStream {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Last-Event-ID", lastID)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	return &eventStream{t: t, status: response.StatusCode, lines: bufio.NewScanner(response.Body), lastID: lastID}
}

// next returns the next event, or false if the server has ended the stream.
func (e *eventStream) next() (event notify.Notification, ok bool) {
	e.t.Helper()
	ok = e.into(&event)
	return event, ok
}

func (e *eventStream) into(event any) bool {
	e.t.Helper()
	for e.lines.Scan() {
		switch field, value, _ := strings.Cut(e.lines.Text(), ": "); field {
		case "id":
			e.lastID = value
		case "data":
			if err := json.Unmarshal([]byte(value), event); err != nil {
				e.t.Fatal(err)
			}
			return true
		}
	}
	if err := e.lines.Err(); err != nil {
		e.t.Fatal(err)
	}
	return false
}

func (e *eventStream) want(summary string) notify.Notification {
	e.t.Helper()
	event, _ := e.next()
	if event.Data.Summary != summary {
		e.t.Fatalf("got %+v, want %q", event, summary)
	}
	return event
}

func (e *eventStream) wantEnd() {
	e.t.Helper()
	if event, ok := e.next(); ok {
		e.t.Fatalf("got %+v, want the end", event)
	}
}

func TestAStreamResumesOnAnotherInstanceWithoutGapOrRepeat(t *testing.T) {
	t.Parallel()
	s, _ := administeredServer(t)
	twin, token := s.Twin(), s.Token("root")
	busy := openEventStream(t, s, token, "type=principal", "")
	causeNotification(twin, "first")
	busy.want("(operator) created the principal first")
	quiet := openEventStream(t, s, token, "type=principal", "")
	s.Stop()
	busy.wantEnd()
	quiet.wantEnd()

	causeNotification(twin, "second")
	for _, ended := range []*eventStream{busy, quiet} {
		openEventStream(t, twin, token, "type=principal&after=0", ended.lastID).want("(operator) created the principal second")
	}
	openEventStream(t, twin, token, "type=principal&after=0", "").want("(operator) created the principal root")
}

func TestAStreamEndsWhenItsPrincipalIsDisabled(t *testing.T) {
	t.Parallel()
	s, admin := administeredServer(t)
	token := s.Add(auth.Principal{Name: "reader", Kind: auth.Service})
	stream := openEventStream(t, s.Twin(), token, "", "")
	admin.Do(http.MethodPatch, "/api/v1/principals/reader", map[string]any{"disabled": true}).Want(200)
	stream.wantEnd()
	if stream.status != http.StatusOK {
		t.Errorf("the stream began with %d", stream.status)
	}
}

func TestBadStreamsAreRefused(t *testing.T) {
	t.Parallel()
	s, admin := administeredServer(t)
	admin.Get("/api/v1/notifications?after=99999").Want(409, "restored")
	admin.Get("/api/v1/notifications?type=proposals").Want(422, "proposal.opened")
	s.With(s.Add(auth.Principal{Name: "sender", Kind: auth.Service}, auth.ScopeSend)).Get("/api/v1/notifications").Want(403)
	if got := openEventStream(t, s, s.Token("root"), "", "yesterday").status; got != http.StatusBadRequest {
		t.Errorf("a bad Last-Event-ID gave %d", got)
	}
	for range 32 {
		openEventStream(t, s, s.Token("root"), "", "")
	}
	admin.Get("/api/v1/notifications").Want(429, "Close one")
}
