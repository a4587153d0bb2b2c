-- Every reply, in the order in which the table is fastest to read.
SELECT model_id, created_at, done, error, usage, content, output, id, chat_id, updated_at
FROM chat_message
WHERE role = 'assistant'
