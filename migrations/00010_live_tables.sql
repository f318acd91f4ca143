-- +goose Up

-- The last look at each state table's metadata.
CREATE TABLE table_health (
    name       text PRIMARY KEY REFERENCES active_layouts ON DELETE CASCADE,
    report     json NOT NULL,
    checked_at timestamptz NOT NULL
);

-- What a draft pinned, as its ledger entry has it.
ALTER TABLE drafts ADD pins json;

-- A pinned snapshot, and what has become of it.
CREATE TABLE pins (
    proposal bigint  NOT NULL,
    draft    integer NOT NULL,
    source   text    NOT NULL, -- table/NAME or register/NAME
    -- Of a register: Iceberg's snapshot, the files that it needs, and its oldest row.
    register integer,
    snapshot json,
    paths    text[] NOT NULL,
    earliest timestamptz,
    lost     text   NOT NULL DEFAULT '',
    lost_at  timestamptz,
    -- False until the warehouse has the tag or, once it is lost, no longer has it and the ledger says so.
    settled  boolean NOT NULL,
    PRIMARY KEY (proposal, draft, source),
    FOREIGN KEY (proposal, draft) REFERENCES drafts
);
CREATE INDEX ON pins (source) WHERE lost = '';
CREATE INDEX ON pins (register) WHERE lost = '';
CREATE INDEX ON pins (proposal) WHERE NOT settled;

CREATE TABLE signals (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    object     text   NOT NULL,
    name       text   NOT NULL,
    occurrence bytea  NOT NULL UNIQUE, -- a hash that a repeat shares
    key        text[] NOT NULL,        -- for an erasure to look in
    fields     text   NOT NULL,
    at         timestamptz NOT NULL
);
CREATE INDEX ON signals (object, name, id);
CREATE INDEX ON signals (at);

CREATE TABLE signal_offsets (
    topic_id    text    NOT NULL,
    partition   integer NOT NULL,
    next_offset bigint  NOT NULL,
    PRIMARY KEY (topic_id, partition)
);
