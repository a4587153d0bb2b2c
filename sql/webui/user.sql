SELECT settings FROM "user" WHERE id = $1
