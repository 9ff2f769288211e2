-- +goose Up
-- Our own sends to Messages, which look like the owner's. They hold no text.
CREATE TABLE sends (
    id        INTEGER PRIMARY KEY,
    chat      TEXT NOT NULL,
    kind      TEXT NOT NULL,
    began     INTEGER NOT NULL,
    ended     INTEGER,
    confirmed INTEGER NOT NULL DEFAULT 0,
    messages  TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX sends_by_chat ON sends (chat, began);
CREATE INDEX sends_by_time ON sends (began);
