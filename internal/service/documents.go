package service

import (
	"context"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"countersign/internal/auth"
	"countersign/internal/document"
	"countersign/internal/store"
	"countersign/registry"
)

// Document is one version of a document.
type Document struct {
	document.Ref
	Module  string `json:"module"`
	Version int    `json:"version"`
	// Revision is that of the catalog in which this version came.
	Revision int64           `json:"revision"`
	Document json.RawMessage `json:"document"`
	// SchemaID and SchemaVersion are of an event's present schema. They are left out of past versions.
	SchemaID      int `json:"schema_id,omitempty"`
	SchemaVersion int `json:"schema_version,omitempty"`
}

// DocumentVersion is a version, and who approved it. That of a deletion repeats the document before it.
type DocumentVersion struct {
	Document
	Deleted bool      `json:"deleted"`
	At      time.Time `json:"at"`
	// Proposal is left out for a recovery, and ApprovedBy is empty for that and for a routine change.
	Proposal   int64    `json:"proposal,omitempty"`
	ApprovedBy []string `json:"approved_by"`
}

// Catalog returns the catalog as this instance has it, without asking the database.
func (s *Service) Catalog(caller auth.Caller) (*registry.Catalog, error) {
	if err := need(caller, auth.ScopeRead); err != nil {
		return nil, err
	}
	return s.current.Load().catalog, nil
}

// FreshCatalog returns a catalog that has all that any instance has applied.
func (s *Service) FreshCatalog(ctx context.Context, caller auth.Caller) (*registry.Catalog, error) {
	if err := need(caller, auth.ScopeRead); err != nil {
		return nil, err
	}
	at, err := s.fresh(ctx)
	if err != nil {
		return nil, err
	}
	return at.catalog, nil
}

// findEntry returns a document that exists.
func findEntry(catalog *registry.Catalog, ref document.Ref) (*registry.Entry, error) {
	entry := catalog.Entry(ref)
	switch {
	case entry != nil && entry.Deleted:
		return nil, Refuse(NotFound, "The %s %s was deleted in revision %d. Its versions can still be read.", ref.Kind, ref.Name, entry.Revision)
	case entry != nil:
		return entry, nil
	}
	if nearest := catalog.Suggest(ref); nearest != "" {
		return nil, Refuse(NotFound, "There is no %s %q. Did you mean %s?", ref.Kind, ref.Name, nearest)
	}
	return nil, Refuse(NotFound, "There is no %s %q. /api/v1/documents lists what there is.", ref.Kind, ref.Name)
}

// Document reads the present version of a document.
func (s *Service) Document(_ context.Context, caller auth.Caller, ref document.Ref) (Document, error) {
	catalog, err := s.Catalog(caller)
	if err != nil {
		return Document{}, err
	}
	entry, err := findEntry(catalog, ref)
	if err != nil {
		return Document{}, err
	}
	return documentOf(entry)
}

func documentOf(entry *registry.Entry) (view Document, err error) {
	view = Document{Ref: entry.Document.Ref(), Module: entry.Document.Owner(), Version: entry.Version, Revision: entry.Revision}
	if current := entry.Current(); current != nil {
		view.SchemaID, view.SchemaVersion = current.ID, current.Version
	}
	view.Document, err = json.Marshal(entry.Document)
	return view, err
}

// DocumentAt reads a document as it was at a revision of the catalog.
func (s *Service) DocumentAt(ctx context.Context, caller auth.Caller, ref document.Ref, revision int64) (Document, error) {
	catalog, err := s.FreshCatalog(ctx, caller)
	if err != nil {
		return Document{}, err
	}
	if revision > catalog.Revision() {
		return Document{}, Refuse(NotFound, "There is no revision %d yet. The catalog is at %d.", revision, catalog.Revision())
	}
	rows, err := s.store.DocumentVersions(ctx, ref, math.MaxInt32, revision, 1)
	if err != nil {
		return Document{}, err
	}
	if len(rows) == 0 || rows[0].Deleted {
		return Document{}, Refuse(NotFound, "Revision %d of the catalog has no %s %q. Its versions say when it existed.", revision, ref.Kind, ref.Name)
	}
	return versionView(rows[0]).Document, nil
}

