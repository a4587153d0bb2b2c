#!/usr/bin/env bats
# llamavet-triage, on what real servers left behind.

load common
load mock

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	mock_stop
}

# captured FAULT: moves into a copy of that capture, with its database built. Sets $link.
captured() {
	cp -r "$FIXTURES/stack/$1" . && cd "$1" && sqlite3 webui.db <webui.sql
	link=$(awk -v fault="$1" '$1 == fault { print $3 }' "$FIXTURES/stack/index.tsv")
}

# incident NAME: moves into that incident of the demo.
incident() {
	DEMO_DIR=$BATS_TEST_TMPDIR "$ROOT/demo/run" "$BIN/.." "$1" >"$1.txt" && cd "$1" || return
}

triage() {
	run llamavet triage --db webui.db --config config.yaml "$@"
}

verdict() {
	json '.findings[0] | "\(.cause) \(.confidence)"' "$1"
}

@test "each fault injected into the real stack gets its cause" {
	while read -r fault cause _; do
		cd "$BATS_TEST_TMPDIR"
		captured "$fault"
		triage --json --log journal.export --log upstream.log "$link"
		json '.findings[0].cause // "none"' "$cause"
	done < <(tail -n +2 "$FIXTURES/stack/index.tsv")
}

@test "each recording gets its cause and its diff, however the release stored the chat" {
	while IFS=$'\t' read -r name cause change; do
		from=$FIXTURES/triage/$name
		for release in 0.6 0.10 0.12; do
			echo "$name on $release"
			python3 -S "$BATS_TEST_DIRNAME/stored_chat.py" "$from" $release "$name-$release.db"
			run llamavet triage --json --db "$name-$release.db" --config "$from/config.yaml" \
				--log "$from/journal.export" --log "$from/upstream.log" chat
			json '.findings[0].cause // "none"' "$cause"
		done
		[[ $change == - ]] || jq -r .diff <<<"$output" | grep '^+' | grep -F -- "$change"
	done < <(tail -n +2 "$FIXTURES/triage/index.tsv")
}

@test "a load that fails is proved, summed and fixed with flags that fit" {
	incident load
	triage --json --log journal.txt --log llama-server.log 7d1f2c9e
	[ "$status" -eq 2 ]
	verdict "gpu-oom-kv proved"
	json .route '["code-helper","local.coder","coder","coder-9b"]'
	json .estimate.gpu.kv_mib 4096
	json '.findings | tostring | contains("reasoning")' false
	json '[.ruled_out[].suspect] | index("reasoning") != null' true

	jq -r .diff <<<"$output" | patch config.yaml
	run -0 llamavet vram --config config.yaml --gpu H100 --gpu-memory 11000
}

@test "a crash in a long chat names the KV cache as what took the headroom" {
	incident long-chat
	triage --json --log journal.txt --log llama-server.log b40e86a3
	verdict "gpu-oom-runtime proved"
	json '.findings[0].summary | contains("4,096 of them are KV cache")' true
	json .message_id a2

	triage --json --log journal.txt --log llama-server.log --message a1 b40e86a3
	[ "$status" -eq 0 ]
	json '.notes[0] | contains("gpu-oom-runtime")' true
}

@test "arithmetic alone is likely, and without a card it is no reason at all" {
	incident load
	triage --json --log journal.txt --gpu-memory 11000 7d1f2c9e
	verdict "gpu-oom-kv likely"
	triage --json --gpu 1080Ti 7d1f2c9e
	verdict "gpu-oom-kv likely"
	triage --json --log journal.txt --gpu-memory 24000 7d1f2c9e
	verdict "start-failed proved"
	triage --log journal.txt 7d1f2c9e
	has "start-failed"
	has "+logToStdout: both"

	cd ..
	incident long-chat
	triage --json --log journal.txt --gpu-memory 11470 b40e86a3
	verdict "gpu-oom-runtime likely"
	triage --json --log journal.txt --gpu-memory 24000 b40e86a3
	verdict "upstream-crash proved"
}

