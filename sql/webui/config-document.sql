-- The settings as one nested document, before 0.10.
SELECT data FROM config ORDER BY id DESC LIMIT 1