// DocumentVersion reads one version of a document.
func (s *Service) DocumentVersion(ctx context.Context, caller auth.Caller, ref document.Ref, version int64) (DocumentVersion, error) {
	if err := need(caller, auth.ScopeRead); err != nil {
		return DocumentVersion{}, err
	}
	rows, err := s.store.DocumentVersions(ctx, ref, version, math.MaxInt64, 1)
	if err != nil {
		return DocumentVersion{}, err
	}
	if len(rows) == 0 || int64(rows[0].Version) != version {
		return DocumentVersion{}, Refuse(NotFound, "There is no version %d of the %s %q. List its versions.", version, ref.Kind, ref.Name)
	}
	return versionView(rows[0]), nil
}

// DocumentVersions lists the versions of a document, deleted or not, newest first.
func (s *Service) DocumentVersions(ctx context.Context, caller auth.Caller, ref document.Ref, page Page) (list List[DocumentVersion], err error) {
	catalog, err := s.FreshCatalog(ctx, caller)
	if err != nil {
		return list, err
	}
	entry := catalog.Entry(ref)
	if entry == nil {
		_, err = findEntry(catalog, ref)
		return list, err
	}
	newest := int64(entry.Version)
	if past, err := page.number(); err != nil {
		return list, err
	} else if past > 0 {
		newest = past - 1
	}
	rows, err := s.store.DocumentVersions(ctx, ref, newest, math.MaxInt64, page.size()+1)
	versions := make([]DocumentVersion, len(rows))
	for i, row := range rows {
		versions[i] = versionView(row)
	}
	return listOf(page, versions, func(v DocumentVersion) string { return strconv.Itoa(v.Version) }), err
}

func versionView(row store.DocumentVersion) DocumentVersion {
	header, _ := document.Identify([]byte(row.JSON))
	return DocumentVersion{
		Document: Document{Ref: header.Ref(), Module: header.Owner(), Version: row.Version, Revision: row.Revision, Document: json.RawMessage(row.JSON)},
		Deleted:  row.Deleted, At: row.At.UTC(), Proposal: row.Proposal, ApprovedBy: row.Signers,
	}
}

// DocumentFilter selects documents. A zero field selects all.
type DocumentFilter struct {
	Kind   document.Kind
	Module string
}

// DocumentList is a part of the catalog. Parts with the same Revision belong together.
type DocumentList struct {
	List[Document]
	Revision int64 `json:"revision"`
}

// Documents lists the present documents, by kind and then by name.
func (s *Service) Documents(_ context.Context, caller auth.Caller, filter DocumentFilter, page Page) (DocumentList, error) {
	catalog, err := s.Catalog(caller)
	if err != nil {
		return DocumentList{}, err
	}
	pastKind, pastName, _ := strings.Cut(page.Cursor, "/")
	var items []Document
	for _, kind := range document.Kinds {
		if pastKind != "" && pastKind != string(kind) {
			continue
		}
		for entry := range catalog.Entries(kind, pastName) {
			if len(items) > page.size() || filter.Kind != "" && filter.Kind != kind {
				break
			}
			if filter.Module == "" || filter.Module == entry.Document.Owner() {
				view, err := documentOf(entry)
				if err != nil {
					return DocumentList{}, err
				}
				items = append(items, view)
			}
		}
		pastKind, pastName = "", ""
	}
	if pastKind != "" {
		return DocumentList{}, Refuse(Malformed, "The cursor %q is not one of this list. Pass the `next` of the page before.", page.Cursor)
	}
	return DocumentList{listOf(page, items, func(d Document) string { return d.String() }), catalog.Revision()}, nil
}
