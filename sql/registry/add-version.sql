-- Records the row ?1, as it is stored now, as its model's current version.
INSERT INTO model_history (id, model_id, parent_id, snapshot, user_id, commit_message, created_at)
SELECT
	lower(hex(randomblob(16))), id, version_id,
	json_object('name', name, 'base_model_id', base_model_id, 'params', json(params),
		'meta', json_remove(meta, '$.hidden')),
	coalesce(user_id, ''), 'llamavet-sync', strftime('%s')
FROM model
WHERE id = json_extract(?1, '$.id');
UPDATE model SET version_id = (SELECT id FROM model_history WHERE rowid = last_insert_rowid())
WHERE id = json_extract(?1, '$.id')
