-- A row if there are more than 2,000 messages.
SELECT 1 FROM chat_message LIMIT 1 OFFSET 2000
