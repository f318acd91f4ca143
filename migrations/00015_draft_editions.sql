-- +goose Up

-- The edition of the rules that a draft was made under. Hazards of a later edition are only notes in it, so its approvals stand.
ALTER TABLE drafts ADD edition integer NOT NULL DEFAULT 1;
