-- +goose Up

-- Which approved layout each state table has in fact. A dropped table has no row.
CREATE TABLE active_layouts (
    name         text PRIMARY KEY,
    revision     bigint NOT NULL REFERENCES revisions,
    -- Empty if the layout became active when it was approved.
    activated_by text NOT NULL,
    activated_at timestamptz NOT NULL
);
