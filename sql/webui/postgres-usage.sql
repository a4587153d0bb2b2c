-- The usage of model $1's latest $2 replies.
SELECT usage FROM chat_message WHERE model_id = $1 ORDER BY created_at DESC LIMIT $2
