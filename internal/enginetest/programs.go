//go:build engines

package enginetest

import (
	"path/filepath"
	"strings"
	"testing"
)

// Python returns the interpreter of a virtual environment that holds the
// requirements, each written "name==version".
func Python(t testing.TB, requirements ...string) string {
	t.Helper()
	for _, requirement := range requirements {
		if !strings.Contains(requirement, "==") {
			t.Fatalf("pin %q as name==version", requirement)
		}
	}
	folder := cached(t, "python", requirements, func(folder string) {
		Output(t, Command(t, "python3", "-m", "venv", folder))
		install := []string{"-m", "pip", "install", "--quiet", "--no-compile", "--disable-pip-version-check"}
		Output(t, Command(t, filepath.Join(folder, "bin", "python"), append(install, requirements...)...))
	})
	return filepath.Join(folder, "bin", "python")
}

// Conda returns the path of a program from a conda-forge package, which is
// written "name=version".
func Conda(t testing.TB, pkg, program string) string {
	t.Helper()
	if !strings.Contains(pkg, "=") {
		t.Fatalf("pin %q as name=version", pkg)
	}
	folder := cached(t, "conda", []string{pkg}, func(folder string) {
		Output(t, Command(t, "micromamba", "create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge", pkg))
	})
	return filepath.Join(folder, "bin", program)
}
