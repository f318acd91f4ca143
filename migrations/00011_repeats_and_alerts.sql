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

-- A keyed hash of the first record's values, to tell a repeat from another event with the same id. It is null
-- where the id covers the content, and for the events that were taken before this column was there.
ALTER TABLE register_seen ADD content bigint;

-- The sums of a register's rows here count the good records that it did not keep. They are spread over shards as its backlog is.
CREATE TABLE register_dropped (
    register   integer NOT NULL REFERENCES registers ON DELETE CASCADE,
    shard      integer NOT NULL,
    duplicates bigint  NOT NULL,
    differing  bigint  NOT NULL,
    expired    bigint  NOT NULL,
    PRIMARY KEY (register, shard)
);

-- Where a database's log stood when Debezium last read one of its tables whole. The source is a hash of the table's name.
CREATE TABLE register_source_snapshots (
    register integer NOT NULL REFERENCES registers ON DELETE CASCADE,
    source   bytea   NOT NULL,
    position text    NOT NULL,
    PRIMARY KEY (register, source)
);

-- A partition's life lasts while its offsets name the same records: through a copy to another cluster, but not through
-- a loss of records. The last record that had a value is described, by a keyed hash, to tell whether the life goes on.
-- An empty life is the topic_id, and the topic_id of a record that is set aside is the life in which it was read.
ALTER TABLE kafka_offsets
    ADD life         text   NOT NULL DEFAULT '',
    ADD last_offset  bigint NOT NULL DEFAULT 0,
    ADD last_millis  bigint NOT NULL DEFAULT 0,
    ADD last_content bigint NOT NULL DEFAULT 0;
