-- Whatever speaks against writing to this database, in words; no rows if nothing does.
-- Add a revision only after reading that release's models/models.py.
SELECT 'the schema revision ' || revision
FROM (SELECT coalesce(max(version_num), '(none)') AS revision FROM alembic_version)
WHERE revision NOT IN (
	-- 0.6 and 0.7
	'3781e22d8b01', '9f0c9cd09105', 'd31026856c01', '018012973d35', '3af16a1c9fb6',
	'38d63c18f30f', 'a5c220713937', '37f288994c47', '2f1211949ecc', 'b10670c03dd5',
	'90ef40d4714e', '3e0e00844bb0', '6283dc0e4d8d', '81cc2ce44d79', 'c440947495f3',
	-- 0.8
	'f1e2d3c4b5a6', 'a1b2c3d4e5f6', 'b2c3d4e5f6a7',
	-- 0.9
	'a3dd5bedd151', 'd4e5f6a7b8c9', 'b7c8d9e0f1a2', 'e1f2a3b4c5d6', 'c1d2e3f4a5b6',
	'56359461a091', '4de81c2a3af1', 'a0b1c2d3e4f5', '3c9b0ca343fd', '461111b60977',
	-- 0.10
	'3ff2c63645b8', '4c5ce3d2f27f', '7b3f2a9c1d4e', '42e2978c7933',
	-- 0.11 and 0.12
	'856c5b02fb54', '9a1b2c3d4e5f', 'c49178636c78', 'b0018471bbbe', '55f1302ac17c',
	'959eaac8f909', 'f0bd01a18a3d', '1ce6ade7d93b', '6d09d1bf1f23', 'd4c1a8e37b62',
	'a7d3e9f2b641', 'b8e4f0a3c752', 'd6a8c3f912ab', 'e7b9d4a023bc', 'f8c0e5b134cd',
	'b8f2c6d91a04', 'c92da83b017f', '0bd252b206fb',
	-- 0.13.5, whose source was not at hand: here the columns below decide alone
	'5e7a2c9d4b13')
UNION ALL
SELECT 'the column ' || t.name || '.' || c.name
FROM sqlite_master AS t, pragma_table_info(t.name) AS c
WHERE t.type = 'table' AND (t.name GLOB 'model*' OR t.name = 'access_grant')
	AND t.name || '.' || c.name NOT IN (
	'model.id', 'model.user_id', 'model.base_model_id', 'model.name', 'model.params',
	'model.meta', 'model.access_control', 'model.is_active', 'model.created_at',
	'model.updated_at', 'model.version_id',
	'model_history.id', 'model_history.model_id', 'model_history.parent_id',
	'model_history.snapshot', 'model_history.user_id', 'model_history.commit_message',
	'model_history.created_at',
	'access_grant.id', 'access_grant.resource_type', 'access_grant.resource_id',
	'access_grant.principal_type', 'access_grant.principal_id', 'access_grant.permission',
	'access_grant.created_at')
