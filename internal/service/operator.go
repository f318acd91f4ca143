package service

import (
	"context"

	"countersign/internal/auth"
	"countersign/internal/store"
)

const (
	// operatorName is no legal name of a principal, so no credential can stand for it.
	operatorName = "(operator)"
	// serverName is the actor of what the server notices by itself.
	serverName = "(server)"
	// FirstAdministrator is the name of the administrator that a first start makes.
	FirstAdministrator = "admin"
)

// Operator stands for whoever holds the database and the data folder. No request can act as it.
func Operator() auth.Caller {
	return auth.Caller{
		Principal: auth.Principal{Name: operatorName, Kind: auth.Human, Admin: true},
		Scopes:    auth.Scopes(), Credential: "operator",
	}
}

func isOperator(caller auth.Caller) bool { return caller.Name == operatorName }

// Bootstrap returns a sign-in link for the first administrator, whom it makes
// if need be. Once any administrator has signed in or got a token, it returns "".
func (s *Service) Bootstrap(ctx context.Context) (link string, err error) {
	err = s.write(ctx, func(w *writer) error {
		for _, account := range w.directory.accounts {
			if account.Admin && account.Claimed {
				return nil
			}
		}
		first, exists := w.directory.accounts[FirstAdministrator]
		if !exists {
			if first, err = s.addFirstAdministrator(ctx, w); err != nil {
				return err
			}
		}
		if !first.Admin || first.Disabled || first.Claimed {
			return nil
		}
		made, err := s.addLink(ctx, w, Operator(), first.Name, store.Recovery{})
		link = made.URL
		return err
	})
	return link, err
}

func (s *Service) addFirstAdministrator(ctx context.Context, w *writer) (store.Account, error) {
	return s.addPrincipal(ctx, w, Operator(), auth.Principal{Name: FirstAdministrator, Kind: auth.Human, Admin: true})
}
