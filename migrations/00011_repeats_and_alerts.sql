-- +goose Up

-- What a person should look at in a register. Landing never takes the ledger's lock, so an alert is
-- stored here first, with the work that found it, and is announced in the ledger shortly after.
CREATE TABLE register_alerts (
    register  integer     NOT NULL REFERENCES registers ON DELETE CASCADE,
    type      text        NOT NULL,
    detail    text        NOT NULL,
    since     timestamptz NOT NULL,
    last_at   timestamptz NOT NULL,
    announced boolean     NOT NULL DEFAULT false,
    PRIMARY KEY (register, type)
);
