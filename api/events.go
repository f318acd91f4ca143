package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// serveEvents writes what a stream gives as server-sent events, each under the id and the type that label gives it.
// However the stream ends, its reader connects again, and is then told why if it is refused.
func serveEvents[Event, Position any](w http.ResponseWriter, r *http.Request,
	next func(context.Context) ([]Event, error), position func() Position, label func(Event) (id, eventType string),
) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	var err error
	for batch := []Event(nil); err == nil; batch, err = next(r.Context()) {
		var text []byte
		for _, event := range batch {
			data, err := json.Marshal(event)
			if err != nil {
				return
			}
			id, eventType := label(event)
			text = fmt.Appendf(text, "id: %s\nevent: %s\ndata: %s\n\n", id, eventType, data)
		}
		if len(batch) == 0 {
			// An ID without data is no event, but gives a reader that has seen none a place to resume from.
			text = fmt.Appendf(text, "id: %v\n\n", position())
		}
		if _, err := w.Write(text); err != nil || control.Flush() != nil {
			return
		}
	}
}
