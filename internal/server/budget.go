package server

import (
	"context"
	"io"
	"net/http"
	"strings"

	"countersign/internal/memory"
)

// budgeted gives each request a share of the memory budget, which it holds from its body's arrival to its reply.
// Nothing is taken before a front end reads the body, so a caller who is turned away takes nothing.
func budgeted(next http.Handler, budget *memory.Budget) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, share := budget.Open(r.Context())
		defer share.Close()
		r = r.WithContext(ctx)
		if (r.ContentLength < 0 || r.ContentLength > memory.Small) && !sendsRecords(r) {
			r.Body = &budgetedBody{ReadCloser: r.Body, ctx: ctx, share: share}
		}
		next.ServeHTTP(&budgetedReply{ResponseWriter: w, share: share}, r)
	})
}

// sendsRecords tells a batch of records. Those have a budget of their own, so that planning never holds up events.
func sendsRecords(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/api/v1/events/") && strings.HasSuffix(r.URL.Path, "/records")
}

// budgetedBody takes room for its bytes as they arrive, so a client that announces much and stalls holds nothing.
// At its end it waits until the budget lets so much text be worked on.
type budgetedBody struct {
	io.ReadCloser
	ctx   context.Context
	share *memory.Share
	bytes int
	// marks counts the commas and opening brackets, of which each JSON value has about one.
	marks int
}

// bytesPerValue is the least that a value counts for, since a tiny one takes far more memory than its text.
const bytesPerValue = 8

func (b *budgetedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.bytes += n
	for _, c := range p[:n] {
		if c == ',' || c == '{' || c == '[' {
			b.marks++
		}
	}
	if b.bytes <= memory.Small {
		return n, err
	}
	if gone := b.share.Receive(b.ctx, n); gone != nil {
		return n, gone
	}
	if err == io.EOF {
		if gone := memory.Reserve(b.ctx, max(b.bytes, bytesPerValue*b.marks)); gone != nil {
			return n, gone
		}
	}
	return n, err
}

// budgetedReply ends a request's work when its reply begins, so that a client that reads slowly holds up no other.
type budgetedReply struct {
	http.ResponseWriter
	share *memory.Share
}

func (w *budgetedReply) Write(p []byte) (int, error) {
	w.share.Send(len(p))
	defer w.share.Send(0)
	return w.ResponseWriter.Write(p)
}

// Unwrap lets a stream find the writer that it can flush.
func (w *budgetedReply) Unwrap() http.ResponseWriter { return w.ResponseWriter }
