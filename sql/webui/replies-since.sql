-- The replies begun since $1, the latest first, through the index on created_at.
SELECT model_id, created_at, done, error, usage, content, output, id, chat_id, updated_at
FROM chat_message
WHERE created_at >= $1 AND role = 'assistant'
ORDER BY created_at DESC
