-- Goes back one version of the row ?1, if the current one is ours. The last statement's count of
-- changes says whether it was.
UPDATE model SET version_id = h.parent_id
FROM model_history AS h
WHERE model.id = json_extract(?1, '$.id') AND h.id = model.version_id
	AND h.commit_message = 'llamavet-sync';
DELETE FROM model_history
WHERE changes() AND model_id = json_extract(?1, '$.id') AND commit_message = 'llamavet-sync'
	AND parent_id IS (SELECT version_id FROM model WHERE id = json_extract(?1, '$.id'))
