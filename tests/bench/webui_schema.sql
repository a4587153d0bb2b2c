-- The tables and indexes of Open WebUI 0.10 that llamavet reads, with one connection.
CREATE TABLE chat (
	id VARCHAR NOT NULL PRIMARY KEY, user_id VARCHAR, title TEXT, created_at BIGINT,
	updated_at BIGINT, share_id TEXT UNIQUE, archived BOOLEAN, chat JSON, pinned BOOLEAN,
	meta JSON DEFAULT '{}', folder_id TEXT);
CREATE INDEX updated_at_user_id_idx ON chat (updated_at, user_id);
CREATE TABLE chat_message (
	id TEXT NOT NULL PRIMARY KEY, chat_id TEXT NOT NULL, user_id TEXT, role TEXT NOT NULL,
	parent_id TEXT, content JSON, output JSON, model_id TEXT, files JSON DEFAULT 'null',
	sources JSON DEFAULT 'null', embeds JSON DEFAULT 'null', done BOOLEAN,
	status_history JSON DEFAULT 'null', error JSON, usage JSON, created_at BIGINT,
	updated_at BIGINT, context_summary TEXT);
CREATE INDEX ix_chat_message_chat_id ON chat_message (chat_id);
CREATE INDEX ix_chat_message_created_at ON chat_message (created_at);
CREATE INDEX ix_chat_message_model_id ON chat_message (model_id);
CREATE INDEX chat_message_chat_parent_idx ON chat_message (chat_id, parent_id);
CREATE INDEX chat_message_model_created_idx ON chat_message (model_id, created_at);
CREATE TABLE shared_chat (
	id TEXT NOT NULL PRIMARY KEY, chat_id TEXT NOT NULL, user_id TEXT NOT NULL, title TEXT,
	chat JSON, created_at BIGINT, updated_at BIGINT);
CREATE TABLE "user" (id VARCHAR NOT NULL PRIMARY KEY, name VARCHAR, role VARCHAR, settings JSON);
CREATE TABLE model (
	id TEXT NOT NULL PRIMARY KEY, user_id TEXT, base_model_id TEXT, name TEXT, params TEXT,
	meta TEXT, updated_at BIGINT, created_at BIGINT, is_active BOOLEAN DEFAULT 1 NOT NULL);
CREATE TABLE access_grant (
	id TEXT NOT NULL PRIMARY KEY, resource_type TEXT NOT NULL, resource_id TEXT NOT NULL,
	principal_type TEXT NOT NULL, principal_id TEXT NOT NULL, permission TEXT NOT NULL,
	created_at BIGINT NOT NULL);
CREATE TABLE config ("key" TEXT NOT NULL PRIMARY KEY, value JSON NOT NULL, updated_at BIGINT);

INSERT INTO "user" VALUES ('user', 'User', 'admin', '{"ui": {}}');
INSERT INTO config ("key", value) VALUES
	('openai.enable', 'true'),
	('openai.api_base_urls', '["http://127.0.0.1:8080/v1"]'),
	('openai.api_configs', '{"0": {"enable": true}}');
