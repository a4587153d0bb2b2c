-- The live chat of a share token whose snapshot is gone.
SELECT * FROM chat WHERE share_id = $1
