-- Limits on waiting, and the schema: $1, or the usual ones if that is empty.
SELECT set_config('statement_timeout', '60s', true),
	set_config('lock_timeout', '3s', true),
	set_config('search_path',
		CASE WHEN $1 = '' THEN current_setting('search_path') ELSE quote_ident($1) END, true)
