-- +goose Up

-- The one row that every write to the catalog, the proposals or the principals locks.
CREATE TABLE head (
    only_row    boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    serial      bigint NOT NULL DEFAULT 0, -- rises with every write
    revision    bigint NOT NULL DEFAULT 0, -- of the catalog
    ledger_size bigint NOT NULL DEFAULT 0,
    identity    bigint NOT NULL DEFAULT 0, -- rises when a principal or a credential changes
    demo        boolean NOT NULL DEFAULT false
);
INSERT INTO head DEFAULT VALUES;
