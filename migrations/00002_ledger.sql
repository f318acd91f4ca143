-- +goose Up

CREATE TABLE ledger (
    seq       bigint PRIMARY KEY,
    at        timestamptz NOT NULL,
    type      text NOT NULL,
    actor     text NOT NULL,
    proposal  bigint,
    modules   text[] NOT NULL,
    documents text[] NOT NULL,
    data      text NOT NULL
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
    PRIMARY KEY (seq, field)
);
