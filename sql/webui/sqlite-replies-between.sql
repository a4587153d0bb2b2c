-- The replies with rowids from $1 to $2, in the order in which the table is fastest to read.
SELECT model_id, created_at, done, error, usage, content, output, id, chat_id, updated_at
FROM chat_message
WHERE rowid BETWEEN $1 AND $2 AND role = 'assistant'
