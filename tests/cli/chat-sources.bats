# Where llamavet-chat reads from: SQLite files in every condition, PostgreSQL URLs and the API.
load common
load chats
load mock

CHAT=bc56cfa9-884a-4d14-aeb5-6619441b9246
TOKEN=token-of-the-operator

teardown() {
	mock_stop
	[ -z "${writer:-}" ] || kill "$writer"
	[ -z "${public:-}" ] || { chmod -R u+rwx "$public" && rm -r "$public"; }
}

# hold DB SQL: runs the SQL on a connection that stays open, as Open WebUI's does.
hold() {
	python3 -S -c 'import sqlite3, sys, time
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript(sys.argv[2])
open(sys.argv[3], "w")
time.sleep(120)' "$1" "$2" "$BATS_TEST_TMPDIR/held" 3>&- &
	writer=$!
	wait_for test -e "$BATS_TEST_TMPDIR/held"
}

# Makes $public, with a copy of the program, and sets $as_user to what runs it without root's powers.
make_public() {
	public=$(mktemp -d /tmp/llamavet-test.XXXXXX)
	chmod 755 "$public"
	cp "$BIN/llamavet-chat" "$public"
	mkdir "$public/data"
	as_user=("$public/llamavet-chat")
	[ "$EUID" != 0 ] || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups "${as_user[@]}")
}

# refused TEXT ARG...: exit 3 with one line that holds the text.
refused() {
	run -3 llamavet-chat "${@:2}"
	[ "${#lines[@]}" = 1 ]
	has "$1"
}

@test "an unknown id, a bad link and files that are no database" {
	db=$(chat_db 0.11)
	refused "no chat or share link with the id nope" --db "$db" nope
	refused "is not a share link" --db "$db" https://chat.example.org/admin/users
	refused "No such file" --db "$db.gone" "$CHAT"
	refused "is not a database" --db "$FIXTURES/chats/expected.tsv" "$CHAT"
	: >"$db.empty"
	refused "it is empty" --db "$db.empty" --failed
	mkfifo "$db.pipe"
	refused "no regular file" --db "$db.pipe" --failed
	head -c 20000 "$db" >"$db.cut"
	refused "malformed" --db "$db.cut" --failed
	refused "give --db PATH" "$CHAT"
	refused "sqlite+sqlcipher" --db "sqlite+sqlcipher:///$db" "$CHAT"
	run -3 --separate-stderr llamavet-chat --json --db "$db" nope
	json .status unknown
}

@test "a schema that is not known is never an empty result" {
	refused "no table chat" --db "$(chat_db 0.6 'ALTER TABLE chat RENAME TO talk')" --failed
	refused "no column done" --failed --db "$(chat_db 0.13 'ALTER TABLE chat_message DROP done')"
	moved=$(chat_db 0.13 'ALTER TABLE chat_message RENAME TO turn' 'DROP TABLE shared_chat' \
		'ALTER TABLE chat DROP timer_at')
	refused "any place that llamavet knows" --db "$moved" --failed
	refused "any place that llamavet knows" --db "$moved" "$(chat_id "$moved" Sorting)"
}

@test "the database may be named by its folder, a link, DATA_DIR or DATABASE_URL" {
	dir="$BATS_TEST_TMPDIR/données #1 ?100%"
	mkdir "$dir"
	mv "$(chat_db 0.11)" "$dir/webui.db"
	ln -s "$dir/webui.db" "$BATS_TEST_TMPDIR/link"
	run -2 llamavet-chat --db "$dir" "$CHAT"
	run -2 llamavet-chat --db "$BATS_TEST_TMPDIR/link" "$CHAT"
	run -2 llamavet-chat --db "/proc/$$/root$dir/webui.db" "$CHAT"
	DATA_DIR=$dir run -2 llamavet-chat "$CHAT"
	DATABASE_URL=sqlite:///$dir/webui.db run -2 llamavet-chat "$CHAT"
	DATABASE_URL=sqlite:///gone run -2 llamavet-chat --db "$dir" "$CHAT"
}

@test "rows that are still in the write-ahead log are seen, also in a copy without -shm" {
	db=$(chat_db 0.11 "PRAGMA journal_mode = WAL")
	hold "$db" "UPDATE chat SET title = 'Only in the log'"
	run -2 llamavet-chat --db "$db" "$CHAT"
	has "Only in the log"

	copy=$BATS_TEST_TMPDIR/copy
	mkdir "$copy"
	cp "$db" "$db-wal" "$copy"
	before=$(cksum "$copy"/*)
	run -2 llamavet-chat --db "$copy/${db##*/}" "$CHAT"
	has "Only in the log"
	[ "$(cksum "$copy"/*)" = "$before" ]
}

