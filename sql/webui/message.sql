SELECT * FROM chat_message WHERE id = $1
