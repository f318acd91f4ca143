package service

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"countersign/internal/auth"
	"countersign/internal/ledger"
	"countersign/internal/notify"
	"countersign/internal/store"
)

const (
	maxWebhooks = 100
	// oldSecretLife gives a receiver time to take up a new secret.
	oldSecretLife = 24 * time.Hour
)

var webhookName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// WebhookSettings is what can be set of a webhook. What is nil stays as it is.
type WebhookSettings struct {
	URL     *string   `json:"url"`
	Format  *string   `json:"format"`
	Types   *[]string `json:"types"`
	Modules *[]string `json:"modules"`
}

// WebhookRequest asks for a new webhook.
type WebhookRequest struct {
	Name string `json:"name"`
	WebhookSettings
}

// WebhookView is a webhook without its credentials, of which the rest of its URL may be one.
type WebhookView struct {
	Name      string    `json:"name"`
	Origin    string    `json:"origin"`
	Format    string    `json:"format"`
	Types     []string  `json:"types"`
	Modules   []string  `json:"modules"`
	Pending   int       `json:"pending"`
	Failed    int       `json:"failed"`
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
	// Secret is shown once, when it is made.
	Secret string `json:"secret,omitempty"`
}

// WebhookTest is what became of a test message.
type WebhookTest struct {
	Delivered bool   `json:"delivered"`
	Error     string `json:"error,omitempty"`
}

func webhookView(ctx context.Context, q store.Queries, w store.Webhook) (view WebhookView, err error) {
	view = WebhookView{Name: w.Name, Origin: w.Origin, Format: w.Format, Types: append([]string{}, w.Types...), Modules: append([]string{}, w.Modules...),
		CreatedBy: w.CreatedBy, CreatedAt: w.CreatedAt.UTC()}
	view.Pending, view.Failed, err = q.Backlog(ctx, w.Name)
	return view, err
}

func findWebhook(ctx context.Context, q store.Queries, name string) (store.Webhook, error) {
	webhook, err := q.Webhook(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return webhook, Refuse(NotFound, "There is no webhook %.80q. `countersign admin webhooks list` lists them.", name)
	}
	return webhook, err
}

func credentialsOf(vault *notify.Vault, webhook store.Webhook) (notify.Credentials, error) {
	credentials, err := vault.Open(webhook.Name, webhook.Sealed)
	if err != nil {
		return credentials, Refuse(Conflict, "The webhook %s cannot be used: %v. Give every instance that key, or delete the webhook and add it again.", webhook.Name, err)
	}
	return credentials, nil
}

// Webhooks lists the webhooks by name. They are few, so there is one page.
func (s *Service) Webhooks(ctx context.Context, caller auth.Caller) (List[WebhookView], error) {
	if err := needAdmin(caller); err != nil {
		return List[WebhookView]{}, err
	}
	webhooks, err := s.store.Webhooks(ctx)
	views := make([]WebhookView, len(webhooks))
	for i := 0; i < len(views) && err == nil; i++ {
		views[i], err = webhookView(ctx, s.store.Queries, webhooks[i])
	}
	return List[WebhookView]{Items: views}, err
}

// Webhook returns one webhook.
func (s *Service) Webhook(ctx context.Context, caller auth.Caller, name string) (WebhookView, error) {
	if err := needAdmin(caller); err != nil {
		return WebhookView{}, err
	}
	webhook, err := findWebhook(ctx, s.store.Queries, name)
	if err != nil {
		return WebhookView{}, err
	}
	return webhookView(ctx, s.store.Queries, webhook)
}

// CreateWebhook adds a webhook, which is told of what happens from now on.
func (s *Service) CreateWebhook(ctx context.Context, caller auth.Caller, request WebhookRequest) (view WebhookView, err error) {
	if err := needAdmin(caller); err != nil {
		return view, err
	}
	if !webhookName.MatchString(request.Name) {
		return view, Refuse(Invalid, "A webhook needs a `name` of up to 64 lower-case letters, digits, `_` and `-`, and it is %.80q.", request.Name)
	}
	key, secret := notify.NewKey()
	err = s.writeAs(ctx, caller, func(w *writer) error {
		existing, err := w.tx.Webhooks(ctx)
		if err != nil {
			return err
		}
		for _, other := range existing {
			if other.Name == request.Name {
				return Refuse(Conflict, "There is already a webhook %s. Change that one, or choose another name.", other.Name)
			}
		}
		if len(existing) >= maxWebhooks {
			return Refuse(Conflict, "There are %d webhooks, which is the limit. Delete one, or read the event stream.", maxWebhooks)
		}
		webhook := store.Webhook{Name: request.Name, Format: string(notify.Standard), CreatedBy: caller.Name, CreatedAt: w.now}
		credentials := notify.Credentials{Key: key}
		if err := request.applyTo(ctx, w, &webhook, &credentials); err != nil {
			return err
		}
		webhook.Sealed = s.notifications.vault.Seal(webhook.Name, credentials)
		view, err = w.putWebhook(ctx, caller, "webhook.created", webhook)
		return err
	})
	view.Secret = secret
	return view, err
}

