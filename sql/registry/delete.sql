-- Deletes the row ?1.
DELETE FROM model WHERE id = json_extract(?1, '$.id')
