-- A snapshot, from 0.9 on.
SELECT * FROM shared_chat WHERE id = $1
