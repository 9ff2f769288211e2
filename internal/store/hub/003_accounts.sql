-- +goose Up
-- The embedded account has no email, and no read token until its owner makes one.
ALTER TABLE accounts ADD COLUMN email TEXT;
ALTER TABLE accounts ADD COLUMN token_hash TEXT;
-- The time of the account's latest audit entry.
ALTER TABLE accounts ADD COLUMN audit_at BIGINT NOT NULL DEFAULT 0;
CREATE UNIQUE INDEX accounts_by_email ON accounts (email);
CREATE UNIQUE INDEX accounts_by_token ON accounts (token_hash);

CREATE INDEX throttles_by_time ON throttles (last_at);

CREATE TABLE invitations (
    code_hash  TEXT PRIMARY KEY,
    email      TEXT NOT NULL UNIQUE,
    expires_at BIGINT NOT NULL
);

-- How often something was tried in the window that ends at ends_at.
CREATE TABLE tries (
    name    TEXT PRIMARY KEY,
    tries   BIGINT NOT NULL,
    ends_at BIGINT NOT NULL
);

-- A passkey's challenge at a sign-in page that does not know the account yet.
CREATE TABLE challenges (
    challenge_hash TEXT PRIMARY KEY,
    body           TEXT NOT NULL,
    expires_at     BIGINT NOT NULL
);
CREATE INDEX passkeys_by_id ON passkeys (id);
