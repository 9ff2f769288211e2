-- +goose Up
-- What has been written to the account's requests since they were last weighed.
ALTER TABLE accounts ADD COLUMN unweighed_bytes BIGINT NOT NULL DEFAULT 0;
