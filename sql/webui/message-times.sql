-- When each message of a chat was last written, which its JSON does not say.
SELECT id, updated_at FROM chat_message WHERE chat_id = $1
