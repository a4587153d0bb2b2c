-- The functions that appear as models, whether or not they are switched on.
SELECT id FROM "function" WHERE type = 'pipe'
