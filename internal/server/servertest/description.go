package servertest

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"countersign"
)

type description struct {
	document *openapi3.T
	router   routers.Router
}

var loadDescription = sync.OnceValues(func() (d description, err error) {
	if d.document, err = openapi3.NewLoader().LoadFromData([]byte(countersign.OpenAPI())); err != nil {
		return d, err
	}
	d.router, err = legacy.NewRouter(d.document) // This validates the document too.
	return d, err
})

// Description returns openapi.yaml, parsed and validated.
func Description(t testing.TB) *openapi3.T {
	t.Helper()
	d, err := loadDescription()
	if err != nil {
		t.Fatalf("openapi.yaml: %v", err)
	}
	return d.document
}

func checkAgainstDescription(t testing.TB, request *http.Request, reply Reply) {
	t.Helper()
	if !strings.HasPrefix(request.URL.Path, "/api/v1/") {
		return
	}
	Description(t)
	d, _ := loadDescription()
	route, parameters, err := d.router.FindRoute(request)
	if err != nil {
		if reply.Status < http.StatusBadRequest {
			t.Errorf("%s is not in openapi.yaml: %v", reply.request, err)
		}
		return
	}
	mediaType, _, _ := strings.Cut(reply.Header.Get("Content-Type"), ";")
	input := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: parameters},
		Status:                 reply.Status,
		Header:                 reply.Header,
		Options: &openapi3filter.Options{
			IncludeResponseStatus: true,
			ExcludeResponseBody:   mediaType != "application/json" && mediaType != "application/problem+json",
		},
	}
	if err := openapi3filter.ValidateResponse(t.Context(), input.SetBodyBytes(reply.Body)); err != nil {
		t.Errorf("%s: the reply %d does not match openapi.yaml: %.1500v", reply.request, reply.Status, err)
	}
}
