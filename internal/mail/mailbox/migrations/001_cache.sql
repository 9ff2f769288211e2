-- +goose Up
CREATE TABLE entries (
    id         TEXT PRIMARY KEY,
    time       INTEGER NOT NULL, -- Unix milliseconds
    author     TEXT NOT NULL,
    sent       INTEGER NOT NULL,
    recipients TEXT NOT NULL, -- one address a line
    trust      INTEGER NOT NULL,
    doubt      TEXT NOT NULL,
    -- A row that is not live only remembers a verdict, which is costly to fetch.
    live       INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

CREATE INDEX entries_by_time ON entries (time, id) WHERE live;

CREATE TABLE coverage (
    only    INTEGER PRIMARY KEY CHECK (only = 1),
    basis   TEXT NOT NULL,
    cursor  TEXT NOT NULL,
    floor   INTEGER NOT NULL,
    version INTEGER NOT NULL
) STRICT;

INSERT INTO coverage VALUES (1, '', '', 9223372036854775807, 0);
