-- One of the filters that every request passes through.
SELECT id FROM function WHERE type = 'filter' AND is_active AND is_global LIMIT 1
