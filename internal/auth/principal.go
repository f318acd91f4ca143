// Package auth says who a caller is: principals, and the credentials that stand for them.
//
// A credential proves only a name. What that name is and may do comes from the
// registry's own record, which is why a change to the record acts at once on
// every credential already given out. This package makes and checks the proofs;
// the service decides who gets one.
package auth

import (
	"slices"
	"time"
)

// Kind is what a principal is. It comes from the registry's own record, never from a credential.
type Kind string

// The kinds of principal.
const (
	Human   Kind = "human"
	Agent   Kind = "agent"
	Service Kind = "service"
)

// Principal is a person or a program that the registry knows.
type Principal struct {
	Name   string `json:"name"`
	Kind   Kind   `json:"kind"`
	Module string `json:"module,omitempty"`
	// Sponsor is the person who answers for an agent.
	Sponsor  string `json:"sponsor,omitempty"`
	Email    string `json:"email,omitempty"`
	Admin    bool   `json:"admin"`
	Disabled bool   `json:"disabled"`
	// Subject is the `sub` under which the OpenID Connect provider knows the principal.
	Subject string `json:"oidc_subject,omitempty"`
}

// Scope is something that a credential may be used for. It narrows what its principal may do, and never widens it.
type Scope string

// The scopes.
const (
	ScopeRead    Scope = "read"
	ScopePropose Scope = "propose"
	ScopeSend    Scope = "send"
	ScopeDecide  Scope = "decide"
	ScopeErase   Scope = "erase"
	ScopeAdmin   Scope = "admin"
)

// Scopes lists every scope, in the order in which they are shown.
func Scopes() []Scope {
	return []Scope{ScopeRead, ScopePropose, ScopeSend, ScopeDecide, ScopeErase, ScopeAdmin}
}

// DefaultScopes are safe to lend to a program: with them, it can neither decide, erase nor administer.
func DefaultScopes() []Scope { return []Scope{ScopeRead, ScopePropose, ScopeSend} }

// MayHold reports whether a credential of the principal can ever carry a scope.
func (p Principal) MayHold(scope Scope) bool {
	switch scope {
	case ScopeRead, ScopePropose, ScopeSend:
		return true
	case ScopeDecide:
		return p.Kind == Human
	case ScopeErase:
		return p.Kind != Agent
	case ScopeAdmin:
		return p.Kind == Human && p.Admin
	}
	return false
}

// Holdable returns those of the scopes that the principal may hold, in their usual order.
func (p Principal) Holdable(scopes []Scope) []Scope {
	return slices.DeleteFunc(Scopes(), func(scope Scope) bool { return !p.MayHold(scope) || !slices.Contains(scopes, scope) })
}

// Caller is a principal, with the credential that it presented.
type Caller struct {
	Principal
	Scopes []Scope `json:"scopes"`
	// Credential identifies the token or session, and is no secret.
	Credential string `json:"credential,omitempty"`
	// Expires is when the credential ends.
	Expires time.Time `json:"expires_at,omitzero"`
	// InPerson marks someone who signed in, as opposed to whoever holds their token.
	InPerson bool `json:"-"`
}

// Has reports whether the credential carries a scope.
func (c Caller) Has(scope Scope) bool { return slices.Contains(c.Scopes, scope) }
