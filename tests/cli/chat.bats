# llamavet-chat on the chats of every generation: one chat, --failed and --request.
load common
load chats

RELEASES=(0.6 0.8 0.10 0.11 0.13)

# The failed replies of the live chats, as "chat message state".
labelled_failures() {
	awk -F'\t' -v script="webui-$1.sql" '$1 == script && $3 == "-" && $5 != "ok" &&
		$5 != "truncated-length" && $6 !~ /pressed Stop/ { print $2, $4, $5 }' \
		"$FIXTURES/chats/expected.tsv" | sort
}

listed_failures() {
	llamavet-chat --json --failed --db "$@" |
		jq -r '.messages[] | "\(.chat_id) \(.id) \(.state)"' | sort
}

# set_message TITLE ROLE KEY JSON: SQL that sets a key of the chat's first message of that role.
set_message() {
	echo "UPDATE chat SET chat = json_set(chat, (SELECT fullkey FROM json_each(chat.chat,
		'\$.history.messages') WHERE value ->> 'role' = '$2') || '.$3', json('$4'))
		WHERE title = '$1'"
}

@test "every labelled reply has its state, on every branch and in snapshots" {
	for release in "${RELEASES[@]}"; do
		db=$(chat_db "$release")
		expected=$(awk -F'\t' -v script="webui-$release.sql" \
			'$1 == script { print ($3 == "-" ? $2 : $3), $4, $5 }' \
			"$FIXTURES/chats/expected.tsv" | sort)
		actual=$(cut -d' ' -f1 <<<"$expected" | uniq |
			xargs -n1 llamavet-chat --json --db "$db" |
			jq -r '(if .chat.snapshot then .chat.share_id else .chat.id end) as $id |
				.messages[] | select(.role == "assistant") | "\($id) \(.id) \(.state)"' |
			sort)
		[ "$(wc -l <<<"$expected")" -ge 10 ]
		diff <(echo "$expected") <(echo "$actual")
	done
}

@test "--failed lists the labelled failures and no snapshots" {
	for release in "${RELEASES[@]}"; do
		diff <(labelled_failures "$release") <(listed_failures "$(chat_db "$release")")
	done
}

@test "a large database, searched by its rows and on threads, gives the same report" {
	for release in 0.10 0.11 0.13; do
		small=$(llamavet-chat --json --failed --db "$(chat_db "$release")" || true)
		for rows in 3000 25000; do
			# The chats end up on both sides of the padding.
			db=$(chat_db "$release" "$(padding $rows)" \
				"UPDATE chat_message SET rowid = rowid + 50000 WHERE rowid BETWEEN 9 AND 17")
			run -2 llamavet-chat --json --failed --db "$db"
			filter='del(.messages[] | .duration_is, .duration_ms)'
			diff <(jq "$filter" <<<"$small") <(jq "$filter" <<<"$output")
		done
	done
}

@test "the search by rows follows the chat's JSON where the two differ" {
	db=$(chat_db 0.11 "$(padding 3000)" \
		"UPDATE chat SET chat = json_remove(chat,
			'\$.history.messages.\"20ed9693-b76e-46d2-b1c9-defcdab96b73\"')" \
		"DELETE FROM chat_message WHERE chat_id = 'feda7e66-cda5-4bb6-9bf9-ef05cd4660d9'")
	diff <(labelled_failures 0.11 | grep -v 20ed9693) <(listed_failures "$db")
}

