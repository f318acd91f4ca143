package registers

import (
	"slices"
	"strings"

	"countersign/internal/auth"
	"countersign/internal/document"
	"countersign/internal/refusal"
	"countersign/internal/service/kernel"
	"countersign/register"
	"countersign/registry"
)

// Access is what one caller may read of one register. The catalog decides that, and this type writes the refusals.
type Access struct {
	caller auth.Caller
	layout *register.Layout
	// modules own the register and its event, and Owns says that the caller is of one of them.
	modules []string
	Owns    bool
	granted registry.Access
}

// AccessOf works out what a caller may read of a register.
func AccessOf(catalog *registry.Catalog, caller auth.Caller, layout *register.Layout) Access {
	member := func(module string) bool { return kernel.MemberOf(catalog, caller, module) }
	a := Access{caller: caller, layout: layout, granted: catalog.RegisterAccess(layout, member)}
	for _, ref := range []document.Ref{{Kind: document.KindRegister, Name: layout.Name}, {Kind: document.KindEvent, Name: layout.Event}} {
		if doc := catalog.Document(ref); doc != nil {
			a.modules = slices.Compact(append(a.modules, doc.Owner()))
		}
	}
	a.Owns = slices.ContainsFunc(a.modules, member)
	return a
}

// MayScan reports whether a register of the catalog is open to the caller.
func (s *Service) MayScan(catalog *registry.Catalog, caller auth.Caller, name string) bool {
	_, layout := catalog.Register(name)
	return layout != nil && AccessOf(catalog, caller, layout).CheckRows() == nil
}

// Owners names the modules of the register and its event, for a message.
func (a Access) Owners() string { return strings.Join(a.modules, " or ") }

// CheckRows refuses a caller to whom the register is not open.
func (a Access) CheckRows() error {
	if len(a.granted.Open) == 0 && a.layout.Name != register.Decisions {
		return refusal.New(refusal.Forbidden, "%s is open to %s and to the modules that subscribe to %s, and %s is of none. Propose a subscription to that event.",
			a.layout.Name, a.Owners(), a.layout.Event, a.caller.Name)
	}
	return kernel.RequireScope(a.caller, auth.ScopeRead)
}

// checkColumn refuses a column that is personal, or has a personal part, unless the caller may read that.
func (a Access) checkColumn(path register.Path) error {
	for _, column := range a.granted.Personal {
		if !column.Readable() && hasPart(path.Column(), column.ID) {
			return a.refuse(column)
		}
	}
	return nil
}

// hasPart reports whether a column has an ID, or contains one that has.
func hasPart(c *register.Column, id int) bool {
	return c.ID == id || slices.ContainsFunc(c.Fields, func(part *register.Column) bool { return hasPart(part, id) })
}

// checkFiles refuses a caller who may not read every column, since a file cannot be handed out in part.
func (a Access) checkFiles() error {
	if err := a.CheckRows(); err != nil {
		return err
	}
	for _, column := range a.granted.Personal {
		if !column.Readable() {
			return a.refuse(column)
		}
	}
	return nil
}

func (a Access) refuse(column registry.PersonalColumn) error {
	if column.Unreviewed {
		return refusal.New(refusal.Forbidden, "The column %s of %s was added on standing approval, and is withheld from other modules until it is reviewed. "+
			"Propose to take it off `unreviewed` in the event %s.", column.Name, a.layout.Name, a.layout.Event)
	}
	fix := "Propose to add it to the subscription's `fields`."
	if column.Removed {
		fix = "The event no longer has that field, so propose to add it to the subscription's `reader`, with a default."
	}
	return refusal.New(refusal.Forbidden, "The column %s of %s is personal, and no subscription of %s's module declares it. %s", column.Name, a.layout.Name, a.caller.Name, fix)
}
