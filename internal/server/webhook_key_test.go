package server_test

import (
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"countersign/internal/auth"
	"countersign/internal/notify"
	"countersign/internal/notify/notifytest"
	"countersign/internal/server"
	"countersign/internal/server/servertest"
)

func wantNotInDump(t *testing.T, s *servertest.Server, receiver *notifytest.Receiver, secrets ...string) {
	t.Helper()
	dump := string(must(exec.CommandContext(t.Context(), "pg_dump", "--table", "webhooks", s.Config.DatabaseURL).Output()))
	if !strings.Contains(dump, "audit") {
		t.Fatalf("the dump lacks the webhook: %s", dump)
	}
	unwanted := []string{receiver.URL, hex.EncodeToString([]byte(receiver.URL))}
	for _, secret := range secrets {
		encoded := strings.TrimPrefix(secret, "whsec_")
		unwanted = append(unwanted, encoded, hex.EncodeToString([]byte(encoded)), hex.EncodeToString(must(base64.StdEncoding.DecodeString(encoded))))
	}
	for _, text := range unwanted {
		if strings.Contains(dump, text) {
			t.Errorf("the dump has %s", text)
		}
	}
}

func wantSignedWith(t *testing.T, admin servertest.Client, receiver *notifytest.Receiver, secrets ...string) {
	t.Helper()
	admin.Post("/api/v1/webhooks/audit/test", nil).Want(http.StatusOK, `"delivered":true`)
	call := receiver.Next(t)
	for _, secret := range secrets {
		if err := call.Verify(secret); err != nil {
			t.Error(err)
		}
	}
}

func TestTheClearWebhookSecretsOfAReleaseAreEncrypted(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(releases, "1")
	receiver := notifytest.NewReceiver(t)
	key, secret := notify.NewKey()
	oldKey, oldSecret := notify.NewKey()
	s := servertest.Empty(t, func(config *server.Config) {
		restore(t, folder, config)
		conn := must(pgx.Connect(t.Context(), config.DatabaseURL))
		defer func() { _ = conn.Close(t.Context()) }()
		must(conn.Exec(t.Context(), `INSERT INTO channels (name, cursor) VALUES ('audit', 1000)`))
		must(conn.Exec(t.Context(), `INSERT INTO webhooks VALUES ('audit', $1, 'standard', '{recovery}', '{}', $2, $3, now() + interval '1 day', 'admin', now())`,
			receiver.URL, key, oldKey))
	})
	s.Add(auth.Principal{Name: "root", Kind: auth.Human, Admin: true})
	wantNotInDump(t, s, receiver, secret, oldSecret)
	wantSignedWith(t, s.As("root"), receiver, secret, oldSecret)
	s.As("root").Get("/api/v1/webhooks/audit").Want(http.StatusOK, `"origin":"http://127.0.0.1:`)
}

func TestTheWebhookKeyIsSharedReplacedOrMissed(t *testing.T) {
	t.Parallel()
	s := servertest.Empty(t)
	s.Add(auth.Principal{Name: "root", Kind: auth.Human, Admin: true})
	receiver := notifytest.NewReceiver(t)
	secret := s.As("root").Post("/api/v1/webhooks", map[string]any{"name": "audit", "url": receiver.URL, "types": []string{"recovery"}}).Want(http.StatusCreated).At("secret")
	wantNotInDump(t, s, receiver, secret)
	keyFile := filepath.Join(s.Config.DataDir, "webhook.key")
	if mode := must(os.Stat(keyFile)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the key's mode is %v", mode)
	}

	// An instance that was given only the other keys makes the same one.
	if err := os.Remove(keyFile); err != nil {
		t.Fatal(err)
	}
	wantSignedWith(t, s.Twin().As("root"), receiver, secret)

	given := s.Twin(func(config *server.Config) { config.Notifications.WebhookKey = strings.Repeat("k", 32) })
	wantSignedWith(t, given.As("root"), receiver, secret)

	without := s.Twin().As("root")
	without.Post("/api/v1/webhooks/audit/test", nil).Want(http.StatusOK, `"delivered":false`, "another key")
	without.Post("/api/v1/webhooks/audit/secret", nil).Want(http.StatusConflict, "--webhook-key")
	wantSignedWith(t, given.As("root"), receiver, secret)
	without.Do(http.MethodDelete, "/api/v1/webhooks/audit", nil).Want(http.StatusNoContent)
}
