-- The versions of the model ?1, as one text for restore-versions.sql.
SELECT json_group_array(
	json_array(id, parent_id, snapshot || '', user_id, commit_message, created_at))
FROM model_history
WHERE model_id = ?1
