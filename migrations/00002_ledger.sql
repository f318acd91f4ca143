-- +goose Up

CREATE TABLE ledger (
    seq       bigint PRIMARY KEY,
    at        timestamptz NOT NULL,
    type      text NOT NULL,
    actor     text NOT NULL,
    proposal  bigint,
    modules   text[] NOT NULL,
    documents text[] NOT NULL,
    data      text NOT NULL,
    seals     jsonb NOT NULL, -- the salted hash of each text, by field
    signature bytea NOT NULL
);
CREATE INDEX ON ledger (at);
CREATE INDEX ON ledger (type, seq);
CREATE INDEX ON ledger (split_part(type, '.', 1), seq);
CREATE INDEX ON ledger (actor, seq);
CREATE INDEX ON ledger (proposal, seq) WHERE proposal IS NOT NULL;
CREATE INDEX ON ledger USING gin (modules);
CREATE INDEX ON ledger USING gin (documents);

-- The only copy of each free text, so that redacting it here removes it everywhere.
CREATE TABLE ledger_texts (
    seq   bigint NOT NULL REFERENCES ledger,
    field text NOT NULL,
    text  text NOT NULL,
    salt  bytea, -- null once the text is redacted
    PRIMARY KEY (seq, field)
);

-- The nodes of the Merkle tree, numbered as golang.org/x/mod/sumdb/tlog does.
CREATE TABLE ledger_hashes (
    position bigint PRIMARY KEY,
    hash     bytea NOT NULL
);

-- Only the newest signed head is kept: an older one would help to cut the ledger back to it.
CREATE TABLE ledger_head (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    origin   text NOT NULL,
    size     bigint NOT NULL,
    root     text NOT NULL,
    key      text NOT NULL, -- the public key, only so that a server with another can say so
    note     text NOT NULL
);
