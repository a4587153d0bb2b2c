-- From 0.10: sets the setting ?2 to ?1.
UPDATE config SET value = ?1, updated_at = strftime('%s') WHERE key = ?2
