-- The first read, which shows whether the file is a database at all.
SELECT 1 FROM sqlite_master LIMIT 1
