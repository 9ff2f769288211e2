-- As much of a Messages database as whogoes reads.
CREATE TABLE handle (
  ROWID INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL,
  service TEXT NOT NULL,
  UNIQUE (id, service)
);
CREATE TABLE chat (
  ROWID INTEGER PRIMARY KEY AUTOINCREMENT,
  guid TEXT NOT NULL UNIQUE,
  chat_identifier TEXT,
  style INTEGER,
  service_name TEXT,
  display_name TEXT,
  last_addressed_handle TEXT,
  is_filtered INTEGER DEFAULT 0,
  is_blackholed INTEGER DEFAULT 0
);
CREATE TABLE message (
  ROWID INTEGER PRIMARY KEY AUTOINCREMENT,
  guid TEXT NOT NULL UNIQUE,
  date INTEGER,
  handle_id INTEGER DEFAULT 0,
  is_from_me INTEGER DEFAULT 0,
  service TEXT,
  account TEXT,
  destination_caller_id TEXT,
  item_type INTEGER DEFAULT 0,
  is_system_message INTEGER DEFAULT 0,
  is_spam INTEGER DEFAULT 0,
  schedule_type INTEGER DEFAULT 0,
  schedule_state INTEGER DEFAULT 0,
  is_sent INTEGER DEFAULT 0,
  is_delivered INTEGER DEFAULT 0,
  error INTEGER DEFAULT 0,
  text TEXT,
  attributedBody BLOB,
  subject TEXT,
  group_title TEXT,
  is_empty INTEGER DEFAULT 0,
  is_audio_message INTEGER DEFAULT 0,
  cache_has_attachments INTEGER DEFAULT 0,
  date_edited INTEGER DEFAULT 0,
  date_retracted INTEGER DEFAULT 0,
  message_summary_info BLOB,
  reply_to_guid TEXT,
  thread_originator_guid TEXT,
  associated_message_guid TEXT,
  associated_message_type INTEGER DEFAULT 0,
  associated_message_emoji TEXT,
  balloon_bundle_id TEXT,
  payload_data BLOB
);
CREATE TABLE attachment (
  ROWID INTEGER PRIMARY KEY AUTOINCREMENT,
  guid TEXT NOT NULL UNIQUE,
  filename TEXT,
  transfer_name TEXT,
  mime_type TEXT,
  total_bytes INTEGER DEFAULT 0,
  transfer_state INTEGER DEFAULT 0,
  hide_attachment INTEGER DEFAULT 0,
  user_info BLOB
);
CREATE TABLE chat_handle_join (chat_id INTEGER, handle_id INTEGER, UNIQUE (chat_id, handle_id));
CREATE TABLE chat_message_join (chat_id INTEGER, message_id INTEGER, message_date INTEGER, PRIMARY KEY (chat_id, message_id));
CREATE TABLE chat_recoverable_message_join (chat_id INTEGER, message_id INTEGER, delete_date INTEGER);
CREATE TABLE message_attachment_join (message_id INTEGER, attachment_id INTEGER, UNIQUE (message_id, attachment_id));

CREATE INDEX chats_by_identifier ON chat (chat_identifier);
CREATE INDEX messages_by_date ON message (date);
CREATE INDEX messages_by_target ON message (associated_message_guid);
CREATE INDEX joins_by_message ON chat_message_join (message_id);
CREATE INDEX joins_by_date ON chat_message_join (chat_id, message_date, message_id);
