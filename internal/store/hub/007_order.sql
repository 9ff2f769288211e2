-- +goose Up
-- The time given to the account's latest rule, request, sign-in or passkey.
ALTER TABLE accounts ADD COLUMN stamped_at BIGINT NOT NULL DEFAULT 0;
