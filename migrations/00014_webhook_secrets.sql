-- +goose Up

-- A webhook's URL and signing keys are kept in `sealed`, encrypted with a key that the database does not have.
-- So SQL cannot encrypt what is here already. The server does that when it starts, and empties the clear columns.
ALTER TABLE webhooks RENAME url TO clear_url;
ALTER TABLE webhooks RENAME key TO clear_key;
ALTER TABLE webhooks RENAME old_key TO clear_old_key;
ALTER TABLE webhooks
    ALTER clear_url DROP NOT NULL,
    ALTER clear_key DROP NOT NULL,
    ADD origin text  NOT NULL DEFAULT '',
    ADD sealed bytea;
