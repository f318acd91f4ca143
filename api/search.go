package api

import (
	"net/http"

	"countersign/internal/auth"
	"countersign/internal/document"
)

func (a *api) search(r *http.Request, caller auth.Caller) (any, error) {
	var kind document.Kind
	page, err := pageOf(r)
	if written := r.URL.Query().Get("kind"); err == nil && written != "" {
		kind, err = parseKind(written)
	}
	if err != nil {
		return nil, err
	}
	return a.service.Search(r.Context(), caller, r.URL.Query().Get("q"), kind, page)
}
