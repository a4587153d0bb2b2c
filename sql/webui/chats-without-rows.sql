-- The live chats whose messages, if they have any, are only in their JSON.
-- The inner query reads nothing but two indexes.
SELECT id FROM chat
WHERE id IN (
	SELECT c.id FROM chat c
	WHERE NOT EXISTS (SELECT 1 FROM chat_message m WHERE m.chat_id = c.id)
) AND coalesce(user_id, '') NOT LIKE 'shared-%'
