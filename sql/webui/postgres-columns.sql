-- Every column that an unqualified name reaches, as table.column.
SELECT c.relname || '.' || a.attname
FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
WHERE c.relkind IN ('r', 'p', 'v') AND a.attnum > 0 AND NOT a.attisdropped
	AND c.relnamespace <> 'pg_catalog'::regnamespace AND pg_table_is_visible(c.oid)