@test "--since, --until and --model narrow the list, with or without an index" {
	for sql in "" "$(padding 3000)" \
		"$(padding 3000); CREATE INDEX by_time ON chat_message (created_at)"; do
		db=$(chat_db 0.11 "$sql" "UPDATE config SET value = '{\"0\": {\"prefix_id\": \"x\"}}'
			WHERE key = 'openai.api_configs'" \
			"UPDATE model SET base_model_id = 'x.real' WHERE id = 'thinker-35b'")
		run -2 llamavet-chat --db "$db" --json --failed --since '2026-08-01 04:00' \
			--until '2026-08-01 07:30'
		json '[.messages[].state]' '["suspect-cut","error","empty"]'
		run -2 llamavet-chat --db "$db" --json --failed --model real
		json '[.replies, .messages[].state]' '[4,"timeout","empty","unfinished"]'
	done
	run -0 llamavet-chat --db "$db" --failed --since 2026-09-01
	has "OK: there are no such replies"
}

@test "the rates show the day and the model with which it began" {
	db=$(chat_db 0.13 "DELETE FROM chat_message" "
		WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 239)
		INSERT INTO chat_message (id, chat_id, role, model_id, content, done, created_at, error)
		SELECT i, (SELECT min(id) FROM chat), 'assistant', iif(i % 2, 'coder', 'tiny'), '\"Hi\"',
			1, unixepoch('2026-06-19') + i * 2160,
			iif(i >= 160 AND i % 4 = 1, '{\"content\": \"\"}', NULL) FROM n")
	run -2 llamavet-chat --db "$db" --failed -n 3
	[ "${lines[0]}" = "CRITICAL: 20 of 240 replies failed (8.3%)" ]
	has "It began on Tue 2026-06-23 for coder: 50% failed since, 0% before."
	has "Tue 2026-06-23 40 10 25% coder, 10 of 20"
	has "the latest 3 of 20"
	[ "$(wc -L <<<"$output")" -le 80 ]
	TZ=XXX-12 run -2 llamavet-chat --db "$db" --failed --json
	json '.by_day | [length, .[0].replies]' '[7,20]'
}

@test "a chat is a tree with states, durations, usage and plain words" {
	db=$(chat_db 0.13)
	run -2 llamavet-chat --db "$db" "$(chat_id "$db" 'Long program')"
	[ "${lines[0]}" = 'CRITICAL: timeout; 1 of 2 replies failed in "Long program"' ]
	has "├─ thinker-35b timeout 05:30:37 [a6023a5b] │ took 5 min │ Open WebUI gave up waiting"
	has "└─ thinker-35b ok"
	has "300 tokens in, 10 out, 40.0 tokens/s"
	[ "$(wc -L <<<"$output")" -le 80 ]
	LC_ALL=C run -2 llamavet-chat --db "$db" "$(chat_id "$db" 'Long program')"
	has "|- thinker-35b timeout"
}

@test "a snapshot says how the live chat differs" {
	for release in "${RELEASES[@]}"; do
		db=$(chat_db "$release")
		token=$(sqlite3 "$db" "SELECT share_id FROM chat WHERE share_id IS NOT NULL")
		run -2 llamavet-chat --db "$db" "https://chat.example.org/s/$token"
		has "The live chat differs: 1 message added"
		has "llamavet chat $(chat_id "$db" 'Long program')"
	done
}

@test "a reply from another model than the selected one is pointed out" {
	db=$(chat_db 0.10 "$(set_message 'Boiling water' user models '["thinker-35b"]')")
	run -0 llamavet-chat --db "$db" "$(chat_id "$db" 'Boiling water')"
	has "It came from coder-9b, but thinker-35b was selected."
}

@test "Stop is no failure, and neither is a reply that may still be running" {
	db=$(chat_db 0.13)
	run -0 llamavet-chat --db "$db" --json "$(chat_id "$db" Stopped)"
	json '[.findings, .messages[1].fate]' '[[],"stopped"]'
	for sql in "" "$(padding 3000)"; do
		db=$(chat_db 0.10 "$sql" "$(set_message Greeting assistant timestamp "$(date +%s)")")
		run -0 llamavet-chat --db "$db" "$(chat_id "$db" Greeting)"
		has "may still be running"
		diff <(labelled_failures 0.10 | grep -v unfinished) <(listed_failures "$db")
	done
}

@test "broken JSON costs only its own chat, and is reported" {
	broken="UPDATE chat SET chat = substr(chat, 1, 300) WHERE title = 'Large paste'"
	db=$(chat_db 0.6 "$broken")
	run -3 llamavet-chat --db "$db" "$(chat_id "$db" 'Large paste')"
	has "its JSON is broken"
	diff <(labelled_failures 0.6 | grep -v http-error) <(listed_failures "$db")
	run -2 llamavet-chat --db "$db" --failed
	has "Damaged: cannot read chat $(chat_id "$db" 'Large paste')"
	for sql in "" "$(padding 3000)"; do
		db=$(chat_db 0.11 "$sql" "$broken")
		diff <(labelled_failures 0.11) <(listed_failures "$db")
		run -2 llamavet-chat --db "$db" --failed
		has "so its rows were read"
	done
}

@test "an escaped NUL, a lone surrogate and a cycle of parents are mended and reported" {
	for escape in '\u0000' '\ud83d'; do
		db=$(chat_db 0.6 "UPDATE chat SET chat = replace(chat, 'At 100', 'At $escape')")
		run -1 llamavet-chat --db "$db" --json "$(chat_id "$db" 'Boiling water')"
		json '[.findings[].cause, .messages[1].text]' '["chat-damaged","At � C at sea level."]'
	done
	db=$(chat_db 0.6 "$(set_message 'Boiling water' user parentId \
		'"9421d4a7-a8a0-496b-91df-952a69a822bc"')")
	run -1 llamavet-chat --db "$db" --json "$(chat_id "$db" 'Boiling water')"
	json '[.messages[].role]' '["user","assistant","user","assistant"]'
	has "cycle"
	run -0 --separate-stderr llamavet-chat --db "$db" --request "$(chat_id "$db" 'Boiling water')"
	json '.messages | length' 4
}

@test "escape sequences and the connection's key never reach the output" {
	nasty='"\u001b]0;x\u0007\u009b2J not-a-real-key"'
	db=$(chat_db 0.6 "$(set_message Sorting user content "$nasty")" \
		"$(set_message Sorting assistant model "$nasty")" \
		"$(set_message Sorting assistant error "$nasty")" \
		"UPDATE chat SET title = json_extract('$nasty', '\$') WHERE title = 'Sorting'")
	id=3f2a6856-1266-480f-929e-b5ade845dbbf
	for args in "$id" "--full $id" "--json $id" "--request $id" --failed "--failed --json"; do
		# shellcheck disable=SC2086
		run llamavet-chat --db "$db" $args
		has "2J ***"
		lacks not-a-real-key
		[[ $output != *[$'\e\a\u009b']* ]]
	done
}

@test "--request is the failed turn's, through a preset and a prefix" {
	db=$(chat_db 0.11 "UPDATE config SET value = '{\"0\": {\"prefix_id\": \"box\"}}'
			WHERE key = 'openai.api_configs'" \
		"UPDATE model SET base_model_id = 'box.big', meta = '{\"toolIds\": [\"t\"]}',
			params = '{\"system\": \"Be brief.\", \"seed\": 7}' WHERE id = 'thinker-35b'" \
		"UPDATE user SET settings = '{\"ui\": {\"system\": \"I am {{USER_NAME}}.\"}}'")
	run -0 --separate-stderr llamavet-chat --db "$db" --request "$(chat_id "$db" 'Long program')"
	json '[.model, .seed, .stream, .messages[].content]' \
		'["big",7,true,"Be brief.\nI am {{USER_NAME}}.","Write a complete chess engine in C."]'
	# shellcheck disable=SC2154
	output=$stderr
	has "not rebuilt: the model's tools"
	has "{{variables}}"
	has "built-in tools"
}

@test "--message picks another turn" {
	db=$(chat_db 0.6)
	id=$(chat_id "$db" 'Boiling water')
	run -0 llamavet-chat --db "$db" --request --message 9b397c58 "$id"
	json '[.messages[].role]' '["system","user"]'
	run -3 llamavet-chat --db "$db" --request --message 9 "$id"
	has "not the id of one reply"
}

@test "an uploaded image is inlined, but only from the uploads folder" {
	mkdir "$BATS_TEST_TMPDIR/uploads"
	printf pixels >"$BATS_TEST_TMPDIR/uploads/a.png"
	printf private >"$BATS_TEST_TMPDIR/b.png"
	db=$(chat_db 0.11 "CREATE TABLE file (id, path, meta)" \
		"INSERT INTO file VALUES ('a', '/app/backend/data/uploads/a.png',
			'{\"content_type\": \"image/png\"}'), ('b', '$BATS_TEST_TMPDIR/b.png', '{}')" \
		"$(set_message Sorting user files '[{"type": "image", "url": "a"},
			{"type": "image", "url": "b"}, {"type": "image", "url": "data:image/gif;base64,AA"}]')")
	run -0 --separate-stderr llamavet-chat --db "$db" --request "$(chat_id "$db" Sorting)"
	json '[.messages[0].content[] | .text // .image_url.url]' \
		'["Explain merge sort.","data:image/png;base64,cGl4ZWxz","b","data:image/gif;base64,AA"]'
	[[ $stderr == *"out of reach"* ]]
}

@test "a chat past a limit is refused, and one just inside is read" {
	chain() {
		echo "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
			INSERT INTO chat (id, updated_at, chat) SELECT 'big', 1, json_object('history',
			json_object('messages', json_group_object('m' || i,
				json_object('parentId', 'm' || (i - 1), 'role', 'user')))) FROM n"
	}
	capped llamavet-chat --db "$(chat_db 0.6 "$(chain 100000)")" big >"$BATS_TEST_TMPDIR/tree"
	[ "$(grep -c '^user' "$BATS_TEST_TMPDIR/tree")" = 100000 ]
	run -3 capped llamavet-chat --db "$(chat_db 0.6 "$(chain 100001)")" big
	has "limit of 100,000 messages"
	db=$(chat_db 0.6 "INSERT INTO chat (id, chat) VALUES ('big', zeroblob(129 << 20)),
		('deep', printf('%.2000c', '['))")
	run -3 capped llamavet-chat --db "$db" big
	has "over the limit of 128"
	run -3 capped llamavet-chat --db "$db" deep
	has "nested deeper"
}

@test "wrong usage is exit 3" {
	for args in "" "a b" "--failed a" "--since 1d a" "--message m a" "--failed --request"; do
		# shellcheck disable=SC2086
		run -3 llamavet-chat $args
		has "--help"
	done
}
