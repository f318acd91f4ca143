// Package mcptest calls a server's tools through the Go SDK's own client.
package mcptest

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Agent is one connected client.
type Agent struct {
	*sdk.ClientSession
	t testing.TB
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

// HTTP is the way to the server at a URL, with a token.
func HTTP(url, token string) sdk.Transport {
	return &sdk.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}
}

// Connect opens a session that ends with the test. An empty version of the protocol stands for the newest.
func Connect(t testing.TB, transport sdk.Transport, version string) *Agent {
	t.Helper()
	client := sdk.NewClient(&sdk.Implementation{Name: "mcptest", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return &Agent{session, t}
}

// Reply is a tool's result, as the text that a model would read.
type Reply struct {
	Text    string
	IsError bool
	t       testing.TB
}

// Call calls a tool. Arguments that are a string are JSON.
func (a *Agent) Call(tool string, arguments any) Reply {
	a.t.Helper()
	if text, ok := arguments.(string); ok {
		arguments = json.RawMessage(text)
	}
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		a.t.Errorf("%s: %v", tool, err)
		return Reply{IsError: true, t: a.t}
	}
	return Reply{Text: result.Content[0].(*sdk.TextContent).Text, IsError: result.IsError, t: a.t}
}

// OK ends the test unless the call succeeded and the reply holds each of the texts.
func (r Reply) OK(texts ...string) Reply { r.t.Helper(); return r.want(false, texts) }

// Refused ends the test unless the call failed and the reply holds each of the texts.
func (r Reply) Refused(texts ...string) Reply { r.t.Helper(); return r.want(true, texts) }

func (r Reply) want(isError bool, texts []string) Reply {
	r.t.Helper()
	if r.IsError != isError {
		r.t.Fatalf("isError is %v in %s", r.IsError, r.Text)
	}
	for _, text := range texts {
		if !strings.Contains(r.Text, text) {
			r.t.Fatalf("no %s in %s", text, r.Text)
		}
	}
	return r
}

// Lacks ends the test if the reply holds one of the texts.
func (r Reply) Lacks(texts ...string) Reply {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Text, text) {
			r.t.Fatalf("%s is in %s", text, r.Text)
		}
	}
	return r
}

// Fields are the parts of a reply that an agent passes to its next call.
type Fields struct {
	ID      int64
	Cursor  string
	Next    string
	Items   []json.RawMessage
	Fixes   []struct{ Edits json.RawMessage }
	Propose json.RawMessage
}

// Fields decodes the reply.
func (r Reply) Fields() (fields Fields) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Text), &fields); err != nil {
		r.t.Fatalf("%v in %s", err, r.Text)
	}
	return fields
}
