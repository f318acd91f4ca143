// Package countersign holds the files at the top of the repository that the binary carries.
package countersign

import _ "embed"

//go:embed openapi.yaml
var openAPI string

// OpenAPI returns the description of /api/v1, as YAML.
func OpenAPI() string { return openAPI }
