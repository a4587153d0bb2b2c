-- The usage of model $1's latest $2 replies. This order needs no sorting, with or without an index.
SELECT usage FROM chat_message WHERE model_id = $1 ORDER BY rowid DESC LIMIT $2
