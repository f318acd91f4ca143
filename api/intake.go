package api

import (
	"net/http"

	"github.com/go-chi/chi/v5"

	"countersign/internal/auth"
)

func (a *api) intakeRoutes(r chi.Router) {
	r.Get("/registers/{name}/advice", a.json(a.getSortAdvice))
}

func (a *api) getSortAdvice(r *http.Request, caller auth.Caller) (any, error) {
	return a.service.SortAdvice(r.Context(), caller, param(r, "name"))
}
