-- +goose Up

-- A GUID is stored, and not computed again, since an imported one was made by another registry.
ALTER TABLE schemas ADD COLUMN guid text NOT NULL DEFAULT '';

ALTER TABLE schema_versions ADD COLUMN purged boolean NOT NULL DEFAULT false;
