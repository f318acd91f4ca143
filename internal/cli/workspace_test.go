package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"countersign/internal/cli"
	"countersign/internal/server/servertest"
)

const factory = "../../examples/factory/"

// workspace is an empty folder to run commands in, with a copy of the example under example/, and no server or login.
type workspace struct {
	*testing.T
	stdin string
}

func newWorkspace(t *testing.T) *workspace {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "example"), os.DirFS(factory)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for _, name := range []string{"COUNTERSIGN_URL", "COUNTERSIGN_TOKEN", "NO_COLOR", "CLICOLOR_FORCE", "GITHUB_WORKSPACE"} {
		t.Setenv(name, "")
	}
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(dir, ".config"))
	return &workspace{T: t}
}

func (w *workspace) as(s *servertest.Server, principal string) *workspace {
	w.Setenv("COUNTERSIGN_URL", s.URL)
	w.Setenv("COUNTERSIGN_TOKEN", s.Token(principal))
	return w
}

type output struct {
	t              *testing.T
	stdout, stderr string
}

// run splits the command at spaces, and adds the other arguments as they are.
func (w *workspace) run(code int, command string, args ...string) output {
	w.Helper()
	var stdout, stderr strings.Builder
	got := cli.Run(w.Context(), append(strings.Fields(command), args...), strings.NewReader(w.stdin), &stdout, &stderr)
	if got != code {
		w.Fatalf("%s: exit %d, want %d\n%s%s", command, got, code, &stdout, &stderr)
	}
	return output{w.T, stdout.String(), stderr.String()}
}

func (o output) says(texts ...string) output {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			o.t.Errorf("want %q in\n%s%s", text, o.stdout, o.stderr)
		}
	}
	return o
}

func (o output) lacks(texts ...string) output {
	o.t.Helper()
	for _, text := range texts {
		if strings.Contains(o.stdout+o.stderr, text) {
			o.t.Errorf("want no %q in\n%s%s", text, o.stdout, o.stderr)
		}
	}
	return o
}

func (o output) into(value any) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), value); err != nil {
		o.t.Fatalf("%v in\n%s", err, o.stdout)
	}
}

func (w *workspace) read(name string) string {
	w.Helper()
	saved, err := os.ReadFile(name)
	if err != nil {
		w.Fatal(err)
	}
	return string(saved)
}

func (w *workspace) file(name string) output { return output{t: w.T, stdout: w.read(name)} }

func (w *workspace) write(name, text string) {
	w.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		w.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		w.Fatal(err)
	}
}

func (w *workspace) edit(name, old, edited string) {
	w.Helper()
	text := w.read(name)
	if !strings.Contains(text, old) {
		w.Fatalf("there is no %q in\n%s", old, text)
	}
	w.write(name, strings.Replace(text, old, edited, 1))
}

func (w *workspace) copy(from, to string) {
	w.Helper()
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		w.Fatal(err)
	}
}

const (
	receivedQty = "    - {name: received_qty, type: int}\n"
	carrier     = "    - {name: carrier, type: [\"null\", string], default: null}\n"
)
