-- The settings, from 0.10 on.
SELECT "key", value FROM config