@test "an earlier process's error is not this chat's" {
	captured kill-midstream
	cat "$ROOT/demo/long-chat/llama-server.log" upstream.log >history
	url=$(mock_start swap 'GET /logs/stream/coder type=text/plain file=history hang')
	triage --json --log journal.export --swap-url "$url" "$link"
	verdict "upstream-crash proved"
	lacks "out of memory"
	run mock_requests swap
	json .path /logs/stream/coder
}

@test "without a journal, llama-server's last words count only for the model's last request" {
	incident load
	request='{"model": "coder-9b", "resp_status_code": 500, "duration_ms": 2830, "timestamp":'
	echo "{\"data\": [$request \"2026-06-27T14:02:14Z\"}]}" >activity
	url=$(mock_start swap 'GET /logs/stream/coder-9b type=text/plain file=llama-server.log hang' \
		'GET /api/metrics/activity* file=activity')
	triage --json --swap-url "$url" --gpu-memory 24000 7d1f2c9e
	verdict "gpu-oom-kv likely"

	echo "{\"data\": [$request \"2026-06-28T09:00:00Z\"}, $request \"2026-06-27T14:02:14Z\"}]}" >activity
	triage --json --swap-url "$url" --gpu-memory 24000 7d1f2c9e
	verdict "start-failed proved"
}

@test "another chat's crash in the same minute is not blamed" {
	incident long-chat
	chat='[INFO] Request 172.17.0.2 "POST /v1/chat/completions HTTP/1.1"'
	agent='"Python/3.11 aiohttp/3.12.15"'
	sed 's/^\([^ ]*\) /2026-06-27T15:\1+0000 gpubox llama-swap[812]: /' >busy.txt <<-END
		29:50.000000 [INFO] <coder-9b> Health check passed on http://localhost:5803/health
		30:06.700000 $chat 200 2210 $agent 2.4s
		30:06.900000 $chat 200 350 $agent 500ms
		30:07.000000 $chat 429 20 $agent 90µs
		30:21.000000 2026/06/27 15:30:21 http: proxy error: EOF
		30:21.000000 [WARN] <coder-9b> upstream process exited unexpectedly
		30:21.000000 $chat 502 0 $agent 1.0s
	END
	sqlite3 webui.db "UPDATE chat SET chat = replace(chat, 'Provider returned HTTP 502', 'No luck');
		UPDATE chat_message SET error = replace(error, 'Provider returned HTTP 502', 'No luck')"
	triage --json --log busy.txt long-chat
	json '[.findings[].cause]' '["concurrency-limit"]'
}

# swap_log FILE: writes llama-swap's journal of 2026-06-27 from lines of "HH:MM:SS TEXT".
swap_log() {
	sed -e 's/^\([^ ]*\) /2026-06-27T\1+0000 gpubox llama-swap[812]: /' \
		-e 's|CHAT \([0-9]*\)|[INFO] Request ::1 "POST /v1/chat/completions HTTP/1.1" \1 84 "aiohttp"|' \
		-e 's/REFUSED/http: proxy error: dial tcp 127.0.0.1:5803: connect: connection refused/' >"$1"
}

# Leaves the demo's failed replies with the error that says nothing.
empty_errors() {
	for text in 'Provider returned HTTP 502' 'unspecific error: upstream command exited prematurely'; do
		sqlite3 webui.db "UPDATE chat SET chat = replace(chat, '$text', '');
			UPDATE chat_message SET error = replace(error, '$text', '')"
	done
}

@test "a broken stream is a crash if the next request finds the server gone" {
	incident long-chat
	empty_errors
	swap_log swap.txt <<-END
		15:29:50 [INFO] <coder-9b> Health check passed on http://localhost:5803/health
		15:30:26 [INFO] <coder-9b> recovered from upstream disconnection during streaming
		15:30:26 CHAT 200 19.9s
		15:30:28 REFUSED
		15:30:28 CHAT 502 1ms
	END
	triage --json --log swap.txt long-chat
	verdict "upstream-crash likely"
	triage --json --log swap.txt --log llama-server.log long-chat
	verdict "gpu-oom-runtime proved"
	triage --json --log <(head -3 swap.txt) long-chat
	verdict "client-timeout likely"
}

