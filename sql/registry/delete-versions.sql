-- Deletes the versions of the row ?1.
DELETE FROM model_history WHERE model_id = json_extract(?1, '$.id')
