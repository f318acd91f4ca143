package landing

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"countersign/internal/landing/datafile"
	"countersign/internal/landing/metadata"
	"countersign/internal/ledger"
	"countersign/internal/store"
	"countersign/internal/warehouse"
)

// Table is a register's table as one commit left it.
type Table struct {
	Register store.Register
	state
	Files []*metadata.File

	// version is that of the layout in Metadata. It is 0 before the first commit.
	version int32
	storage warehouse.Storage
}

// state is what the database holds of a table, its files aside.
type state struct {
	Metadata     metadata.Table      `json:"metadata"`
	MetadataPath string              `json:"metadata_path"`
	ManifestList string              `json:"manifest_list"`
	Manifests    []metadata.Manifest `json:"manifests"`
	// ManifestFormat is the metadata.ManifestFormat that the manifests were written in.
	ManifestFormat int `json:"manifest_format"`
}

// Locate turns a stored path into a location.
func (t *Table) Locate(path string) string { return t.Metadata.Location + "/" + path }

// MetadataLocation is the file that an Iceberg reader starts from.
func (t *Table) MetadataLocation() string { return t.Locate(t.MetadataPath) }

// Misfiled lists the files that have yet to be rewritten in the approved partitioning and order, or in the present format.
func (t *Table) Misfiled() []*metadata.File {
	spec, order := t.Metadata.SpecID(t.Register.Layout), t.Metadata.SortOrderID(t.Register.Layout)
	outdated := outdatedFiles(t.Register.Layout)
	return slices.DeleteFunc(slices.Clone(t.Files), func(f *metadata.File) bool { return f.Spec == spec && f.SortOrder == order && !outdated(f) })
}

// Table returns a register's table, with the approved layout: if the table does not
// exist or is behind, that is mended first. A dropped register is store.ErrNotFound.
func (l *Landing) Table(ctx context.Context, id int32) (t *Table, err error) {
	err = l.Store.View(ctx, func(q store.Queries) error {
		t, err = l.Peek(ctx, q, id)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case t.Register.Dropped:
		return nil, store.ErrNotFound
	case t.version == t.Register.Version:
		return t, nil
	}
	err = l.edit(ctx, id, true, func(e *edit) error {
		t = e.Table
		return nil
	})
	return t, err
}

// Peek reads a register's table as it is, which may be behind its layout or not exist yet.
func (l *Landing) Peek(ctx context.Context, q store.Queries, id int32) (*Table, error) {
	r, err := q.RegisterByID(ctx, id)
	if err != nil {
		return nil, err
	}
	t := &Table{Register: r}
	if t.version, err = q.ReadTable(ctx, id, &t.state); errors.Is(err, store.ErrNotFound) {
		t.Metadata = metadata.New(r.UUID, l.home(r))
	} else if err != nil {
		return nil, err
	}
	if t.Files, err = store.ReadFiles[*metadata.File](ctx, q, id); err != nil {
		return nil, err
	}
	t.storage, err = l.Warehouse.At(t.Metadata.Location)
	return t, err
}

// home is where this instance would put a table. The UUID keeps it apart from any
// earlier register of its name, and from those of another database.
func (l *Landing) home(r store.Register) string {
	return l.Warehouse.Root + "/" + r.Layout.Name + "-" + r.UUID
}

// follow finds a table whose folder has been copied or moved into this instance's
// warehouse, and refuses to go on if this instance cannot see the table at all.
func (e *edit) follow(ctx context.Context) error {
	candidates := slices.Compact([]string{e.l.home(e.Register), e.Metadata.Location})
	for _, location := range candidates {
		storage, err := e.l.Warehouse.At(location)
		if err != nil {
			return err
		}
		if _, err = fetch(ctx, storage, location+"/"+e.MetadataPath, 1); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && location != e.Metadata.Location {
			e.Metadata.Location, e.storage = location, storage
			e.relist, e.forget = true, true
			// A pinned snapshot's manifests name the old place.
			return e.release(ctx, nil, ledger.LostToMove)
		}
		return err
	}
	return fmt.Errorf("%w lacks %s; every instance needs the same --register-warehouse, on shared storage", warehouse.ErrStorage, e.MetadataLocation())
}

func fetch(ctx context.Context, storage warehouse.Storage, location string, size int64) ([]byte, error) {
	source, err := storage.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	_, err = source.ReadAt(data, 0)
	return data, errors.Join(err, source.Close())
}

// Open gives access to the bytes of a data file.
func (t *Table) Open(ctx context.Context, f *metadata.File) (warehouse.Reader, error) {
	return t.storage.Open(ctx, t.Locate(f.Path))
}

// inspect opens a data file for the length of a call.
func (t *Table) inspect(ctx context.Context, f *metadata.File, look func(*datafile.File) error) error {
	source, err := t.Open(ctx, f)
	if err != nil {
		return err
	}
	file, err := datafile.Open(source, f.Bytes)
	if err == nil {
		err = look(file)
	}
	return errors.Join(err, source.Close())
}
