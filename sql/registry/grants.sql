-- Who may read or write which model.
SELECT resource_id, id, principal_type, principal_id, permission, created_at
FROM access_grant
WHERE resource_type = 'model'
