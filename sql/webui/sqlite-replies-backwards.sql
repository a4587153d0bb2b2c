-- Every reply, the last inserted first: nearly the latest first, and it needs no index.
SELECT model_id, created_at, done, error, usage, content, output, id, chat_id, updated_at
FROM chat_message
WHERE role = 'assistant'
ORDER BY rowid DESC
