-- +goose Up
ALTER TABLE gates ADD COLUMN reports_knocks BOOLEAN NOT NULL DEFAULT FALSE;
DELETE FROM doorsteps;
