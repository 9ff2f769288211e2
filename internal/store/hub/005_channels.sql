-- +goose Up
-- The channels that the owner has named on a hub's pages, whether or not a gate has them.
CREATE TABLE channels (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    id         TEXT NOT NULL,
    name       TEXT NOT NULL,
    type       TEXT NOT NULL,
    PRIMARY KEY (account_id, id)
);
