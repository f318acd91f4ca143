package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Format is the shape of a webhook's body.
type Format string

// The formats.
const (
	Standard Format = "standard"
	Slack    Format = "slack"
)

const (
	maxURLBytes   = 2048
	maxReplyBytes = 64 << 10
	maxRetryAfter = time.Hour
)

// Target is where a webhook goes.
type Target struct {
	URL    string
	Format Format
	// Keys each sign the message. There are two while a secret is being replaced.
	Keys [][]byte
}

// NewKey makes a signing key, and spells it as the receivers' libraries take it.
func NewKey() (key []byte, secret string) {
	key = make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return key, "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// Origin checks the URL of a target, and returns the part that may be shown.
// The rest is often a credential, as it is at Slack.
func Origin(address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil || len(address) > maxURLBytes || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", fmt.Errorf("it must start with https:// or http://, name a host and be at most %d bytes long", maxURLBytes)
	}
	if ip, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		if err := checkAddress(ip); err != nil {
			return "", err
		}
	}
	return parsed.Scheme + "://" + parsed.Host, nil
}

// checkAddress lets private networks through, since most receivers are in one,
// but not link-local addresses, where clouds hand out the machine's credentials.
func checkAddress(ip netip.Addr) error {
	if ip = ip.Unmap(); ip.IsGlobalUnicast() || ip.IsLoopback() {
		return nil
	}
	return fmt.Errorf("%s is a link-local, multicast or unspecified address, which a webhook may not call", ip)
}

// Poster sends webhooks.
type Poster struct{ client *http.Client }

// NewPoster makes a poster that follows no redirect: only the URL that an administrator gave is called.
func NewPoster() *Poster {
	// The address is checked as it is dialled, so that a name cannot be pointed elsewhere later.
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		dialled, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return checkAddress(dialled.Addr())
	}}
	return &Poster{client: &http.Client{
		Timeout:       Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			DialContext:            dialer.DialContext,
			IdleConnTimeout:        30 * time.Second,
			MaxResponseHeaderBytes: maxReplyBytes,
		},
	}}
}

// Close drops the connections that are kept open.
func (p *Poster) Close() { p.client.CloseIdleConnections() }

// Post makes one attempt. Its error holds neither the URL's path nor the reply's body.
func (p *Poster) Post(ctx context.Context, target Target, notification Notification, now time.Time) error {
	var payload any = notification
	if target.Format == Slack {
		payload = slackMessage(notification)
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.URL, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Countersign")
	request.Header.Set("Webhook-Id", notification.ID())
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", sign(target.Keys, notification.ID(), timestamp, body))

	response, err := p.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxReplyBytes) // Only so that the connection can be used again.
	return judge(response, now)
}

func sign(keys [][]byte, id, timestamp string, body []byte) string {
	var signatures []string
	for _, key := range keys {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(id + "." + timestamp + "."))
		mac.Write(body)
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return strings.Join(signatures, " ")
}

func judge(response *http.Response, now time.Time) error {
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	failure := &Failure{
		Message:    fmt.Sprintf("the receiver answered %d %s", status, http.StatusText(status)),
		Permanent:  status == http.StatusGone,
		RetryAfter: retryAfter(response.Header.Get("Retry-After"), now),
	}
	if status/100 == 3 {
		failure.Message += "; redirects are not followed, so give the webhook the final URL"
	}
	return failure
}

func retryAfter(header string, now time.Time) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(header); err == nil {
		wait = at.Sub(now)
	}
	return min(max(wait, 0), maxRetryAfter)
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
