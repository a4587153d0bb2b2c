-- Before 0.10: sets the dotted path ?2 to ?1 in the one document of settings.
UPDATE config SET data = json_set(data, '$.' || ?2, json(?1))
WHERE id = (SELECT max(id) FROM config)