// ChangeWebhook changes a webhook. Deliveries that are still pending go to its new URL.
func (s *Service) ChangeWebhook(ctx context.Context, caller auth.Caller, name string, settings WebhookSettings) (view WebhookView, err error) {
	err = s.writeWebhook(ctx, caller, name, func(w *writer, webhook store.Webhook) error {
		credentials, err := credentialsOf(s.notifications.vault, webhook)
		if err != nil {
			return err
		}
		if err := settings.applyTo(ctx, w, &webhook, &credentials); err != nil {
			return err
		}
		webhook.Sealed = s.notifications.vault.Seal(name, credentials)
		view, err = w.putWebhook(ctx, caller, "webhook.changed", webhook)
		return err
	})
	return view, err
}

// RotateWebhookSecret gives a webhook a new secret. For a day, messages are signed with the old one too.
func (s *Service) RotateWebhookSecret(ctx context.Context, caller auth.Caller, name string) (view WebhookView, err error) {
	key, secret := notify.NewKey()
	err = s.writeWebhook(ctx, caller, name, func(w *writer, webhook store.Webhook) error {
		credentials, err := credentialsOf(s.notifications.vault, webhook)
		if err != nil {
			return err
		}
		credentials.Key, credentials.OldKey = key, credentials.Key
		webhook.Sealed, webhook.OldKeyUntil = s.notifications.vault.Seal(name, credentials), new(w.now.Add(oldSecretLife))
		view, err = w.putWebhook(ctx, caller, "webhook.rotated", webhook)
		return err
	})
	view.Secret = secret
	return view, err
}

// DeleteWebhook removes a webhook, and whatever was still to be sent to it.
func (s *Service) DeleteWebhook(ctx context.Context, caller auth.Caller, name string) error {
	return s.writeWebhook(ctx, caller, name, func(w *writer, _ store.Webhook) error {
		if _, err := w.record(ctx, ledger.Entry{Type: "webhook.deleted", Actor: caller.Name}, map[string]any{"webhook": name}); err != nil {
			return err
		}
		return w.tx.DeleteWebhook(ctx, name)
	})
}

// TestWebhook sends one message now, and says what became of it.
func (s *Service) TestWebhook(ctx context.Context, caller auth.Caller, name string) (WebhookTest, error) {
	if err := needAdmin(caller); err != nil {
		return WebhookTest{}, err
	}
	webhook, err := findWebhook(ctx, s.store.Queries, name)
	if err != nil {
		return WebhookTest{}, err
	}
	data := notify.Data{Actor: caller.Name, Summary: caller.Name + " tested the webhook " + name, URL: s.PublicURL() + "/ui"}
	if err := s.post(ctx, webhook, notify.Notification{Type: "webhook.test", Timestamp: s.now(), Data: data}); err != nil {
		return WebhookTest{Error: notify.Line(err.Error())}, nil
	}
	return WebhookTest{Delivered: true}, nil
}

func (s *Service) writeWebhook(ctx context.Context, caller auth.Caller, name string, work func(*writer, store.Webhook) error) error {
	if err := needAdmin(caller); err != nil {
		return err
	}
	return s.writeAs(ctx, caller, func(w *writer) error {
		webhook, err := findWebhook(ctx, w.tx.Queries, name)
		if err != nil {
			return err
		}
		return work(w, webhook)
	})
}

// putWebhook records first, so that a new webhook starts after the entry that tells of it.
func (w *writer) putWebhook(ctx context.Context, caller auth.Caller, act string, webhook store.Webhook) (WebhookView, error) {
	view, err := webhookView(ctx, w.tx.Queries, webhook)
	if err != nil {
		return view, err
	}
	facts := map[string]any{"webhook": view.Name, "origin": view.Origin, "format": view.Format, "types": view.Types, "modules": view.Modules}
	if _, err := w.record(ctx, ledger.Entry{Type: act, Actor: caller.Name}, facts); err != nil {
		return view, err
	}
	return view, w.tx.PutWebhook(ctx, webhook)
}

func (settings WebhookSettings) applyTo(ctx context.Context, w *writer, webhook *store.Webhook, credentials *notify.Credentials) (err error) {
	if settings.URL != nil {
		credentials.URL = strings.TrimSpace(*settings.URL)
	}
	if webhook.Origin, err = notify.Origin(credentials.URL); err != nil {
		return Refuse(Invalid, "The webhook's `url` will not do: %v.", err)
	}
	if settings.Format != nil {
		webhook.Format = strings.ToLower(strings.TrimSpace(*settings.Format))
	}
	if format := notify.Format(webhook.Format); format != notify.Standard && format != notify.Slack {
		return Refuse(Invalid, "The `format` %.80q is unknown. Use %s or %s.", format, notify.Standard, notify.Slack)
	}
	if settings.Types != nil {
		if webhook.Types, err = notificationTypes(ctx, w.tx.Queries, *settings.Types); err != nil {
			return err
		}
	}
	if settings.Modules != nil {
		webhook.Modules, err = w.notificationModules(*settings.Modules)
	}
	return err
}
