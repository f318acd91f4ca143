-- +goose Up

-- The database's half of its claim to each warehouse. The other half is a file in the warehouse.
CREATE TABLE warehouse_claims (
    name  text PRIMARY KEY,
    claim json NOT NULL
);

-- Data files that a table refers to and that cannot be read.
CREATE TABLE register_faults (
    register integer     NOT NULL REFERENCES registers ON DELETE CASCADE,
    path     text        NOT NULL,
    kind     text        NOT NULL,
    found_at timestamptz NOT NULL,
    -- The erasures that could not search the file, and must do so if it can be read again.
    erasures bigint[]    NOT NULL DEFAULT '{}',
    given_up boolean     NOT NULL DEFAULT false,
    PRIMARY KEY (register, path)
);

ALTER TABLE erasure_tasks
    -- The task has searched the staged rows and every file that could be read.
    ADD searched boolean NOT NULL DEFAULT false,
    -- Nothing is left of the task but files that cannot be read.
    ADD waiting  boolean NOT NULL DEFAULT false;

-- A replaced metadata file may go before it is due, once the table has reached this sequence number.
ALTER TABLE register_garbage ADD until_sequence bigint;

CREATE INDEX register_files_manifest ON register_files (register, (detail ->> 'manifest'));