@test "an empty error is no timeout where the logs or the arithmetic rule that out" {
	incident load
	empty_errors
	swap_log swap.txt <<<'14:02:11 CHAT 400 20ms'
	triage --json --log swap.txt load
	json '.findings[0].cause' unexplained

	swap_log swap.txt <<<$'14:02:12 REFUSED\n14:02:14 CHAT 502 2.9s'
	triage --json --log swap.txt --gpu-memory 11000 load
	verdict "gpu-oom-kv likely"

	sqlite3 webui.db "UPDATE chat_message SET updated_at = created_at + 300"
	triage --json --gpu-memory 11000 load
	verdict "gpu-oom-kv likely"
	triage --json --gpu-memory 24000 load
	verdict "client-timeout likely"
}

@test "llama-server's own journal is enough, though it names the model by its file" {
	incident long-chat
	empty_errors
	sed 's/^/2026-06-27T15:30:07+0000 gpubox llama-server[9]: /' llama-server.log >server.txt
	triage --json --log server.txt long-chat
	verdict "gpu-oom-runtime proved"

	run llamavet triage --json --db webui.db --log server.txt long-chat
	verdict "gpu-oom-runtime likely"

	sed -i s/2026-06-27/2026-06-26/ server.txt
	triage --json --log server.txt long-chat
	verdict "client-timeout likely"
}

@test "output that yesterday's process could as well have printed proves nothing" {
	incident load
	sed s/06-27/06-26/ journal.txt | head -5 | cat - journal.txt >two-days.txt
	triage --json --log two-days.txt --log llama-server.log load
	verdict "gpu-oom-kv likely"
	triage --json --log two-days.txt --log <(cat llama-server.log llama-server.log) load
	verdict "gpu-oom-kv proved"
}

