-- Every reply, in any order.
SELECT model_id, created_at, done, error, usage, content, output, id, chat_id, updated_at
FROM chat_message
WHERE role = 'assistant'
