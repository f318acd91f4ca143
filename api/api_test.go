package api_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"countersign/api"
	"countersign/internal/server/servertest"
)

func routes(t *testing.T) []string {
	t.Helper()
	router, ok := api.Handler(nil).(chi.Routes)
	if !ok {
		t.Fatal("the handler is not a chi router")
	}
	var found []string
	err := chi.Walk(router, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		found = append(found, method+" "+route)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// The replies are held to the description by servertest, on every request of every test.
func TestOpenAPIDescribesExactlyTheRoutes(t *testing.T) {
	t.Parallel()
	var described []string
	for path, item := range servertest.Description(t).Paths.Map() {
		for method := range item.Operations() {
			if strings.HasPrefix(path, "/api/v1/") {
				described = append(described, method+" "+path)
			}
		}
	}
	served := routes(t)
	for _, route := range served {
		if !slices.Contains(described, route) {
			t.Errorf("%s is served and not described", route)
		}
	}
	for _, route := range described {
		if !slices.Contains(served, route) {
			t.Errorf("%s is described and not served", route)
		}
	}
}

func TestOnlyProbesAndTheDescriptionAnswerWithoutACredential(t *testing.T) {
	t.Parallel()
	server := servertest.Empty(t)
	open := []string{"GET /healthz", "GET /readyz", "GET /api/v1/openapi.yaml"}
	for _, route := range append(routes(t), "GET /healthz", "GET /readyz") {
		method, path, _ := strings.Cut(route, " ")
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "1")
		want := http.StatusUnauthorized
		if slices.Contains(open, route) {
			want = http.StatusOK
		}
		for _, token := range []string{"", "not-a-token"} {
			server.With(token).Do(method, path, nil).Want(want)
		}
	}
}
