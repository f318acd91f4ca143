package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"countersign/internal/document"
	"countersign/internal/notify"
	"countersign/internal/store"
	"countersign/registry"
)

// SignalFired is the one type of notification that is not in the ledger, which could not forget a row.
const SignalFired = "signal.fired"

func isSignalType(name string) bool { return name == SignalFired || name == "signal" }

// webhookAccess lets a webhook see what its modules may. One that names none sees no personal key.
func webhookAccess(catalog *registry.Catalog, webhook store.Webhook, object *document.Object) tableAccess {
	return tableAccess{catalog: catalog, object: object, member: func(module string) bool { return slices.Contains(webhook.Modules, module) }}
}

// webhookHears asks that a webhook name the type, since a signal carries a row, and may fire far more often than people act.
func webhookHears(catalog *registry.Catalog, webhook store.Webhook, object *document.Object, signal string) bool {
	return slices.ContainsFunc(webhook.Types, isSignalType) && (len(webhook.Modules) == 0 || webhookAccess(catalog, webhook, object).hears(signal))
}

func (s *Service) sendSignal(ctx context.Context, catalog *registry.Catalog, webhook store.Webhook, id int64) error {
	stored, err := s.store.Signal(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return errOutOfDate
	} else if err != nil {
		return err
	}
	object := catalog.Object(stored.Object)
	if catalog.Table(stored.Object) == nil || !webhookHears(catalog, webhook, object, stored.Name) {
		return errOutOfDate
	}
	tables, err := liveTables(ctx, s.store.Queries, stored.Object)
	if len(tables) == 0 {
		return cmp.Or(err, errOutOfDate)
	}
	signal := webhookAccess(catalog, webhook, object).signalFilter(tables[0].layout).view(stored)
	return s.post(ctx, webhook, notify.Notification{Type: SignalFired, Timestamp: signal.At, Data: notify.Data{
		Seq: signal.ID, Actor: serverName, Summary: notify.Line(signal.summary()), URL: s.objectURL(object.Name),
		Modules: []string{object.Module}, Documents: []string{object.Ref().String()}, Signal: signal,
	}})
}
