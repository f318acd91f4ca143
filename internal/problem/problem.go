// Package problem maps the service's refusals to HTTP, and writes them as RFC 9457 problem documents.
package problem

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"math"
	"net/http"
	"strconv"

	"countersign/internal/finding"
	"countersign/internal/service"
)

// RequestID is the header that has a request's ID, by which the log knows it.
const RequestID = "X-Request-Id"

var statuses = map[service.Reason]int{
	service.Malformed:       http.StatusBadRequest,
	service.Unauthenticated: http.StatusUnauthorized,
	service.Forbidden:       http.StatusForbidden,
	service.NotFound:        http.StatusNotFound,
	service.Conflict:        http.StatusConflict,
	service.TooLarge:        http.StatusRequestEntityTooLarge,
	service.Unsupported:     http.StatusUnsupportedMediaType,
	service.Invalid:         http.StatusUnprocessableEntity,
	service.RateLimited:     http.StatusTooManyRequests,
	service.Unavailable:     http.StatusServiceUnavailable,
	service.Internal:        http.StatusInternalServerError,
}

// Document is the body of an error.
type Document struct {
	Type     string            `json:"type"`
	Title    string            `json:"title"`
	Status   int               `json:"status"`
	Detail   string            `json:"detail"`
	Findings []finding.Finding `json:"findings,omitempty"`
}

// New makes a document. Its type is "urn:countersign:problem:" and the code.
func New(status int, code, detail string) Document {
	return Document{Type: "urn:countersign:problem:" + code, Title: http.StatusText(status), Status: status, Detail: detail}
}

// From explains an error, logs it if the fault is the server's, and sets the
// headers that go with it. The caller writes the body, in its own protocol.
func From(w http.ResponseWriter, r *http.Request, log *slog.Logger, err error) Document {
	refusal := service.Explain(err)
	if refusal.Reason == service.Internal || refusal.Cause != nil {
		log.Error("a request failed", "request_id", w.Header().Get(RequestID), "method", r.Method, "route", r.Pattern, "error", cmp.Or(refusal.Cause, err))
	}
	if refusal.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(refusal.RetryAfter.Seconds()))))
	}
	if refusal.Reason == service.Unauthenticated {
		w.Header().Set("WWW-Authenticate", `Bearer realm="countersign"`)
	}
	document := New(statuses[refusal.Reason], string(refusal.Reason), refusal.Message)
	document.Findings = refusal.Findings
	return document
}

// Write sends the document.
func (d Document) Write(w http.ResponseWriter) { WriteJSON(w, d.Status, "application/problem+json", d) }

// WriteJSON sends any answer as JSON, for the protocols that have errors of their own shape.
func WriteJSON(w http.ResponseWriter, status int, contentType string, body any) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The caller has gone, and there is nobody else to tell.
}
