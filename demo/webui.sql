-- Two invented chats, as Open WebUI 0.12 stores these failures, cut down to what triage reads.
CREATE TABLE chat (id TEXT PRIMARY KEY, user_id TEXT, title TEXT, chat JSON, created_at BIGINT,
  updated_at BIGINT, share_id TEXT UNIQUE, archived BOOLEAN, meta JSON, folder_id TEXT,
  current_message_id TEXT);
CREATE TABLE chat_message (id TEXT PRIMARY KEY, chat_id TEXT, user_id TEXT, role TEXT,
  parent_id TEXT, content JSON, output JSON, model_id TEXT, files JSON, sources JSON, embeds JSON,
  done BOOLEAN, status_history JSON, error JSON, usage JSON, created_at BIGINT, updated_at BIGINT,
  context_summary TEXT, meta JSON);
CREATE TABLE shared_chat (id TEXT PRIMARY KEY, chat_id TEXT, user_id TEXT, title TEXT, chat JSON,
  created_at BIGINT, updated_at BIGINT);
CREATE TABLE model (id TEXT PRIMARY KEY, user_id TEXT, base_model_id TEXT, name TEXT, params JSON,
  meta JSON, is_active BOOLEAN, created_at BIGINT, updated_at BIGINT);
CREATE TABLE config (key TEXT PRIMARY KEY, value JSON, updated_at BIGINT);

INSERT INTO config (key, value) VALUES
  ('openai.api_base_urls', '["http://host.docker.internal:8080/v1"]'),
  ('openai.api_configs', '{"0": {"enable": true, "prefix_id": "local"}}');
INSERT INTO model (id, base_model_id, name, params, meta, is_active) VALUES
  ('code-helper', 'local.coder', 'Code helper', '{}', '{}', 1);

CREATE TEMP TABLE turn (chat_id, id, parent_id, role, content, error, usage, began, ended);
INSERT INTO turn VALUES
  ('load', 'q1', NULL, 'user', 'Port this parser to C.', NULL, NULL, 1782568931, 1782568931),
  ('load', 'a1', 'q1', 'assistant', '',
   '{"content": "unspecific error: upstream command exited prematurely"}', NULL,
   1782568931, 1782568934),
  ('long-chat', 'q1', NULL, 'user', 'Are you there?', NULL, NULL, 1782574204, 1782574204),
  ('long-chat', 'a1', 'q1', 'assistant', 'Yes. What shall we work on?', NULL,
   '{"prompt_n": 31, "predicted_n": 8}', 1782574204, 1782574206),
  ('long-chat', 'q2', 'a1', 'user', 'Review this module: (500 tokens of code)', NULL, NULL,
   1782574206, 1782574206),
  ('long-chat', 'a2', 'q2', 'assistant', '', '{"content": "Provider returned HTTP 502"}', NULL,
   1782574206, 1782574206);

INSERT INTO chat_message (id, chat_id, role, parent_id, content, model_id, done, error, usage,
    created_at, updated_at)
  SELECT chat_id || '-' || id, chat_id, role, parent_id, json_quote(content),
    iif(role = 'assistant', 'code-helper', NULL), 1, error, usage, began, ended
  FROM turn;
INSERT INTO chat (id, user_id, title, chat, created_at, updated_at, share_id, meta)
  SELECT chat_id, 'demo', 'Coding task',
    json_object('models', json_array('code-helper'), 'history', json_object('messages',
      json_group_object(id, json_object('id', id, 'parentId', parent_id, 'role', role,
        'content', content, 'model', iif(role = 'assistant', 'code-helper', NULL),
        'done', json('true'), 'error', json(error), 'usage', json(usage), 'timestamp', began)))),
    min(began), max(ended), iif(chat_id = 'load', '7d1f2c9e', 'b40e86a3'), '{}'
  FROM turn GROUP BY chat_id;
INSERT INTO shared_chat
  SELECT share_id, id, user_id, title, chat, updated_at, updated_at FROM chat;
