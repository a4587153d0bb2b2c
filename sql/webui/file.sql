SELECT path, meta FROM file WHERE id = $1
