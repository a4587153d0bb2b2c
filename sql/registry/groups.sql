-- The groups of users.
SELECT id, name FROM "group" ORDER BY name
