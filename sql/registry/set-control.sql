-- Before 0.8: sets the access of the model ?2 to ?1, which is an object, null or the stored text.
UPDATE model SET access_control = json_extract(?1, '$') WHERE id = ?2
