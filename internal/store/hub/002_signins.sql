-- +goose Up
-- A browser proves itself with two secrets, and only their hashes are kept.
CREATE TABLE devices (
    account_id  TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    id          TEXT NOT NULL,
    key_hash    TEXT NOT NULL UNIQUE,
    cookie_hash TEXT NOT NULL,
    name        TEXT NOT NULL,
    method      TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    seen_at     BIGINT NOT NULL,
    PRIMARY KEY (account_id, id)
);

-- What can be used once and soon: pairing codes and passkey challenges.
CREATE TABLE tickets (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    token_hash TEXT PRIMARY KEY,
    purpose    TEXT NOT NULL,
    body       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX tickets_by_purpose ON tickets (account_id, purpose, expires_at);

CREATE TABLE passkeys (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    id         TEXT NOT NULL,
    site       TEXT NOT NULL,
    name       TEXT NOT NULL,
    credential TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    used_at    BIGINT NOT NULL,
    PRIMARY KEY (account_id, id)
);
