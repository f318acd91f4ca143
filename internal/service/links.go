package service

import (
	"context"
	"time"

	"countersign/internal/auth"
	"countersign/internal/ledger"
	"countersign/internal/store"
)

const linkLife = 7 * 24 * time.Hour

// Invitation is a link with which a person signs in once.
type Invitation struct {
	Principal string    `json:"principal"`
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// SignInLink makes a one-time link for a person, in place of their last one.
func (s *Service) SignInLink(ctx context.Context, caller auth.Caller, name string) (url string, err error) {
	if !isOperator(caller) {
		return "", Refuse(Forbidden, "Only whoever runs the server makes sign-in links.")
	}
	err = s.write(ctx, func(w *writer) error {
		if _, err := w.directory.find(name); err != nil {
			return err
		}
		made, err := s.addLink(ctx, w, caller, name, nil)
		url = made.URL
		return err
	})
	return url, err
}

func (s *Service) addLink(ctx context.Context, w *writer, caller auth.Caller, name string, _ *struct{}) (Invitation, error) {
	code := auth.NewSecret()
	link := store.Link{Principal: name, Fingerprint: auth.Fingerprint(code), CreatedBy: caller.Name, ExpiresAt: w.now.Add(linkLife)}
	if err := w.tx.PutLink(ctx, link); err != nil {
		return Invitation{}, err
	}
	_, err := w.record(ctx, ledger.Entry{Type: "link.created", Actor: caller.Name}, map[string]any{"principal": name})
	return Invitation{Principal: name, URL: s.PublicURL() + "/ui/sign-in?code=" + code, ExpiresAt: link.ExpiresAt}, err
}
