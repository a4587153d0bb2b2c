-- Inserts the row ?1. A new one belongs to the first administrator; an old one keeps its NULLs.
INSERT INTO model (id, user_id, base_model_id, name, params, meta, is_active, created_at, updated_at)
VALUES (
	json_extract(?1, '$.id'),
	iif(json_type(?1, '$.user_id') IS NULL,
		coalesce((SELECT id FROM "user" WHERE role = 'admin' ORDER BY rowid LIMIT 1), ''),
		json_extract(?1, '$.user_id')),
	json_extract(?1, '$.base_model_id'),
	json_extract(?1, '$.name'),
	json_extract(?1, '$.params'),
	json_extract(?1, '$.meta'),
	json_extract(?1, '$.is_active'),
	iif(json_type(?1, '$.created_at') IS NULL, strftime('%s'), json_extract(?1, '$.created_at')),
	iif(json_type(?1, '$.updated_at') IS NULL, strftime('%s'), json_extract(?1, '$.updated_at')))
