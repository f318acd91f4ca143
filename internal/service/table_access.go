package service

import (
	"cmp"
	"slices"

	"countersign/internal/auth"
	"countersign/internal/document"
	"countersign/registry"
	"countersign/statetables"
)

// tableAccess is what one reader may see of one object's state table.
type tableAccess struct {
	catalog *registry.Catalog
	object  *document.Object
	reader  string
	// member reports whether the reader is of a module.
	member func(module string) bool
}

// accessToTable also takes a deleted object, whose last table stays open to the same modules.
func accessToTable(catalog *registry.Catalog, caller auth.Caller, name string) tableAccess {
	object, _ := catalog.Entry(objectRef(name)).Document.(*document.Object)
	return tableAccess{catalog: catalog, object: object, reader: caller.Name, member: func(module string) bool { return memberOf(catalog, caller, module) }}
}

func objectRef(name string) document.Ref { return document.Ref{Kind: document.KindObject, Name: name} }

func (a tableAccess) subscriptions() (own []*document.Subscription) {
	for _, dependent := range a.catalog.Dependents(a.object.Ref()) {
		if subscription, ok := dependent.(*document.Subscription); ok && a.member(subscription.Module) {
			own = append(own, subscription)
		}
	}
	return own
}

func (a tableAccess) sends(name string) bool {
	event, _ := a.catalog.Event(name)
	return event != nil && a.member(event.Module)
}

func (a tableAccess) ownsField(field document.Field) bool { return a.member(a.object.OwnerOf(&field)) }

// rows refuses a reader to whom the table is not open.
func (a tableAccess) rows() error {
	feeds := func(feed document.Feed) bool { return a.sends(feed.Event) }
	if a.member(a.object.Module) || slices.ContainsFunc(a.object.Fields, a.ownsField) || slices.ContainsFunc(a.object.Feeds, feeds) || len(a.subscriptions()) > 0 {
		return nil
	}
	return Refuse(Forbidden, "The table %s is open to %s and to the modules that feed it or subscribe to it, and %s is of none. Propose a subscription to that object.",
		a.object.Name, a.object.Module, a.reader)
}

// mayReadPersonal admits the owners of the object and of the field, whoever has declared it, and whoever sends all that feeds it.
func (a tableAccess) mayReadPersonal(layout *statetables.Layout, c statetables.Column) bool {
	name := cmp.Or(c.Of, c.Name)
	declares := func(subscription *document.Subscription) bool {
		return slices.Contains(a.catalog.Reads(subscription), name)
	}
	field := a.object.Field(name)
	return a.member(a.object.Module) || field != nil && (a.ownsField(*field) || slices.ContainsFunc(a.subscriptions(), declares)) ||
		!c.Leftover && a.sendsAll(layout, name)
}

// sendsAll goes by the table's own layout: the object may have other feeds by now, or none.
func (a tableAccess) sendsAll(layout *statetables.Layout, field string) (fed bool) {
	for _, in := range layout.Inputs {
		if slices.ContainsFunc(in.Feeds, func(feed statetables.Feed) bool { return feed.Set[field] != "" }) {
			if fed = true; !a.sends(in.Event) {
				return false
			}
		}
	}
	return fed
}

// personal also asks the approved layout, since a field may have become personal while a migration waits.
func (a tableAccess) personal(c statetables.Column) bool {
	approved := a.catalog.Table(a.object.Name)
	return c.Personal || approved != nil && slices.ContainsFunc(approved.Columns, func(now statetables.Column) bool { return now.Name == c.Name && now.Personal })
}

// wholeFiles refuses a reader who may not read every column, since a file cannot be handed out in part.
func (a tableAccess) wholeFiles(table liveTable) error {
	if err := a.rows(); err != nil {
		return err
	}
	for _, c := range table.Columns {
		if a.personal(c) && !a.mayReadPersonal(table.layout, c) {
			return Refuse(Forbidden, "The column %s of %s is personal, and no subscription of %s's module declares it. Propose to add %s to a subscription's `fields`.",
				c.Name, a.object.Name, a.reader, cmp.Or(c.Of, c.Name))
		}
	}
	return nil
}

// hears reports whether the reader's module owns a signal or subscribes to it.
func (a tableAccess) hears(signal string) bool {
	return a.member(a.object.Module) || slices.ContainsFunc(a.subscriptions(), func(s *document.Subscription) bool { return s.Signal == signal })
}
