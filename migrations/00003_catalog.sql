-- +goose Up

-- JSON is kept as text throughout: jsonb would reorder a schema's keys and refuse \u0000.

CREATE TABLE proposals (
    id          bigint PRIMARY KEY,
    author      text NOT NULL,
    sponsor     text NOT NULL,
    created_at  timestamptz NOT NULL,
    updated_at  timestamptz NOT NULL,
    draft       integer NOT NULL,
    documents   text[] NOT NULL,
    modules     text[] NOT NULL,
    -- Null until the proposal closes. The states before that follow from the catalog, and are not stored.
    outcome     text CHECK (outcome IN ('applied', 'rejected', 'withdrawn')),
    closed_by   bigint REFERENCES ledger,
    revision    bigint,
    plan        text,
    signatures  text
);
CREATE INDEX ON proposals (id) WHERE outcome IS NULL;
CREATE INDEX ON proposals (author, id);
CREATE INDEX ON proposals USING gin (documents);

-- The title, the reasoning, the evidence and an action's details are in ledger_texts, under entry.
CREATE TABLE drafts (
    proposal    bigint NOT NULL REFERENCES proposals,
    draft       integer NOT NULL,
    entry       bigint NOT NULL REFERENCES ledger,
    digest      text NOT NULL,
    request     text NOT NULL, -- the digest of what was sent, before its bases were pinned
    changes     text NOT NULL,
    addressee   text NOT NULL, -- of an action
    action      text NOT NULL,
    PRIMARY KEY (proposal, draft)
);
CREATE INDEX ON drafts (digest);
CREATE INDEX ON drafts (request);

CREATE TABLE decisions (
    entry        bigint PRIMARY KEY REFERENCES ledger,
    proposal     bigint NOT NULL REFERENCES proposals,
    draft        integer NOT NULL,
    digest       text NOT NULL,
    principal    text NOT NULL,
    verdict      text NOT NULL CHECK (verdict IN ('approve', 'reject', 'request_changes')),
    modules      text[] NOT NULL,
    acknowledged text[] NOT NULL,
    at           timestamptz NOT NULL
);
CREATE INDEX ON decisions (proposal, entry);

CREATE TABLE comments (
    entry    bigint PRIMARY KEY REFERENCES ledger,
    proposal bigint NOT NULL REFERENCES proposals,
    draft    integer NOT NULL,
    author   text NOT NULL,
    document text NOT NULL,
    path     text NOT NULL,
    at       timestamptz NOT NULL
);
CREATE INDEX ON comments (proposal, entry);

-- The catalog. Rows are only ever added, each under the revision that brought it.

CREATE TABLE revisions (
    revision bigint PRIMARY KEY,
    entry    bigint NOT NULL REFERENCES ledger,
    proposal bigint REFERENCES proposals,
    at       timestamptz NOT NULL,
    signers  text[] NOT NULL
);

CREATE TABLE document_versions (
    kind     text NOT NULL,
    name     text NOT NULL,
    version  integer NOT NULL,
    revision bigint NOT NULL REFERENCES revisions,
    deleted  boolean NOT NULL,
    document text NOT NULL,
    PRIMARY KEY (kind, name, version)
);
CREATE INDEX ON document_versions (revision);

CREATE TABLE schemas (
    id       integer PRIMARY KEY,
    revision bigint NOT NULL REFERENCES revisions,
    text     text NOT NULL,
    refs     json,
    identity bytea NOT NULL
);
CREATE INDEX ON schemas (revision);

CREATE TABLE schema_versions (
    event     text NOT NULL,
    version   integer NOT NULL,
    revision  bigint NOT NULL REFERENCES revisions,
    schema_id integer NOT NULL REFERENCES schemas,
    break     boolean NOT NULL,
    deleted   boolean NOT NULL,
    PRIMARY KEY (event, version, revision)
);
CREATE INDEX ON schema_versions (revision);

CREATE TABLE layouts (
    kind     text NOT NULL,
    name     text NOT NULL,
    revision bigint NOT NULL REFERENCES revisions,
    layout   text NOT NULL,
    PRIMARY KEY (kind, name, revision)
);
CREATE INDEX ON layouts (revision);

CREATE TABLE claims (
    space    text NOT NULL,
    name     text NOT NULL,
    revision bigint NOT NULL REFERENCES revisions,
    holder   text NOT NULL,
    PRIMARY KEY (space, name, revision)
);
CREATE INDEX ON claims (revision);
