-- +goose Up

-- The ledger is the outbox. A channel, which is a webhook or e-mail, follows it with a cursor.
CREATE TABLE channels (
    name         text PRIMARY KEY,
    cursor       bigint NOT NULL, -- the entries up to here have their deliveries
    holder       text NOT NULL DEFAULT '', -- only the holder of the lease sends
    leased_until timestamptz NOT NULL DEFAULT '-infinity'
);

CREATE TABLE webhooks (
    name          text PRIMARY KEY REFERENCES channels ON DELETE CASCADE,
    url           text NOT NULL,
    format        text NOT NULL,
    types         text[] NOT NULL,
    modules       text[] NOT NULL,
    key           bytea NOT NULL,
    old_key       bytea,
    old_key_until timestamptz,
    created_by    text NOT NULL,
    created_at    timestamptz NOT NULL
);

-- A delivery holds no text. Its message is made from the ledger when it is sent.
CREATE TABLE deliveries (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    channel         text NOT NULL REFERENCES channels ON DELETE CASCADE,
    seq             bigint NOT NULL,
    type            text NOT NULL,
    recipient       text NOT NULL, -- a principal, for e-mail
    proposal        bigint NOT NULL, -- 0 if none
    occasion        text NOT NULL, -- a recipient hears of each once
    state           text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'delivered', 'failed', 'dropped')),
    attempts        integer NOT NULL DEFAULT 0,
    error           text NOT NULL DEFAULT '',
    created_at      timestamptz NOT NULL DEFAULT now(),
    due_at          timestamptz NOT NULL,
    last_attempt_at timestamptz,
    UNIQUE (channel, recipient, occasion)
);
CREATE INDEX ON deliveries (channel, due_at, id) WHERE state = 'pending';
CREATE INDEX ON deliveries (channel, state, id);
CREATE INDEX ON deliveries (recipient, proposal, created_at) WHERE recipient <> '';
