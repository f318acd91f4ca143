package service

import (
	"context"
	"encoding/json"
	"strconv"

	"countersign/internal/auth"
	"countersign/internal/document"
)

// SchemaVersion is one step in the history of an event's schema.
type SchemaVersion struct {
	Version int `json:"version"`
	ID      int `json:"id"`
	// Schema has the types that it refers to written out.
	Schema  json.RawMessage `json:"schema"`
	Break   bool            `json:"break"`
	Deleted bool            `json:"deleted"`
}

// SchemaVersions lists the schemas that an event has had, oldest first.
func (s *Service) SchemaVersions(ctx context.Context, caller auth.Caller, event string, page Page) (list List[SchemaVersion], err error) {
	catalog, err := s.FreshCatalog(ctx, caller)
	if err != nil {
		return list, err
	}
	entry, err := findEntry(catalog, document.Ref{Kind: document.KindEvent, Name: event})
	if err != nil {
		return list, err
	}
	past, err := page.number()
	var items []SchemaVersion
	for _, v := range entry.Schemas {
		if int64(v.Version) > past && len(items) <= page.size() {
			schema, err := v.Parse()
			if err != nil {
				return list, err
			}
			items = append(items, SchemaVersion{Version: v.Version, ID: v.ID, Schema: json.RawMessage(schema.Inlined()), Break: v.Break, Deleted: v.Deleted})
		}
	}
	return listOf(page, items, func(v SchemaVersion) string { return strconv.Itoa(v.Version) }), err
}
