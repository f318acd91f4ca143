package service

import (
	"slices"
	"strings"

	"countersign/internal/auth"
	"countersign/internal/document"
	"countersign/register"
	"countersign/registry"
)

// memberOf reports whether a principal is a module's own: it belongs to the module, or signs for it.
func memberOf(catalog *registry.Catalog, caller auth.Caller, module string) bool {
	doc := catalog.Module(module)
	return doc != nil && (caller.Module == module || caller.Kind == auth.Human && slices.Contains(doc.Approvers, caller.Name))
}

// registerAccess is what one caller may read of one register.
type registerAccess struct {
	caller auth.Caller
	layout *register.Layout
	// modules own the register and its event.
	modules          []string
	owns, subscribes bool
	// declared is the columns that the caller's subscriptions name.
	declared []*register.Column
}

func accessTo(catalog *registry.Catalog, caller auth.Caller, layout *register.Layout) registerAccess {
	a := registerAccess{caller: caller, layout: layout}
	event := document.Ref{Kind: document.KindEvent, Name: layout.Event}
	for _, ref := range []document.Ref{{Kind: document.KindRegister, Name: layout.Name}, event} {
		if doc := catalog.Document(ref); doc != nil {
			a.modules = slices.Compact(append(a.modules, doc.Owner()))
			a.owns = a.owns || memberOf(catalog, caller, doc.Owner())
		}
	}
	for _, dependent := range catalog.Dependents(event) {
		subscription, ok := dependent.(*document.Subscription)
		if !ok || !memberOf(catalog, caller, subscription.Module) {
			continue
		}
		a.subscribes = true
		for _, name := range catalog.Reads(subscription) {
			if path := layout.Find(name); path != nil {
				a.declared = append(a.declared, path.Column())
			}
		}
	}
	return a
}

func (a registerAccess) owners() string { return strings.Join(a.modules, " or ") }

// rows refuses a caller to whom the register is not open.
func (a registerAccess) rows() error {
	if !a.owns && !a.subscribes && a.layout.Name != register.Decisions {
		return Refuse(Forbidden, "%s is open to %s and to the modules that subscribe to %s, and %s is of none. Propose a subscription to that event.",
			a.layout.Name, a.owners(), a.layout.Event, a.caller.Name)
	}
	return need(a.caller, auth.ScopeRead)
}

// column refuses a personal column that the caller neither owns nor has declared.
func (a registerAccess) column(path register.Path) error {
	if a.owns || !path.Column().Personal || slices.ContainsFunc(path, func(c *register.Column) bool { return slices.Contains(a.declared, c) }) {
		return nil
	}
	return Refuse(Forbidden, "The column %s of %s is personal, and no subscription of %s's module declares it. Propose to add it to the subscription's `fields`.",
		path, a.layout.Name, a.caller.Name)
}

// wholeFiles refuses a caller who may not read every column, since a file cannot be handed out in part.
func (a registerAccess) wholeFiles() error {
	if err := a.rows(); err != nil {
		return err
	}
	for path := range a.layout.Paths() {
		// A map's keys come with its values.
		isKey := len(path) > 1 && path[len(path)-2].Type == register.Map && path.Column() == path[len(path)-2].Fields[0]
		if err := a.column(path); err != nil && !path.Column().Type.Nested() && !isKey {
			return err
		}
	}
	return nil
}
