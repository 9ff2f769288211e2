-- Times are Unix milliseconds, and 0 is "never". The SQL is common to SQLite and PostgreSQL.

-- +goose Up
CREATE TABLE accounts (
    id            TEXT PRIMARY KEY,
    password_hash TEXT NOT NULL,
    recovery_hash TEXT NOT NULL,
    link_key      TEXT NOT NULL,
    paused        BOOLEAN NOT NULL DEFAULT FALSE,
    -- version counts every change; policy_version only those to rules, passes and pause.
    version        BIGINT NOT NULL DEFAULT 1,
    policy_version BIGINT NOT NULL DEFAULT 1,
    -- audit_count counts every entry ever made, trimmed or not.
    audit_count    BIGINT NOT NULL DEFAULT 0,
    created_at     BIGINT NOT NULL
);

CREATE TABLE rules (
    account_id  TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    channel     TEXT NOT NULL,
    subject     TEXT NOT NULL,
    status      TEXT NOT NULL,
    rights      TEXT NOT NULL,
    label       TEXT NOT NULL,
    agent_label TEXT NOT NULL,
    expires_at  BIGINT NOT NULL,
    decided_at  BIGINT NOT NULL,
    decided_by  TEXT NOT NULL,
    PRIMARY KEY (account_id, channel, subject)
);

CREATE TABLE passes (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    channel    TEXT NOT NULL,
    subject    TEXT NOT NULL,
    message    TEXT NOT NULL,
    digest     TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (account_id, channel, subject, message)
);

CREATE TABLE requests (
    account_id  TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    id          TEXT NOT NULL,
    agent       TEXT NOT NULL,
    kind        TEXT NOT NULL,
    channel     TEXT NOT NULL,
    hash        TEXT NOT NULL,
    input_hash  TEXT NOT NULL,
    payload_ref TEXT NOT NULL,
    card        TEXT NOT NULL,
    status      TEXT NOT NULL,
    allowance   TEXT NOT NULL,
    weight      BIGINT NOT NULL,
    grant_id    TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,
    decided_by  TEXT NOT NULL,
    note        TEXT NOT NULL DEFAULT '',
    result      TEXT NOT NULL DEFAULT '',
    error       TEXT NOT NULL DEFAULT '',
    error_kind  TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (account_id, id)
);
CREATE INDEX requests_by_status ON requests (account_id, status);
CREATE INDEX requests_by_agent ON requests (account_id, agent, created_at);

-- The part of a card that holds an agent's words. It goes when its request ends.
CREATE TABLE drafts (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    request_id TEXT NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (account_id, request_id)
);

CREATE TABLE grants (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    id         TEXT NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (account_id, id)
);

CREATE TABLE audit (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    -- Unix nanoseconds, so that it also orders the entries and pages through them.
    at         BIGINT NOT NULL,
    actor      TEXT NOT NULL,
    action     TEXT NOT NULL,
    channel    TEXT NOT NULL,
    subject    TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    request_id TEXT NOT NULL,
    detail     TEXT NOT NULL
);
CREATE INDEX audit_by_time ON audit (account_id, at);

CREATE TABLE throttles (
    name     TEXT PRIMARY KEY,
    failures BIGINT NOT NULL,
    last_at  BIGINT NOT NULL
);
