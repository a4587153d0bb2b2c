#!/usr/bin/env bats
# llamavet-check: what it finds, when it speaks, and that it loses no alert.
# shellcheck disable=SC2016 # ${PORT} is llama-swap's

load common
load gpu
load mock
load models
load swap

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	SMALL=$(model llama-3.2-3b-q4_k_m)
	STATE=$XDG_STATE_HOME/llamavet
	export LLAMAVET_CONFIG=$PWD/config.yaml LLAMAVET_GPU_MEMORY=11000
	config
}

teardown() {
	mock_stop
	pretend_stop
}

# config [LINE...]: one healthy model, and these lines below it.
config() {
	printf '%s\n' 'models:' '  small:' "    cmd: /bin/true --port \${PORT} -m $SMALL -c 2048" \
		"$@" >config.yaml
}

broken() {
	config '  gone:' '    cmd: /bin/true --port ${PORT} -m /absent/model.gguf'
}

# swap [ROUTE...]: a llama-swap whose /running is the file running.json.
swap() {
	echo '{"running": []}' >running.json
	LLAMAVET_SWAP_URL=$(mock_start swap "$@" "GET /running file=$PWD/running.json" \
		'GET /v1/models body={\"data\":[{\"id\":\"coder\"}]}')
	export LLAMAVET_SWAP_URL
}

# logged AGO MESSAGE...: appends journal lines of that many seconds ago to swap.log.
logged() {
	local stamp
	stamp=$(date -d "-$1 seconds" +%FT%T%z)
	shift
	printf '%s\n' "${@/#/$stamp box llama-swap[7]: }" >>swap.log
}

crash() {
	logged "$1" '[INFO] <small> Health check passed on http://localhost:5800/health'
	logged "$(($1 - 5))" '[WARN] <small> upstream process exited unexpectedly'
	logged "$(($1 - 100))" '[INFO] Request 127.0.0.1 "GET /running HTTP/1.1" 200 15 "" 9µs'
}

