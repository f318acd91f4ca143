// Package auth says who a caller is: principals, and the credentials that stand for them.
package auth

import "slices"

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

// Caller is a principal, with the credential that it presented.
type Caller struct {
	Principal
	Scopes []Scope `json:"scopes"`
	// Credential identifies the token or session, and is no secret.
	Credential string `json:"credential,omitempty"`
}

// Has reports whether the credential carries a scope.
func (c Caller) Has(scope Scope) bool { return slices.Contains(c.Scopes, scope) }
