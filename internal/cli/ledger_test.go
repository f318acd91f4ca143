package cli_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"countersign/internal/auth"
	"countersign/internal/cli"
	"countersign/internal/server/servertest"
)

// runLedger runs `countersign ledger`, wants an exit code and a text on either stream, and returns standard output.
func runLedger(t *testing.T, stdin string, code int, want string, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	got := cli.Run(t.Context(), append([]string{"ledger"}, args...), strings.NewReader(stdin), &stdout, &stderr)
	if printed := stdout.String() + stderr.String(); got != code || !strings.Contains(printed, want) {
		t.Fatalf("ledger %v: got exit %d, want %d and %q:\n%s", args, got, code, want, printed)
	}
	return stdout.String()
}

func TestLedgerCommands(t *testing.T) {
	s := servertest.Empty(t)
	t.Setenv("COUNTERSIGN_URL", s.URL)
	t.Setenv("COUNTERSIGN_TOKEN", s.Add(auth.Principal{Name: "root", Kind: auth.Human, Admin: true}))
	t.Chdir(t.TempDir())
	save := func(name, content string) {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("first.json", runLedger(t, "", 0, `"size": 2`, "head"))
	s.Add(auth.Principal{Name: "ann", Kind: auth.Human})
	s.As("ann").Propose(s.Changes(`{kind: module, name: sales, doc: Sells., approvers: [ann]}`)...)

	runLedger(t, "", 0, "For a test.", "list", "--document", "module/sales", "--limit", "1", "--format", "json")
	runLedger(t, "", 2, "year first", "list", "--since", "yesterday")
	runLedger(t, "", 1, "reason", "redact", "5")
	runLedger(t, "", 0, "Redacted reasoning of entry 5. Entry 6 records it.", "redact", "5", "--field", "reasoning", "--reason", "She asked.")
	runLedger(t, "", 0, "ledger.redacted", "list", "--principal", "root")
	runLedger(t, "", 0, "No saved head", "verify")
	runLedger(t, "", 0, "Entries: 6. Texts redacted on the record: 1.", "verify", "--head", "first.json", "--save-head", "head.json")

	export := runLedger(t, "", 0, "[redacted]", "export")
	save("ledger.jsonl", export)
	s.Stop()
	runLedger(t, "", 2, "cannot reach", "verify")
	runLedger(t, "", 0, "continues the saved head, of size 6", "verify", "ledger.jsonl", "--head", "head.json")
	runLedger(t, export, 0, `"ok": true`, "verify", "-", "--head", "ledger.jsonl", "--format", "json")
	runLedger(t, strings.Replace(export, `"admin":false`, `"admin":true`, 1), 1, "edited: Entry 3", "verify", "-", "--save-head", "never.json")
	runLedger(t, export[:len(export)-30], 1, "truncated: Entry 6", "verify", "-")
	runLedger(t, "", 2, "never.json", "verify", "ledger.jsonl", "--head", "never.json")
	runLedger(t, "", 2, "is empty", "verify", "ledger.jsonl", "--head", "")
	runLedger(t, "", 2, "not an export", "verify", "head.json")
	runLedger(t, "", 2, "public key looks like", "verify", "ledger.jsonl", "--key", "abc")
}

func TestLedgerVerifyTakesABrokenConnectionForNoVerdict(t *testing.T) {
	s := servertest.Empty(t)
	s.Add(auth.Principal{Name: "ann", Kind: auth.Human})
	export := s.As("ann").Get("/api/v1/ledger/export").Want(http.StatusOK).Body
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(export[:len(export)-30])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}))
	defer proxy.Close()
	t.Setenv("COUNTERSIGN_URL", proxy.URL)
	t.Setenv("COUNTERSIGN_TOKEN", "any")
	runLedger(t, "", 2, "could not be read to its end", "verify")
	runLedger(t, "", 2, "incomplete", "export")
}
