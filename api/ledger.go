package api

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"countersign/internal/auth"
	"countersign/internal/service"
)

func (a *api) ledgerRoutes(r chi.Router) {
	r.Get("/ledger", a.json(a.listLedger))
}

func (a *api) listLedger(r *http.Request, caller auth.Caller) (any, error) {
	values := r.URL.Query()
	query := service.LedgerQuery{
		Document:  values.Get("document"),
		Module:    values.Get("module"),
		Principal: values.Get("principal"),
		Type:      values.Get("type"),
		Since:     values.Get("since"),
		Until:     values.Get("until"),
		Order:     values.Get("order"),
	}
	page, err := pageOf(r)
	if err != nil {
		return nil, err
	}
	if query.Proposal, err = queryNumber(r, "proposal", 0); err != nil {
		return nil, err
	}
	if query.After, err = queryNumber(r, "after", 0); err != nil {
		return nil, err
	}
	return a.service.Ledger(r.Context(), caller, query, page)
}
