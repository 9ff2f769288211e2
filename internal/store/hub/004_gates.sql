-- +goose Up
-- The gates that have joined an account. An embedded hub's own gate has no row, and its id is ''.
CREATE TABLE gates (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    -- The hash of a key that only the gate holds.
    id         TEXT NOT NULL,
    name       TEXT NOT NULL,
    region     TEXT NOT NULL,
    channels   TEXT NOT NULL,
    confirmed  BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL,
    seen_at    BIGINT NOT NULL,
    PRIMARY KEY (account_id, id)
);

-- A gate's name is copied, so that it outlives the gate.
ALTER TABLE requests ADD COLUMN gate_id TEXT NOT NULL DEFAULT '';
ALTER TABLE requests ADD COLUMN gate TEXT NOT NULL DEFAULT '';
ALTER TABLE audit ADD COLUMN gate TEXT NOT NULL DEFAULT '';
