-- The live chats written since $1, the latest first, $2 at most.
SELECT id FROM chat
WHERE updated_at >= $1 AND coalesce(user_id, '') NOT LIKE 'shared-%'
ORDER BY updated_at DESC
LIMIT $2
