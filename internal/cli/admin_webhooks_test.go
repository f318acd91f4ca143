package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"countersign/internal/auth"
	"countersign/internal/notify/notifytest"
	"countersign/internal/server/servertest"
)

func TestAdminManagesAWebhook(t *testing.T) {
	s, receiver := servertest.Empty(t), notifytest.NewReceiver(t)
	t.Setenv("COUNTERSIGN_URL", s.URL)
	t.Setenv("COUNTERSIGN_TOKEN", s.Add(auth.Principal{Name: "root", Kind: auth.Human, Admin: true}))

	words := strings.Fields(runAdmin(t, "", 0, "not shown again", "webhooks", "add", "chat", "--url", receiver.URL, "--types", "action, Principal"))
	runAdmin(t, "", 0, "action,principal", "webhooks", "change", "chat", "--body", "slack")
	runAdmin(t, "", 0, "Delivered", "webhooks", "test", "chat")
	if call := receiver.Next(t); call.Verify(words[len(words)-1]) != nil || !strings.HasPrefix(string(call.Body), `{"text":"root tested`) {
		t.Errorf("got %s with %v", call.Body, call.Header)
	}

	receiver.Status.Store(http.StatusNotFound)
	runAdmin(t, "", 1, "404 Not Found", "webhooks", "test", "chat")
	runAdmin(t, "", 0, "dana", "principals", "add", "dana", "--kind", "human")
	receiver.Next(t)
	receiver.Next(t)
	runAdmin(t, "", 0, "principal.created", "deliveries", "list", "--webhook", "chat", "--state", "pending")
	runAdmin(t, "", 0, "pending", "deliveries", "retry", "1")

	runAdmin(t, "", 0, "whsec_", "webhooks", "rotate", "chat")
	runAdmin(t, "", 0, "slack", "webhooks", "list")
	runAdmin(t, "", 0, "Removed chat", "webhooks", "remove", "chat")
	runAdmin(t, "", 2, "no webhook", "webhooks", "remove", "chat")
}
