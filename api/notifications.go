package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"

	"countersign/internal/service"
)

// streamWriteTimeout ends the stream of a reader that has stopped reading.
const streamWriteTimeout = 30 * time.Second

func (a *api) notificationRoutes(r chi.Router) {
	r.Get("/notifications", a.streamNotifications)
	a.webhookRoutes(r)
}

// streamNotifications serves server-sent events, whose IDs are the numbers of the ledger's entries.
func (a *api) streamNotifications(w http.ResponseWriter, r *http.Request) {
	stream, err := a.openStream(r)
	if err != nil {
		a.fail(w, r, err)
		return
	}
	defer stream.Close()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")

	// However the stream ends, its reader connects again, and is then told why if it is refused.
	for batch := []service.Notification(nil); err == nil; batch, err = stream.Next(r.Context()) {
		if writeEvents(w, batch, stream.Position()) != nil {
			return
		}
	}
}

func (a *api) openStream(r *http.Request) (*service.Stream, error) {
	after, err := queryNumber(r, "after", -1)
	if err != nil {
		return nil, err
	}
	// A client that reconnects sends its first URL again, so the header wins.
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		if after, err = strconv.ParseInt(last, 10, 64); err != nil || after < 0 {
			return nil, service.Refuse(service.Malformed, "Last-Event-ID must be the id of an event of this stream, and is %.80q.", last)
		}
	}
	query := service.StreamQuery{After: after, Types: r.URL.Query()["type"], Modules: r.URL.Query()["module"]}
	return a.service.OpenStream(r.Context(), callerOf(r), query)
}

func writeEvents(w http.ResponseWriter, batch []service.Notification, position int64) error {
	var text []byte
	for _, notification := range batch {
		data, err := json.Marshal(notification)
		if err != nil {
			return err
		}
		text = fmt.Appendf(text, "id: %d\nevent: %s\ndata: %s\n\n", notification.Data.Seq, notification.Type, data)
	}
	if len(batch) == 0 {
		// An ID without data is no event, but gives a reader that has seen none a place to resume from.
		text = fmt.Appendf(text, "id: %d\n\n", position)
	}
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(streamWriteTimeout)) // Not every writer has deadlines.
	if _, err := w.Write(text); err != nil {
		return err
	}
	return control.Flush()
}
