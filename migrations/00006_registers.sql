-- +goose Up

-- A register that is deleted and made again is another row, with other files.
CREATE TABLE registers (
    id             integer  GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid           uuid     NOT NULL DEFAULT gen_random_uuid(),
    name           text     NOT NULL,
    event          text     NOT NULL,
    layout         json     NOT NULL,
    batch_interval interval NOT NULL,
    version        integer  NOT NULL DEFAULT 1,
    dropped        boolean  NOT NULL DEFAULT false
);
CREATE UNIQUE INDEX registers_name ON registers (name) WHERE NOT dropped;
CREATE INDEX registers_event ON registers (event);

-- The commit point of an Iceberg table. It is apart from registers so that applying a proposal never waits for landing.
CREATE TABLE register_tables (
    register integer     PRIMARY KEY REFERENCES registers ON DELETE CASCADE,
    version  integer     NOT NULL,
    state    json        NOT NULL,
    tend_at  timestamptz NOT NULL
);

CREATE TABLE register_files (
    register integer NOT NULL REFERENCES registers ON DELETE CASCADE,
    path     text    NOT NULL,
    detail   json    NOT NULL,
    PRIMARY KEY (register, path)
);

-- Files that were replaced, and stay a while for the queries that are reading them.
CREATE TABLE register_garbage (
    register integer     NOT NULL REFERENCES registers ON DELETE CASCADE,
    path     text        NOT NULL,
    due      timestamptz NOT NULL,
    PRIMARY KEY (register, path)
);

CREATE TABLE register_staged (
    register  integer     NOT NULL REFERENCES registers ON DELETE CASCADE,
    seq       bigint      GENERATED ALWAYS AS IDENTITY,
    staged_at timestamptz NOT NULL,
    row_count integer     NOT NULL,
    block     bytea       NOT NULL,
    PRIMARY KEY (register, seq)
) WITH (autovacuum_vacuum_scale_factor = 0, toast.autovacuum_vacuum_scale_factor = 0);
ALTER TABLE register_staged ALTER block SET STORAGE EXTERNAL;

-- The sums of a register's rows here are what it has staged. They are spread over shards so that senders do not queue.
CREATE TABLE register_backlog (
    register  integer NOT NULL REFERENCES registers ON DELETE CASCADE,
    shard     integer NOT NULL,
    row_count bigint  NOT NULL,
    bytes     bigint  NOT NULL,
    PRIMARY KEY (register, shard)
);

-- One row for each event in the deduplication window: a hash of the register and the event's id.
CREATE TABLE register_seen (
    hash    uuid        PRIMARY KEY,
    seen_at timestamptz NOT NULL
);
CREATE INDEX register_seen_age ON register_seen (seen_at);

CREATE TABLE erasure_key (
    single boolean PRIMARY KEY DEFAULT true CHECK (single),
    key    bytea   NOT NULL
);

CREATE TABLE erasures (
    id           bigint      GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind         text        NOT NULL,
    hash         bytea       NOT NULL,
    requested_by text        NOT NULL,
    requested_at timestamptz NOT NULL
);
CREATE INDEX erasures_hash ON erasures (hash);
CREATE INDEX erasures_kind ON erasures (kind);

-- A task outlives its register, as the record of what was done.
CREATE TABLE erasure_tasks (
    erasure   bigint  NOT NULL REFERENCES erasures,
    register  integer NOT NULL,
    name      text    NOT NULL,
    row_count bigint  NOT NULL DEFAULT 0,
    done      boolean NOT NULL DEFAULT false,
    PRIMARY KEY (erasure, register)
);
CREATE INDEX erasure_tasks_open ON erasure_tasks (register) WHERE NOT done;
