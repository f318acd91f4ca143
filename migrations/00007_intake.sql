-- +goose Up

-- One row for each shape of scan, reader and day. It holds column IDs, and never a value that was searched for.
CREATE TABLE register_usage (
    register  integer   NOT NULL REFERENCES registers ON DELETE CASCADE,
    day       date      NOT NULL,
    principal text      NOT NULL,
    shape     uuid      NOT NULL,
    reads     integer[] NOT NULL,
    filters   integer[] NOT NULL,
    scans     bigint    NOT NULL,
    bytes     bigint    NOT NULL,
    PRIMARY KEY (register, day, principal, shape)
);

-- Which consumer reads a register's topic. A commit of offsets checks the holder, so one that lost the lease can write nothing.
CREATE TABLE kafka_leases (
    register integer     PRIMARY KEY REFERENCES registers ON DELETE CASCADE,
    holder   text        NOT NULL,
    until    timestamptz NOT NULL,
    trouble  text        NOT NULL DEFAULT ''
);

-- A topic that is deleted and made again has another ID, and starts from its beginning.
CREATE TABLE kafka_offsets (
    register    integer NOT NULL REFERENCES registers ON DELETE CASCADE,
    topic       text    NOT NULL,
    topic_id    text    NOT NULL,
    partition   integer NOT NULL,
    next_offset bigint  NOT NULL,
    end_offset  bigint  NOT NULL,
    taken       bigint  NOT NULL,
    skipped     bigint  NOT NULL,
    missed      bigint  NOT NULL,
    PRIMARY KEY (register, topic, topic_id, partition)
);

-- Where a bad record is, and nothing of what it says: it may not decode, so an erasure could not tell whose it is.
CREATE TABLE kafka_set_aside (
    register      integer     NOT NULL REFERENCES registers ON DELETE CASCADE,
    id            bigint      GENERATED ALWAYS AS IDENTITY,
    topic         text        NOT NULL,
    topic_id      text        NOT NULL,
    partition     integer     NOT NULL,
    record_offset bigint      NOT NULL,
    reason        text        NOT NULL,
    schema_id     integer     NOT NULL,
    field         text        NOT NULL,
    set_aside_at  timestamptz NOT NULL,
    PRIMARY KEY (register, id)
);

-- How much of the ledger the register of decisions has taken.
CREATE TABLE decisions_cursor (
    single   boolean PRIMARY KEY DEFAULT true CHECK (single),
    last_seq bigint  NOT NULL
);
INSERT INTO decisions_cursor (last_seq) VALUES (0);
