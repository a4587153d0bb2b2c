-- A live chat or, before 0.9, a snapshot. The columns differ by release and are read by name.
SELECT * FROM chat WHERE id = $1
