-- Replaces the grants of the row ?1. Those of a row deleted by hand would otherwise come alive.
DELETE FROM access_grant WHERE resource_type = 'model' AND resource_id = json_extract(?1, '$.id');
INSERT INTO access_grant (
	id, resource_type, resource_id, principal_type, principal_id, permission, created_at)
SELECT
	coalesce(json_extract(value, '$.id'), lower(hex(randomblob(16)))),
	'model',
	json_extract(?1, '$.id'),
	json_extract(value, '$.principal_type'),
	json_extract(value, '$.principal_id'),
	json_extract(value, '$.permission'),
	coalesce(json_extract(value, '$.created_at'), strftime('%s'))
FROM json_each(?1, '$.access_grants')
