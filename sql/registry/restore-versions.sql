-- Puts back the versions that were saved with the row ?1.
INSERT INTO model_history (id, model_id, parent_id, snapshot, user_id, commit_message, created_at)
SELECT
	json_extract(value, '$[0]'), json_extract(?1, '$.id'), json_extract(value, '$[1]'),
	json_extract(value, '$[2]'), json_extract(value, '$[3]'), json_extract(value, '$[4]'),
	json_extract(value, '$[5]')
FROM json_each(json_extract(?1, '$.versions'));
UPDATE model SET version_id = json_extract(?1, '$.version_id') WHERE id = json_extract(?1, '$.id')
