-- +goose Up
CREATE TABLE cursors (
    agent    TEXT NOT NULL,
    name     TEXT NOT NULL,
    position TEXT NOT NULL,
    PRIMARY KEY (agent, name)
);
