-- +goose Up

-- A row is never deleted, and its name, kind and sponsor never change: the ledger refers to them.
CREATE TABLE principals (
    name          text PRIMARY KEY,
    kind          text NOT NULL CHECK (kind IN ('human', 'agent', 'service')),
    module        text NOT NULL,
    sponsor       text REFERENCES principals,
    email         text NOT NULL,
    admin         boolean NOT NULL,
    disabled      boolean NOT NULL,
    oidc_subject  text NOT NULL,
    oidc_issuer   text NOT NULL,
    own_email     boolean NOT NULL, -- the address is not merely an administrator's word
    claimed       boolean NOT NULL, -- someone has held a credential of this principal
    password_hash text NOT NULL,
    created_by    text NOT NULL,
    created_at    timestamptz NOT NULL,
    CHECK ((kind = 'agent') = (sponsor IS NOT NULL)),
    CHECK (kind = 'human' OR NOT admin)
);

-- The tokens in force. The ledger remembers those that were revoked or have expired.
CREATE TABLE tokens (
    id         text PRIMARY KEY,
    principal  text NOT NULL REFERENCES principals,
    name       text NOT NULL,
    scopes     text[] NOT NULL,
    parent     text NOT NULL, -- the same principal's token that made this one
    created_by text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE sessions (
    fingerprint text PRIMARY KEY,
    principal   text NOT NULL REFERENCES principals,
    expires_at  timestamptz NOT NULL
);

-- An administrator's request to replace a module's approvers, or to let an approver in again.
CREATE TABLE recoveries (
    id           bigint PRIMARY KEY,
    entry        bigint NOT NULL, -- of the ledger, which holds the request and its reason
    module       text NOT NULL,
    base         bigint NOT NULL, -- the version of the module's document
    approvers    text[] NOT NULL,
    quorum       integer NOT NULL,
    principal    text NOT NULL,
    state        text NOT NULL CHECK (state IN ('pending', 'applied', 'cancelled', 'void')),
    requested_by text NOT NULL,
    requested_at timestamptz NOT NULL,
    due_at       timestamptz NOT NULL,
    closed_by    text NOT NULL,
    CHECK ((module = '') <> (principal = ''))
);

-- A person has at most one sign-in link.
CREATE TABLE sign_in_links (
    principal   text PRIMARY KEY REFERENCES principals,
    fingerprint text NOT NULL UNIQUE,
    created_by  text NOT NULL,
    expires_at  timestamptz NOT NULL,
    recovery    bigint REFERENCES recoveries -- which must be applied first
);

CREATE TABLE sign_in_attempts (
    key        text PRIMARY KEY,
    attempts   integer NOT NULL,
    expires_at timestamptz NOT NULL
);
