SELECT * FROM chat_message WHERE chat_id = $1
