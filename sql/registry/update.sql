-- Sets the fields that ?1 has on the model ?2. An undo may bring back a NULL.
UPDATE model SET
	name = coalesce(json_extract(?1, '$.name'), name),
	base_model_id = coalesce(json_extract(?1, '$.base_model_id'), base_model_id),
	is_active = iif(json_type(?1, '$.is_active') IS NULL, is_active, json_extract(?1, '$.is_active')),
	updated_at = iif(json_type(?1, '$.updated_at') IS NULL, strftime('%s'),
		json_extract(?1, '$.updated_at'))
WHERE id = ?2
