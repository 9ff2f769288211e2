-- +goose Up
-- The mail that watching has noticed, in the order of noticing.
CREATE TABLE arrivals (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,
    time       INTEGER NOT NULL,
    author     TEXT NOT NULL,
    sent       INTEGER NOT NULL,
    recipients TEXT NOT NULL,
    trust      INTEGER NOT NULL,
    doubt      TEXT NOT NULL
) STRICT;

CREATE INDEX arrivals_by_time ON arrivals (time);

CREATE TABLE watching (
    only   INTEGER PRIMARY KEY CHECK (only = 1),
    era    TEXT NOT NULL, -- changes when the arrivals stop being one unbroken record
    looked INTEGER NOT NULL,
    pruned INTEGER NOT NULL -- the highest seq that was deleted for its age
) STRICT;

INSERT INTO watching VALUES (1, '', 0, 0);
