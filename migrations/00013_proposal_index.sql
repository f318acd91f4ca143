-- +goose Up

-- The index of the proposals that are not closed. All of it follows from other tables, and the server fills it.

CREATE TABLE proposal_standings (
    proposal    bigint PRIMARY KEY,
    ledger_size bigint NOT NULL,  -- the ledger's size when the standing was worked out
    outdated    boolean NOT NULL, -- something that it depends on has moved since
    state       text NOT NULL,
    unsigned    text[] NOT NULL,  -- the modules that an open one waits for
    standing    text NOT NULL     -- JSON, without free text
);
CREATE INDEX ON proposal_standings (proposal) WHERE outdated;
CREATE INDEX ON proposal_standings (ledger_size);

-- The hashes of what a proposal is searched by, and of what its standing depends on.
CREATE TABLE proposal_keys (
    key      bigint NOT NULL,
    proposal bigint NOT NULL,
    PRIMARY KEY (key, proposal)
);
CREATE INDEX ON proposal_keys (proposal);

-- The head that the index is right for, and the build whose rules made it. If either is another, all of it is outdated.
CREATE TABLE proposal_index (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    serial   bigint NOT NULL,
    build    text NOT NULL
);
INSERT INTO proposal_index (serial, build) VALUES (-1, '');

-- What a list shows of a closed proposal's plan. It is null for those that were closed before this column came.
ALTER TABLE proposals ADD COLUMN outline text;

-- A refusal that the ledger has recorded, and how often it has been repeated.
CREATE TABLE refusals (
    fingerprint bytea PRIMARY KEY,
    entry       bigint NOT NULL UNIQUE,
    repeats     bigint NOT NULL DEFAULT 0,
    last_at     timestamptz NOT NULL,
    recorded    bigint NOT NULL DEFAULT 0, -- how many of the repeats the ledger has counted
    recorded_at timestamptz NOT NULL
);
CREATE INDEX ON refusals (recorded_at) WHERE repeats > recorded;

-- The calls of Kafka clients that were told to wait for a proposal, so that a repeat gets that proposal's answer.
CREATE TABLE waiting_calls (
    caller      text NOT NULL,
    subject     text NOT NULL,
    call        text NOT NULL,
    proposal    bigint NOT NULL,
    answer      json NOT NULL,
    answered_at timestamptz,                -- when a repeat first got that answer
    version     integer NOT NULL DEFAULT 0, -- of the subject's event at that time
    PRIMARY KEY (caller, subject, call)
);

-- Deletions that Kafka clients asked for before this table came, and that still wait, are known by their texts.
-- Nothing says whether a version was named by its number or as the latest, so the newest counts as both.
WITH deletions AS (
    SELECT p.id, p.author, parts[1]::integer AS version,
        CASE WHEN purges THEN regexp_replace(parts[2], ' permanently$', '') ELSE parts[2] END AS subject,
        CASE WHEN purges THEN 'purge' ELSE 'delete' END AS verb, substr(p.documents[1], length('event/') + 1) AS event
    FROM proposals p
    JOIN drafts d ON d.proposal = p.id AND d.draft = p.draft
    JOIN ledger_texts why ON why.seq = d.entry AND why.field = 'reasoning'
    JOIN ledger_texts title ON title.seq = d.entry AND title.field = 'title',
    regexp_match(title.text, '^Delete (?:version ([0-9]{1,9}) of )?the subject (.+)$') AS parts,
    LATERAL (SELECT d.changes ~ '"purge_versions":\[[0-9,]+\]\}\]$') AS permanent (purges)
    WHERE p.outcome IS NULL AND why.text LIKE 'A client of the Confluent protocol asked to delete this.%' AND parts IS NOT NULL
), versions AS (
    SELECT DISTINCT ON (event, version) event, version, deleted, purged FROM schema_versions
    WHERE event IN (SELECT event FROM deletions) ORDER BY event, version, revision DESC
), calls AS (
    SELECT deletions.*, ARRAY(
        SELECT v.version FROM versions v WHERE v.event = deletions.event AND NOT v.purged AND v.deleted = (verb = 'purge') ORDER BY 1
    ) AS listed FROM deletions
)
INSERT INTO waiting_calls (caller, subject, call, proposal, answer)
SELECT author, subject, verb || ' ' || named, id, json_build_object('versions', CASE WHEN version IS NULL THEN listed ELSE ARRAY[version] END)
FROM calls, unnest(ARRAY[COALESCE(version::text, 'subject'), CASE WHEN version = listed[cardinality(listed)] THEN 'latest' END]) AS named
WHERE named IS NOT NULL
ON CONFLICT DO NOTHING;