@test "a stopped Open WebUI's database is read without a trace, whoever may write the folder" {
	make_public
	cp "$(chat_db 0.11 "$(padding 25000)" "PRAGMA journal_mode = WAL")" "$public/data/webui.db"
	for mode in 777 555; do
		chmod "$mode" "$public/data"
		run -2 "${as_user[@]}" --db "$public/data" --failed
		[ "$(ls "$public/data")" = webui.db ]
	done
}

@test "a folder that is closed to the user gets the command that will work" {
	make_public
	chmod 0 "$public/data"
	LLAMAVET_DB=$public/data/webui.db run -3 "${as_user[@]}" --failed --since '2 days'
	has "Run: sudo $public/llamavet-chat --failed --since '2 days' --db=$public/data/webui.db"
}

@test "a database that stays locked is given up" {
	db=$(chat_db 0.6)
	hold "$db" "BEGIN EXCLUSIVE"
	refused "kept it locked for 3 seconds" --db "$db" --failed
}

@test "a run on SQLite loads neither libcurl nor libpq" {
	LD_DEBUG=files run -2 llamavet-chat --db "$(chat_db 0.11)" "$CHAT"
	has libsqlite3
	lacks libcurl
	lacks libpq
}

@test "PostgreSQL that cannot be reached is exit 3, and its password stays secret" {
	where=$(closed_url)
	where=${where#http://}
	DATABASE_URL=postgresql+psycopg2://u:hunter22@$where/db refused "refused" --failed
	for password in 'hunter22%zz' hunter22/x; do
		DATABASE_URL="postgres://u:$password@/db?host=$BATS_TEST_TMPDIR" \
			refused "percent-encode" --failed
		lacks hunter22
	done
}

# Starts an Open WebUI that has one shared chat, and prints its URL.
api_start() {
	sqlite3 "$(chat_db 0.11)" "SELECT json_object('id', 'shared', 'share_id', 'shared',
		'title', title, 'chat', json(chat)) FROM chat WHERE id = '$CHAT'" >"$BATS_TEST_TMPDIR/chat"
	mock_start "$@" "GET /api/version body='{\"version\": \"0.11.0\"}'" \
		"GET /api/v1/auths/ token=$TOKEN body={}" \
		"GET /api/v1/chats/share/shared token=$TOKEN file=$BATS_TEST_TMPDIR/chat" \
		"GET * status=401 body='{\"detail\": \"Not for you\"}'"
}

@test "a share link and a token suffice" {
	url=$(api_start webui)
	LLAMAVET_WEBUI_TOKEN=$TOKEN run -2 llamavet-chat --json "$url/s/shared"
	json '[.chat.id, .chat.snapshot, .messages[1].state]' "[\"$CHAT\",true,\"cut\"]"
	LLAMAVET_WEBUI_TOKEN=$TOKEN run -0 llamavet-chat --request "$url/s/shared"
	has "settings that this token may not read"
	LLAMAVET_WEBUI_TOKEN=$TOKEN refused "none that this token may read" "$url/s/other"
	LLAMAVET_WEBUI_TOKEN=a-wrong-one refused "rejects the token" "$url/s/shared"
	refused "needs a token" --webui-url "$url" shared
	LLAMAVET_WEBUI_TOKEN=$TOKEN refused "" --webui-url "$(closed_url)" shared
}

@test "a link's host gets no token if anything else is configured" {
	url=$(api_start webui)
	foreign=$(api_start foreign)
	export LLAMAVET_WEBUI_TOKEN=$TOKEN
	LLAMAVET_WEBUI_URL=$url run -2 llamavet-chat "$foreign/s/shared"
	run -2 llamavet-chat --db "$(chat_db 0.11)" "$foreign/c/$CHAT"
	refused "not a plain one" "$url@${foreign#http://}/s/shared"
	unset LLAMAVET_WEBUI_TOKEN
	echo "webui-token = $TOKEN" >"$BATS_TEST_TMPDIR/conf"
	LLAMAVET_CONF=$BATS_TEST_TMPDIR/conf refused "--webui-url" "$foreign/s/shared"
	[ ! -s "$BATS_TEST_TMPDIR/mock/foreign/requests.jsonl" ]
}

@test "a redirect does not take the token along" {
	foreign=$(api_start foreign)
	url=$(api_start webui "GET /api/v1/chats/* status=302 header=Location:$foreign/api/v1/auths/")
	LLAMAVET_WEBUI_TOKEN=$TOKEN run -3 llamavet-chat "$url/s/shared"
	run mock_requests foreign
	has /api/v1/auths/
	lacks "$TOKEN"
}
