// Package examples carries the factory example into the binary, for the demo.
package examples

import (
	"embed"
	"io/fs"
)

//go:embed factory
var files embed.FS

// Files holds factory/contracts and factory/samples.
func Files() fs.FS { return files }