@test "a healthy stack gives one line by the plugin guidelines, and is only looked at" {
	swap
	unset LLAMAVET_GPU_MEMORY
	fake_gpu 'gpu 11643 NVIDIA GeForce GTX 1080 Ti'
	run -0 llamavet-check --webui-url "$(mock_start webui 'GET /health body={}')"
	local text=${lines[0]%% | *} number='[0-9]+(\.[0-9]+)?'
	[[ $text == 'LLAMAVET OK: '* && ${#text} -lt 80 ]]
	for datum in ${lines[0]#* | }; do
		[[ $datum =~ ^[a-z0-9_]+=$number(s|B)?\;($number:)?\;\;0(\;$number)?$ ]] || fail "$datum"
	done
	has 'models=1;'
	has 'free_gpu0='
	run -0 mock_requests swap
	json '[.method, .path] | join(" ")' 'GET /running'
}

@test "mistakes in the config are found before anything fails" {
	head -c 9000000 "$SMALL" >cut.gguf
	config '    TTL: 5' \
		'  big:' "    cmd: /bin/true --port \${PORT} -m $SMALL -c 131072 -ngl 99" \
		'  cut:' "    cmd: /bin/true --port \${PORT} -m $PWD/cut.gguf -c 512" \
		'  gone:' '    cmd: /bin/true --port ${PORT} -m /absent/a|b.gguf' \
		'  lost:' '    cmd: /absent/vllm --port ${PORT}' \
		'  port:' "    cmd: /bin/true --port 9001 -m $SMALL -c 512" \
		'    proxy: http://localhost:9002'
	run -2 llamavet-check --json
	json '[.findings[] | .model + " " + .cause] | sort | join(",")' "big gpu-oom-kv,\
cut corrupt-gguf,gone model-file-unreadable,lost command-not-found,port proxy-port-mismatch,\
small config-key-ignored"
	run -2 llamavet-check
	[[ $(tr -cd '|' <<<"$output") == '|' ]]
}

@test "cron hears of a problem once, and once of its recovery" {
	run -0 llamavet-check --cron
	[[ -z $output ]]
	broken
	run -2 llamavet-check
	run -2 llamavet-check --cron
	has 'CRITICAL: model-file-unreadable (proved), model gone'
	run -2 llamavet-check --cron
	[[ -z $output ]]
	config
	run -0 llamavet-check --cron
	[[ $output == 'RECOVERED: model-file-unreadable (gone)' ]]
	run -0 llamavet-check --cron
	[[ -z $output ]]
}

@test "a problem that cannot be looked for has not recovered" {
	broken
	run -2 llamavet-check --cron
	echo 'models: [' >config.yaml
	run -2 llamavet-check --cron
	has config-error
	lacks RECOVERED
	rm config.yaml
	run -1 llamavet-check --cron
	has 'source-unreadable'
	lacks RECOVERED
}

@test "a file that is cut after a clean run is noticed" {
	cp --sparse=always "$SMALL" own.gguf
	SMALL=$PWD/own.gguf config
	run -0 llamavet-check
	truncate -s -1 own.gguf
	run -2 llamavet-check
	has corrupt-gguf
}

@test "a service that refuses or never answers is critical, within the deadline" {
	run -2 llamavet-check --json --swap-url "$(closed_url)"
	json '.findings[0] | [.cause, .subject]' '["service-down","llama-swap"]'
	run -2 capped llamavet-check --json -t 3 --webui-url "$(mock_start webui 'GET * hang')"
	json '.findings[0] | [.cause, .subject]' '["service-down","Open WebUI"]'
	has 'It hangs'
}

@test "a source that hangs is left behind" {
	mkfifo swap.log
	run -1 capped llamavet-check -t 3 --log swap.log
	has 'Nothing is known of journal: no answer within the timeout'
}

@test "with nothing to read it does not say healthy" {
	rm config.yaml
	unset LLAMAVET_GPU_MEMORY
	fake_gpu 'gpu 11643 NVIDIA GeForce GTX 1080 Ti'
	run -3 llamavet-check
	has 'LLAMAVET UNKNOWN: no source could be read'
	run -3 llamavet-check --margin lots
	has 'LLAMAVET UNKNOWN: margin'
}

@test "a file that is named and cannot be read is a warning, until it is named no more" {
	for flag in --db --log; do
		run -1 llamavet-check --cron "$flag" absent
		has source-unreadable
		has 'absent'
		run -0 llamavet-check --cron --prometheus out.prom
		[[ -z $output ]]
		run -1 grep '^llamavet_problem' out.prom
	done
	: >empty.log
	run -0 llamavet-check --log empty.log
	run -3 llamavet-check --config absent
}

@test "a source that is left out on purpose is not missed" {
	run -0 llamavet-check --webui-url "$(mock_start webui 'GET /health body={}')"
	run -0 llamavet-check
}

@test "a server that answers is not called stopped" {
	run -0 llamavet-check --webui-url "$(mock_start login 'GET * status=401')"
	has 'HTTP 401'
	run -2 llamavet-check --swap-url "$(mock_start other)"
	has 'Something else answers there'
}

@test "an id that makes llama-swap drop every model is critical, and no config-error" {
	config '  3.5:' '    cmd: /bin/true ${PORT}'
	for program in check vram; do
		run -2 "llamavet-$program" --json
		json '[.findings[].cause]' '["config-key-ignored"]'
		has 'the id 3.5 needs quotes'
	done
}

@test "cron's short PATH loses no program, and --port=N is a port" {
	config '  other:' '    cmd: true --port=9001' '    proxy: http://localhost:9002'
	run -2 env PATH=/absent "$BIN/llamavet-check" --json
	json '[.findings[].cause]' '["proxy-port-mismatch"]'
}

@test "further drift is news while drift stands, and less of it is not" {
	sqlite3 -cmd 'PRAGMA synchronous = OFF' webui.db <"$FIXTURES/registry/schema-0.12.sql"
	LLAMAVET_SWAP_URL=$(mock_start swap "GET /v1/models file=$PWD/models.json" \
		'GET /running body={\"running\":[]}')
	export LLAMAVET_SWAP_URL LLAMAVET_DB=webui.db
	sqlite3 webui.db "REPLACE INTO config VALUES
		('openai.api_base_urls', '[\"$LLAMAVET_SWAP_URL/v1\"]', 1)"
	serve() {
		jq -n '{data: [{id: $ARGS.positional[]}]}' --args "$@" >models.json
		run -1 llamavet-check --cron
	}
	for more in a 'a b' 'a c' "$(echo m{10..21})" "$(echo m{10..22})"; do
		read -ra ids <<<"$more"
		serve "${ids[@]}"
		has registry-drift
		serve "${ids[@]}"
		[[ -z $output ]]
	done
	serve m{11..22}
	[[ -z $output ]]
}

@test "the config's key opens a llama-swap on this machine" {
	config 'apiKeys: [hunter2-key]'
	swap 'GET /running token=hunter2-key body={\"running\":[]}' 'GET * status=401'
	run -0 llamavet-check --json
	json '.read | index("llama-swap") != null' true
}

@test "a model that stays starting is stuck" {
	swap
	echo '{"running": [{"model": "small", "state": "starting"}]}' >running.json
	run -0 llamavet-check
	jq '.["llama-swap"].changing["starting small"] -= 121e6' "$STATE/check.json" >aged
	mv aged "$STATE/check.json"
	run -2 llamavet-check
	has 'model-stuck (small)'
	mock_stop
	run -2 llamavet-check --json
	json '[.findings[].cause, .recovered[]]' '["service-down"]'
}

@test "a card that is full or gone is reported" {
	unset LLAMAVET_GPU_MEMORY
	ours=$(pretend llama-server --port 5800 -m "$SMALL" -c 2048)
	fake_gpu 'gpu 11643 NVIDIA GeForce GTX 1080 Ti' "process $ours 11100"
	run -1 llamavet-check
	has 'gpu-headroom-low (GPU 0)'
	has "small (pid $ours) holds 11,100 MiB"
	fake_gpu ''
	run -2 llamavet-check --json
	has 'This machine had 1 GPU, and now has 0'
	json .recovered '[]'
}

@test "an incident is told once, also when the log was rotated" {
	crash 900
	run -2 llamavet-check --cron --log swap.log
	has 'upstream-crash'
	run -0 llamavet-check --cron --log swap.log
	[[ -z $output ]]
	mv swap.log swap.log.1
	crash 400
	run -2 llamavet-check --cron --json --log swap.log
	json '.findings[0] | [.cause, .count, .event]' '["upstream-crash",1,true]'
}

@test "the end of a log that was rotated is read, and an empty new one is no fault" {
	crash 900
	run -2 llamavet-check --cron --log swap.log
	crash 700
	mv swap.log swap.log.1
	: >swap.log
	run -2 llamavet-check --cron --json --log swap.log
	json '[.findings[] | [.cause, .count]]' '[["upstream-crash",1]]'
	run -0 llamavet-check --cron --log swap.log
	[[ -z $output ]]
	crash 400
	run -2 llamavet-check --cron --log swap.log
}

@test "a script's own arguments are no bad flags" {
	config '  own:' "    cmd: /bin/true fast --port \${PORT} -m $SMALL -c 512"
	run -0 llamavet-check
}

@test "journald's files are read on from the cursor, also across a rotation and a vacuum" {
	if ! unshare --mount --net --pid --fork true; then
		skip 'needs root, for a journald of its own'
	fi
	run -0 unshare --mount --net --pid --fork --mount-proc "$BATS_TEST_DIRNAME/journald.sh" 3>&-
	[[ $output == $'first: a\nagain:\nnext: b\nrotated: c d\nvacuumed: e\nagain:' ]]
}

@test "a health timeout below a known load time is found" {
	logged 200000 '[INFO] <small> Health check passed on http://localhost:5800/health'
	logged 199998 '[INFO] Request 127.0.0.1 "POST /v1/chat/completions HTTP/1.1" 200 9 "" 1m32s'
	run -0 llamavet-check --log swap.log
	config 'healthCheckTimeout: 60'
	run -2 llamavet-check --log swap.log
	has 'health-check-timeout (small)'
	has 'Set healthCheckTimeout: 180'
}

@test "a failed reply and its incident are one finding, without the chat's text" {
	local case=$FIXTURES/stack/kill-before-token
	sqlite3 webui.db <"$case/webui.sql"
	check() {
		llamavet-check --cron --json --since @1 --db webui.db --log "$case/journal.export"
	}
	run check
	json '[.findings[] | select(.event) | [.cause, .evidence[0].source]]' \
		'[["upstream-crash","chat"]]'
	lacks 'sorting function'
	run check
	[[ -z $output ]]
}

@test "a line that quotes a chat is not passed on" {
	logged 900 '[INFO] <small> Health check passed on http://localhost:5800/health' \
		'srv operator(): got exception: Failed to parse input at pos 3: my diary says'
	logged 899 '[INFO] Request 127.0.0.1 "POST /v1/chat/completions HTTP/1.1" 500 9 "" 1s'
	run llamavet-check --json --log swap.log
	json '.findings | length > 0' true
	lacks diary
}

@test "output that is lost is repeated" {
	broken
	run -3 bash -c 'llamavet-check --cron >/dev/full'
	run -2 llamavet-check --cron
	has model-file-unreadable
}

@test "a state that cannot be written or read costs no alert" {
	crash 900
	for _ in 1 2; do
		run -2 bash -c 'ulimit -f 0; llamavet-check --cron --log swap.log'
		has upstream-crash
		has check-impaired
	done
	run -2 llamavet-check --cron --log swap.log
	truncate -s 20 "$STATE/check-alerts.json"
	run -2 llamavet-check --cron --log swap.log
	has upstream-crash
	has 'was damaged'
}

@test "a run that is killed costs no alert, and runs that overlap speak once" {
	broken
	swap 'GET /running times=1 hang'
	llamavet-check --cron -t 60 3>&- &
	wait_for test -s "$BATS_TEST_TMPDIR/mock/swap/requests.jsonl"
	run -3 llamavet-check --cron -t 0.2
	has 'another check still holds'
	kill -KILL $!
	run bash -c 'for i in 1 2 3 4; do llamavet-check --cron -t 60 & done; wait'
	[[ $(grep -c '^CRITICAL' <<<"$output") == 1 ]]
}

@test "a webhook that fails gets the news later, and its URL never shows" {
	broken
	hook=$(mock_start hook 'POST * times=1 status=500' 'POST * body={}')/private-topic
	run -2 llamavet-check --cron --notify "$hook"
	has 'The webhook failed'
	lacks private-topic
	run -2 llamavet-check --cron --notify "$hook"
	run -2 llamavet-check --cron --notify "$hook"
	run -0 mock_requests hook
	[[ ${#lines[@]} == 2 && ${lines[1]} == *'CRITICAL: model-file-unreadable (gone)'* ]]
}

@test "metrics keep an incident, and a model's name stays a label" {
	config '  "a\"b\\\n} 1":' '    cmd: /absent/x ${PORT}'
	crash 900
	run -2 llamavet-check --prometheus out.prom --log swap.log
	run -2 llamavet-check --prometheus out.prom --log swap.log
	run -0 cat out.prom
	has 'llamavet_status 2'
	has 'llamavet_incidents_total{cause="upstream-crash",model="small",severity="critical",subject=""} 1'
	has 'llamavet_problem{cause="command-not-found",model="a\"b\\ } 1",'
	run -2 llamavet-check --prometheus absent/out.prom
	has 'The metrics file failed'
}

@test "a probe asks the model, and reports a stream that is cut" {
	echo 'data: {"choices":[{"delta":{"content":"Hi"}}]}'$'\n' >cut.sse
	swap "POST /v1/chat/completions type=text/event-stream file=$PWD/cut.sse"
	run -2 llamavet-check --json --probe small
	json '.findings[0] | [.cause, .model]' '["stream-cut","small"]'
}
