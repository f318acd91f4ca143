//go:build engines

package enginetest

import (
	"path/filepath"
	"testing"
)

// NPM returns the folder of a package from npm. None of the package's own scripts is run.
func NPM(t testing.TB, name, version string) string {
	t.Helper()
	pin := name + "@" + version
	folder := cached(t, "npm", []string{pin}, func(folder string) {
		Output(t, Command(t, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder, pin))
	})
	return filepath.Join(folder, "node_modules", name)
}
