-- +goose Up
-- The journal: one row for each message that summoned a tag. It holds no words.
CREATE TABLE turns (
    seq     INTEGER PRIMARY KEY,
    channel TEXT NOT NULL,
    message TEXT NOT NULL,
    chat    TEXT NOT NULL, -- an opaque key
    tag     TEXT NOT NULL,
    state   TEXT NOT NULL,
    cause   TEXT NOT NULL DEFAULT '',
    at      INTEGER NOT NULL,
    UNIQUE (channel, message)
);
CREATE INDEX turns_by_time ON turns (at);

-- Messages that wait for the owner to give their authors the command right.
CREATE TABLE guests (
    request TEXT PRIMARY KEY,
    channel TEXT NOT NULL,
    message TEXT NOT NULL,
    written INTEGER NOT NULL
);

CREATE TABLE memories (
    chat    TEXT NOT NULL,
    tag     TEXT NOT NULL,
    grounds TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (chat, tag)
);