@test "a start that lost its output is explained by the next attempt's" {
	incident load
	rm models/*
	failed='[WARN] group: starting coder-9b failed: upstream command exited prematurely'
	swap_log swap.txt <<-END
		14:02:14 $failed
		14:02:14 CHAT 500 2.9s
		14:02:24 $failed
		14:02:24 CHAT 500 2.9s
	END
	triage --json --log swap.txt --log llama-server.log load
	verdict "gpu-oom-kv likely"
}

@test "a crash is found although the browser's clock is off, and not denied without the log" {
	from=$FIXTURES/triage/kill-midstream-v205
	cp "$from/config.yaml" .
	for off in -200 -8 45; do
		rm -f webui.db
		python3 -S "$BATS_TEST_DIRNAME/stored_chat.py" "$from" 0.6 webui.db
		sqlite3 webui.db "UPDATE chat SET chat = json_set(chat, '\$.history.messages.a.timestamp',
			$off + json_extract(chat, '\$.history.messages.a.timestamp'))"
		triage --json --log "$from/journal.export" chat
		verdict "upstream-crash likely"
	done
	triage --log gone.log chat
	[ "$status" -eq 3 ]
}

@test "a llama-swap that was stopped under another model's request is why none answered" {
	incident load
	sqlite3 webui.db "UPDATE chat SET chat = replace(chat, 'unspecific error: upstream command exited prematurely',
		'Open WebUI: Server Connection Error')"
	swap_log swap.txt <<-END
		14:00:30 [INFO] <writer> Health check passed on http://localhost:5803/health
		14:01:00 [INFO] received signal terminated, shutting down
		14:01:30 [WARN] http server shutdown error: context deadline exceeded
		14:01:30 [INFO] <writer> recovered from upstream disconnection during streaming
		14:01:30 [INFO] shutdown complete
	END
	triage --json --log swap.txt load
	verdict "proxy-stopped likely"
}

@test "a prefix is seen through when its connection is gone" {
	incident load
	sqlite3 webui.db "DELETE FROM config"
	triage --json --log journal.txt load
	json '.route[-1]' coder-9b
}

@test "a card or size that makes no sense is bad usage" {
	captured healthy
	for flag in --gpu-memory --gpu --margin; do
		run -3 llamavet triage --db webui.db $flag lots "$link"
		has lots
	done
}

@test "without a link it takes the latest failed chat" {
	incident load
	triage --json
	json .chat_id long-chat
	triage --json --until '2026-06-27 15:00'
	json .chat_id load
	triage --since 2026-07-01
	[ "$status" -eq 0 ]
	has "no stored reply has failed"
}

@test "it says when another model answered than the selected one" {
	captured bad-flag
	sqlite3 webui.db "UPDATE shared_chat SET chat = replace(chat, '[\"coder\"]', '[\"writer\"]');
		UPDATE chat SET chat = replace(chat, '[\"coder\"]', '[\"writer\"]')"
	triage --log journal.export "$link"
	has "went to coder, although writer was selected"
}

@test "sources that cannot be read are named, and the rest decide" {
	captured context-overflow
	run -2 llamavet triage --json --db webui.db --config gone.yaml --log gone.log "$link"
	verdict "context-overflow proved"
	json '[.unread[].reason | contains("gone.")] | unique' '[true]'
	json '.unread | length' 2
}

@test "a log can come through a pipe, with a BOM, CRLF and a prompt on top" {
	incident load
	run llamavet triage --json --db webui.db --config config.yaml --log <(cat llama-server.log) \
		--log - 7d1f2c9e < <(printf '\xef\xbb\xbf$ journalctl -u llama-swap\r\n\r\n' &&
			sed 's/$/ \r/' journal.txt)
	verdict "gpu-oom-kv proved"
}

@test "the text fits one screen of 80 columns" {
	for name in load long-chat no-output timeout silent-crash; do
		DEMO_DIR=$PWD run -0 "$ROOT/demo/run" "$BIN/.." $name
		report=$(sed -n '/^\(CRITICAL\|WARNING\)/,$p' <<<"$output")
		rows=$(wc -l <<<"$report")
		((rows > 10 && rows <= 40 && $(wc -L <<<"$report") <= 80))
	done
}

@test "the Markdown report has no secret, link or chat text" {
	incident load
	sed -i 's/--jinja/--api-key correct-horse-battery &/' config.yaml
	sed -i 's/out of memory/& near Port this parser to C. ```/' llama-server.log
	triage --markdown --log journal.txt --log llama-server.log https://chat.example.org/s/7d1f2c9e
	has "## gpu-oom-kv (proved)"
	has "--api-key ***"
	has "[chat text]"
	has '````text'
	lacks correct-horse
	lacks parser
	lacks 7d1f2c9e
	lacks "Coding task"
}

@test "--replay sends the turn again, and nothing else does" {
	captured kill-midstream
	url=$(mock_start swap "POST /v1/chat/completions raw=$FIXTURES/replay/healthy-stream.http")
	triage --log journal.export --swap-url "$url" "$link"
	run mock_requests swap
	lacks POST
	triage --json --replay --log journal.export --swap-url "$url" "$link"
	verdict "upstream-crash proved"
	json .replay.outcome complete
	json '.timeline[-1].source' replay
	run mock_requests swap
	json 'select(.method == "POST") | .body | fromjson | .messages[0].content' "Write a sorting function."
}

@test "a llama-swap that never answers is named" {
	captured kill-midstream
	url=$(mock_start swap '* * hang')
	run -2 capped llamavet triage --json --db webui.db --config config.yaml --log journal.export \
		--swap-url "$url" "$link"
	json "[.unread[].source] | index(\"llama-server's output\") != null" true
}

@test "an unknown id and a file that is no database are exit 3 and one line" {
	captured healthy
	triage nothing-like-it
	[[ $status -eq 3 && ${#lines[@]} -eq 1 ]]
	has nothing-like-it
	run -3 llamavet triage --db config.yaml "$link"
	[ "${#lines[@]}" -eq 1 ]
	has "not a"
	run -3 --separate-stderr llamavet triage --json --db config.yaml "$link"
	json .status unknown
}
