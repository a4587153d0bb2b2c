-- Sets the fields that ?1 has on the model ?2.
UPDATE model SET
	name = coalesce(json_extract(?1, '$.name'), name),
	base_model_id = coalesce(json_extract(?1, '$.base_model_id'), base_model_id),
	is_active = coalesce(json_extract(?1, '$.is_active'), is_active),
	updated_at = coalesce(json_extract(?1, '$.updated_at'), strftime('%s'))
WHERE id = ?2
