-- +goose Up
-- Whom each joined gate last reported on a channel: those who knocked, or those whom the owner wrote to.
CREATE TABLE doorsteps (
    account_id  TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    gate_id     TEXT NOT NULL,
    channel     TEXT NOT NULL,
    written_to  BOOLEAN NOT NULL,
    people      TEXT NOT NULL,
    reported_at BIGINT NOT NULL,
    PRIMARY KEY (account_id, gate_id, channel, written_to),
    FOREIGN KEY (account_id, gate_id) REFERENCES gates (account_id, id) ON DELETE CASCADE
);
CREATE INDEX doorsteps_by_age ON doorsteps (reported_at);
