package service

import (
	"context"
	"maps"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"countersign/internal/auth"
	"countersign/internal/ledger"
	"countersign/internal/store"
)

const maxAddressLength = 254

var (
	// One letter case and one alphabet, so that no name can pass for another.
	principalName   = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)
	principalModule = regexp.MustCompile(`^([a-z][a-z0-9_]{0,127})?$`)
)

// PrincipalView is a principal as a caller may see it.
type PrincipalView struct {
	auth.Principal
	// Claimed says that the principal has signed in, or was given a token.
	Claimed bool `json:"claimed"`
	// Stopped says that an agent cannot act because its sponsor is disabled.
	Stopped bool `json:"stopped,omitempty"`
	// Approves lists the modules that the principal signs for.
	Approves  []string  `json:"approves,omitempty"`
	CreatedBy string    `json:"created_by"`
	CreatedAt time.Time `json:"created_at"`
}

func (at *snapshot) principalView(caller auth.Caller, account store.Account) PrincipalView {
	if caller.Name != account.Name && needAdmin(caller) != nil {
		account.Email, account.Subject = "", ""
	}
	return PrincipalView{
		Principal: account.Principal, Claimed: account.Claimed, Approves: at.seats(account.Name),
		Stopped: at.directory.accounts[account.Sponsor].Disabled, CreatedBy: account.CreatedBy, CreatedAt: account.CreatedAt.UTC(),
	}
}

// Principals lists the principals by name.
func (s *Service) Principals(_ context.Context, caller auth.Caller, page Page) (List[PrincipalView], error) {
	if err := needReadOrAdmin(caller); err != nil {
		return List[PrincipalView]{}, err
	}
	current := s.current.Load()
	accounts := current.directory.accounts
	var views []PrincipalView
	for _, name := range slices.Sorted(maps.Keys(accounts)) {
		if name > page.Cursor && len(views) <= page.size() {
			views = append(views, current.principalView(caller, accounts[name]))
		}
	}
	return listOf(page, views, func(view PrincipalView) string { return view.Name }), nil
}

// Principal returns one principal.
func (s *Service) Principal(_ context.Context, caller auth.Caller, name string) (PrincipalView, error) {
	if err := needReadOrAdmin(caller); err != nil {
		return PrincipalView{}, err
	}
	current := s.current.Load()
	account, err := current.directory.find(name)
	return current.principalView(caller, account), err
}

// CreatePrincipal adds a principal. Its name, kind and sponsor are for ever.
func (s *Service) CreatePrincipal(ctx context.Context, caller auth.Caller, principal auth.Principal) (view PrincipalView, err error) {
	if err := needAdmin(caller); err != nil {
		return view, err
	}
	err = s.writeAs(ctx, caller, func(w *writer) error {
		account, err := s.addPrincipal(ctx, w, caller, principal)
		view = w.principalView(caller, account)
		return err
	})
	return view, err
}

func (s *Service) addPrincipal(ctx context.Context, w *writer, caller auth.Caller, principal auth.Principal) (account store.Account, err error) {
	principal.Email = strings.TrimSpace(principal.Email)
	account = store.Account{Principal: principal, OwnEmail: isOperator(caller), CreatedBy: caller.Name, CreatedAt: w.now}
	if err := w.directory.checkNew(principal); err != nil {
		return account, err
	}
	if account.Issuer, err = s.issuerOf(account.Subject); err != nil {
		return account, err
	}
	if account.Subject != "" && account.Kind != auth.Human {
		if err := w.mayIssue(caller, principal); err != nil {
			return account, err
		}
	}
	return account, w.putAccount(ctx, caller.Name, ledger.PrincipalCreated, account)
}

// putAccount checks, stores and records a principal. Everyone reads the ledger, so the address and the subject stay out of it.
func (w *writer) putAccount(ctx context.Context, actor, act string, account store.Account) error {
	if err := w.directory.checkAccount(account); err != nil {
		return err
	}
	if err := w.tx.PutAccount(ctx, account); err != nil {
		return err
	}
	before := w.directory.accounts[account.Name]
	return w.recordAbout(ctx, account.Name, act, actor, map[string]any{
		"kind": account.Kind, "module": account.Module, "sponsor": account.Sponsor, "admin": account.Admin, "disabled": account.Disabled,
		"email_changed": account.Email != before.Email, "oidc_subject_changed": account.Subject != before.Subject,
	})
}

// checkNew checks what is fixed when a principal is made.
func (d *directory) checkNew(p auth.Principal) error {
	_, taken := d.accounts[p.Name]
	sponsor := d.accounts[p.Sponsor]
	switch {
	case !principalName.MatchString(p.Name):
		return Refuse(Invalid, "The name %.80q will not do. Use up to 64 lower-case letters, digits, `.`, `_` and `-`, starting with a letter or digit.", p.Name)
	case taken:
		return Refuse(Conflict, "There is already a principal %s, and a name is never used twice. Choose another.", p.Name)
	case p.Kind != auth.Human && p.Kind != auth.Agent && p.Kind != auth.Service:
		return Refuse(Invalid, "The kind %.80q is unknown. Use human, agent or service.", p.Kind)
	case p.Kind != auth.Agent && p.Sponsor != "":
		return Refuse(Invalid, "Only an agent has a sponsor, and %s is a %s. Leave the sponsor out.", p.Name, p.Kind)
	case p.Kind == auth.Agent && p.Sponsor == "":
		return Refuse(Invalid, "An agent needs a sponsor. Name the person who answers for %s.", p.Name)
	case p.Kind == auth.Agent && (sponsor.Kind != auth.Human || sponsor.Disabled):
		return Refuse(Invalid, "The sponsor %.80q is not a human principal, or is disabled. Name a person who can answer for %s.", p.Sponsor, p.Name)
	}
	return nil
}

// checkAccount checks what can change.
func (d *directory) checkAccount(a store.Account) error {
	if a.Admin && a.Kind != auth.Human {
		return Refuse(Invalid, "Only a human can be an administrator, and %s is not one.", a.Name)
	}
	if !principalModule.MatchString(a.Module) {
		return Refuse(Invalid, "%.80q is not the name of a module. Use lower snake case, such as `warehouse`.", a.Module)
	}
	if address, err := mail.ParseAddress(a.Email); a.Email != "" && (err != nil || address.Address != a.Email || len(a.Email) > maxAddressLength) {
		return Refuse(Invalid, "%.80q is not an e-mail address. Write only the address, such as name@example.com.", a.Email)
	}
	if other := d.emails[strings.ToLower(a.Email)]; a.Kind == auth.Human && other != "" && other != a.Name {
		return Refuse(Conflict, "Another person has that e-mail address, and one person must not count as two. Use another.")
	}
	if len(a.Subject) > maxAddressLength || strings.ContainsFunc(a.Subject, unicode.IsControl) {
		return Refuse(Invalid, "An OpenID Connect subject is one line of at most %d bytes. Copy the `sub` claim as it is.", maxAddressLength)
	}
	if other := d.subjects[oidcSubject{a.Issuer, a.Subject}]; other != "" && other != a.Name {
		return Refuse(Conflict, "That OpenID Connect subject already stands for %s. Use another.", other)
	}
	return nil
}
