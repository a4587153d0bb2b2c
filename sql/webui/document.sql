-- A chat's JSON alone.
SELECT chat FROM chat WHERE id = $1
