# Databases of invented chats, for the length of one test.

# chat_db RELEASE [SQL...]: builds the database of that release, runs the SQL, and prints its path.
chat_db() {
	local db=$BATS_TEST_TMPDIR/webui-$1.db
	rm -f "$db"
	sqlite3 -bail -cmd 'PRAGMA synchronous = OFF' "$db" \
		".read $FIXTURES/chats/webui-$1.sql" "${@:2}" >/dev/null && echo "$db"
}

# chat_id DB TITLE: the id of the live chat with that title.
chat_id() {
	sqlite3 "$1" "SELECT id FROM chat WHERE title = '$2' AND user_id NOT LIKE 'shared-%'"
}

# padding N: SQL for N prompts, which make a database large enough to be searched by its rows.
padding() {
	echo "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
		INSERT INTO chat_message (id, chat_id, role) SELECT 'padding-' || i, '', 'user' FROM n"
}
