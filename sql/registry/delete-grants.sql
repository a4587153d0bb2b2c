-- Deletes the grants of the row ?1.
DELETE FROM access_grant WHERE resource_type = 'model' AND resource_id = json_extract(?1, '$.id')
