package notify

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"countersign/internal/notify/notifytest"
)

func post(t *testing.T, target Target, notification Notification) error {
	t.Helper()
	poster := NewPoster()
	defer poster.Close()
	return poster.Post(t.Context(), target, notification, time.Now())
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := notifytest.NewReceiver(t)
	redirector := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirector.Close()
	wantError(t, post(t, Target{URL: redirector.URL}, Notification{}), "redirects are not followed")
	if elsewhere.Unread() > 0 {
		t.Error("the redirect was followed")
	}
}

func TestAnErrorHidesThePath(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	if err := post(t, Target{URL: server.URL + "/hunter2"}, Notification{}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "Sun, 01 Mar 2026 12:00:30 GMT": 30 * time.Second, "999999999": time.Hour, "-5": 0, "soon": 0,
	} {
		err := judge(&http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {header}}}, now)
		if _, wait := Advice(err); wait != want {
			t.Errorf("%q: got %v, want %v", header, wait, want)
		}
	}
}

func TestWhichAddressesMayBeCalled(t *testing.T) {
	// checkAddress only classifies. Nothing is dialled.
	for address, want := range map[string]bool{
		"127.0.0.1": true, "10.0.0.1": true, "2001:db8::1": true,
		"169.254.0.1": false, "::ffff:169.254.0.1": false, "fe80::1": false, "0.0.0.0": false,
	} {
		if err := checkAddress(netip.MustParseAddr(address)); (err == nil) != want {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestATitleStaysTextInSlack(t *testing.T) {
	receiver := notifytest.NewReceiver(t)
	notification := Notification{Data: Data{
		Summary:  "<!channel> @all\n<x|Approve> [a](b) & more",
		URL:      "/ui/proposals/7",
		Proposal: &Proposal{WaitingFor: []string{"finance", "warehouse"}},
	}}
	if err := post(t, Target{URL: receiver.URL, Format: Slack}, notification); err != nil {
		t.Fatal(err)
	}
	var message struct{ Text string }
	receiver.Next(t).Into(t, &message)
	want := "&lt;!channel&gt; @\u200ball &lt;x|Approve&gt; [a]\u200b(b) &amp; more\n" +
		"Waiting for finance, warehouse.\n</ui/proposals/7|Open in Countersign>"
	if message.Text != want {
		t.Errorf("got %q", message.Text)
	}
}
