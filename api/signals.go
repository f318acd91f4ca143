package api

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"

	"countersign/internal/auth"
	"countersign/internal/service"
)

func (a *api) signalRoutes(r chi.Router) {
	r.Get("/signals", a.json(a.listSignals))
	r.Get("/signals/stream", a.streamSignals)
}

func signalQuery(r *http.Request) (query service.SignalQuery, err error) {
	query.Object, query.Signal = r.URL.Query().Get("object"), r.URL.Query().Get("signal")
	query.Page, err = pageOf(r)
	return query, err
}

func (a *api) listSignals(r *http.Request, caller auth.Caller) (any, error) {
	const longestWait = 3600 // The service waits less. This only keeps the product from overflowing.
	query, err := signalQuery(r)
	if err != nil {
		return nil, err
	}
	seconds, err := queryNumber(r, "wait", 0)
	if err != nil {
		return nil, err
	}
	query.Wait = time.Duration(min(seconds, longestWait)) * time.Second
	return a.service.Signals(r.Context(), caller, query)
}

func (a *api) streamSignals(w http.ResponseWriter, r *http.Request) {
	query, err := signalQuery(r)
	var stream *service.SignalStream
	if query.Cursor = cmp.Or(r.Header.Get("Last-Event-ID"), query.Cursor); err == nil {
		stream, err = a.service.OpenSignalStream(r.Context(), callerOf(r), query)
	}
	if err != nil {
		a.fail(w, r, err)
		return
	}
	defer stream.Close()
	serveEvents(w, r, stream.Next, stream.Position, func(s service.Signal) (string, string) { return strconv.FormatInt(s.ID, 10), service.SignalFired })
}
