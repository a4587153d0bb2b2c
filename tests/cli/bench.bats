#!/usr/bin/env bats
# llamavet-bench on a fake GPU and a server with chosen speeds. tests/stack has the real server.
# shellcheck disable=SC2030,SC2031 # each test sets its own variables
load common
load gpu
load mock
load models
load swap

setup() {
	export FAKE_DIR=$BATS_TEST_TMPDIR LLAMAVET_SERVER=$FIXTURES/bench/llama-server
	export LLAMAVET_BUILD=9222
	CARD='gpu 11643 NVIDIA GeForce GTX 1080 Ti'
	fake_gpu "$CARD"
	SMALL=$(model llama-3.2-3b-q4_k_m)
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	mock_stop
	pretend_stop
}

# Measures the small model; arguments come before its flags.
bench() {
	llamavet-bench "$@" "$SMALL" -- -c 8192 -ngl 99
}

# A zombie is gone too: nobody may be there to reap it.
gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

none_left() {
	local pid
	for pid in $(jq .pid starts); do
		gone "$pid" || return
	done
}

# hold MIB NAME: a process of that name holds that much of the card.
hold() {
	HOLDER=$(pretend "$2")
	fake_gpu "$CARD" "process $HOLDER $1"
}

@test "bench: runs a warm-up and rounds without the prompt cache, and stops its server" {
	FAKE_SPEED='[99, 30, 30, 32, 32, 34, 34][run]' FAKE_MIB=3200 run -0 bench --json
	json '.results[0] | [.model, .band, .build, .machine, .flags]' \
		'["llama-3.2-3b-q4_k_m","snappy","b9222-abc","GTX 1080 Ti","-c 8192 -ngl 99"]'
	json '.results[0].generation' '{"tokens_per_second":31.92,"spread":2}'
	json '.results[0] | [.prompt.tokens_per_second, .vram_mib, .timings_from]' '[400,3200,"response"]'
	json '.results[0] | .predicted_mib > 3076 and .predicted_mib < 3500 and .load_ms > 0' true
	[[ $(jq -sc 'map(.max_tokens)' requests) == '[50,150,300,150,300,150,300]' ]]
	[[ $(jq -sc 'map([.cache_prompt, .ignore_eos]) | unique' requests) == '[[false,true]]' ]]
	none_left
}

@test "bench: the text has the verdict, the figures and the entry within 80 columns" {
	FAKE_SPEED=12 FAKE_MIB=3200 run -0 bench --name 'my "small" one'
	[[ ${lines[0]} == 'OK: my "small" one generates 12.0 tokens/s, which is acceptable' ]]
	has 'GPU memory 3,200 MiB; predicted 3,'
	has '"my \"small\" one": cmd: |'
	has "--port \${PORT} -m $SMALL"
	[[ $(sed '/^The entry/,$d' <<<"$output" | wc -L) -le 80 ]]
	FAKE_SPEED=9.9 run -0 bench --rounds 1
	has 'which is sluggish'
}

@test "bench: warns of a sag, but not of the usual one or of one bad run" {
	FAKE_SPEED='30 if tokens == 150 else 21' run -1 bench --json
	json '[.findings[0].cause, .results[0].sag]' '["speed-sag",0.3]'
	FAKE_SPEED='30 if tokens == 150 else 27' run -0 bench
	FAKE_SPEED='5 if run == 4 else 30' run -0 bench
}

@test "bench: takes the timings from the log when the reply has none" {
	FAKE_FAULT=log-only FAKE_SPEED='[99, 20, 20, 20, 20][run]' run -0 bench --json --rounds 2
	json '.results[0] | [.timings_from, .generation.tokens_per_second, .prompt.tokens_per_second]' \
		'["log",20,400]'
	FAKE_FAULT=no-timings run -3 bench
	has 'nor its log has timings'
	none_left
}

@test "bench: starts nothing that does not fit, and says what would" {
	run -2 llamavet-bench --json "$SMALL" -- -c 131072 -ngl 99
	json '[.findings[0].cause, .results[0].state]' '["gpu-oom-kv","skipped"]'
	json '.findings[0].fix | test("-c|q8_0")' true
	[[ ! -e starts ]]
	run -0 llamavet-bench --force --rounds 1 "$SMALL" -- -c 131072 -ngl 99
}

@test "bench: names what holds the card, whatever card the settings name" {
	hold 9000 trainer
	LLAMAVET_GPU=H100 run -2 bench --gpu-memory 80000
	has "gpu-busy"
	has "trainer (pid $HOLDER) holds 9,000 MiB of the GTX 1080 Ti"
	has "Stop process $HOLDER"
	[[ ! -e starts ]]
}

@test "bench: does not measure what --fit would make of a card that a server holds" {
	hold 8500 llama-server
	run -2 llamavet-bench "$SMALL" -- -c 8192
	has '--fit would shrink it'
	[[ ! -e starts ]]
}

@test "bench: advises --unload when llama-swap's models are what is in the way" {
	hold 4000 trainer
	SERVED=$(pretend llama-server -m /m/coder.gguf)
	echo "process $SERVED 3900" >>"$FAKE_NVML"
	echo 'models: {coder: {cmd: "llama-server -m /m/coder.gguf", proxy: "http://127.0.0.1:1"}}' >config.yaml
	run -2 bench --config config.yaml
	has "llama-swap's model coder (pid $SERVED) holds 3,900 MiB"
	has 'Fix: Add --unload'
}

@test "bench: a file cut short is a finding, and is not started" {
	head -c 20000000 "$SMALL" >cut.gguf
	run -2 llamavet-bench --json cut.gguf
	json '.findings[0].cause' corrupt-gguf
	[[ ! -e starts ]]
}

@test "bench: explains a failed start, a crash, a server that is never ready and one that hangs" {
	FAKE_FAULT="exit:llama_model_load: error loading model: error loading model architecture: unknown model architecture: 'x'" \
		run -2 bench --json
	json '[.findings[0].cause, .results[0].state]' '["unknown-architecture","failed"]'
	FAKE_FAULT='exit:out of biscuits' run -2 bench --save-log saved.log
	has 'start-failed'
	has 'out of biscuits'
	has 'exit status 1'
	grep -q biscuits saved.log
	FAKE_FAULT='abort:CUDA error: out of memory' run -2 bench --json
	json '.findings[0].cause' gpu-oom-runtime
	FAKE_FAULT=never-ready run -2 bench --load-timeout 0.3
	has 'Raise --load-timeout'
	FAKE_FAULT=hang run -2 bench --timeout 0.3
	none_left
	run -3 llamavet-bench --fleet --json --state-dir /dev/null/x
	run -0 llamavet-bench --fleet --json
	json .fleet '[]'
}

@test "bench: its server does not outlive it, even behind a script and after SIGKILL" {
	printf '#!/bin/sh\n"%s" "$@"\nexit\n' "$LLAMAVET_SERVER" >wrapper
	chmod +x wrapper
	for case in TERM:hang KILL:stubborn; do
		rm -f requests
		FAKE_FAULT=${case#*:} llamavet-bench --server ./wrapper "$SMALL" -- -c 8192 3>&- 4>&- &
		wait_for test -s requests
		kill "-${case%:*}" $!
		wait_for none_left
		wait $! || true
	done
}

@test "bench: a sweep runs only what fits, and breaks a tie by headroom" {
	FAKE_SPEED='{31: 18.2, 32: 18.0}.get(flag("--n-cpu-moe"), 17)' \
		run -0 llamavet-bench --json --rounds 1 --sweep n-cpu-moe=24,28,31,32,40 --margin 0 \
		"$(model qwen3.5-35b-a3b-q8_0)" -- -c 8192 -ngl 99 --cpu-moe
	json '[.results[] | [.value, .state, .tied]]' \
		'[["24","skipped",false],["28","skipped",false],["31","measured",true],["32","measured",true],["40","measured",false]]'
	json .sweep.winner 32
	json '.entry | test("--n-cpu-moe 32") and (test(" --cpu-moe") | not)' true
	[[ $(wc -l <starts) == 3 ]]
	run -0 llamavet-bench --fleet --json
	json '[.fleet[].flags]' '["-c 8192 -ngl 99 --n-cpu-moe 32"]'
}

@test "bench: a sweep of n-cpu-moe finds the edge of the card by itself" {
	FAKE_SPEED='100 - 2 * flag("--n-cpu-moe")' run -0 llamavet-bench --json --rounds 1 \
		--sweep n-cpu-moe "$(model qwen3.5-35b-a3b-q8_0)" -- -c 8192 -ngl 99
	json '.results | [.[0].state, .[0].headroom_mib < 256, .[1].headroom_mib >= 256, .[-1].value]' \
		'["skipped",true,true,"40"]'
	json '.sweep.winner == .results[1].value' true
	run -3 bench --sweep n-cpu-moe
	has 'is dense'
}

@test "bench: a sweep of any flag, by prompt speed too; one in which nothing fits says why" {
	FAKE_SPEED='flag("-ub") / 10' run -0 bench --rounds 1 --sweep ub=256,512
	has '-ub 512 wins'
	FAKE_SPEED='flag("-ub") / 10' run -0 bench --rounds 1 --sweep ub=512,256 --by prompt
	has '-ub 256 wins'
	has 'at 400 prompt tokens/s'
	has '2 values tie on prompt speed'
	run -2 bench --sweep ub=256,512 --gpu-memory 1000
	has gpu-oom-weights
	run -3 bench --sweep ub=256,many
	has many
}

@test "bench: after an out-of-memory load a sweep tries nothing hungrier" {
	FAKE_FAULT='exit:llama_model_load: error loading model: unable to allocate CUDA0 buffer' \
		run -2 bench --json --sweep c=8192,16384,4096
	json '[.results[].state]' '["failed","skipped","failed"]'
	json '[.findings[].count]' '[2]'
}

@test "bench: a config entry runs with its flags and variables, but not its port, key or log" {
	cat >config.yaml <<-EOF
		models:
		  small:
		    cmd: $LLAMAVET_SERVER --port \${PORT} --host 0.0.0.0 -m $SMALL -c 4096 -ngl 99
		      --api-key sesame-open-1234 --log-file live.log
		    aliases: [tiny]
		    env: [FAKE_SPEED=44, LLAMA_ARG_API_PREFIX=/x]
	EOF
	LLAMAVET_SERVER='' run -0 llamavet-bench --rounds 1 --config config.yaml tiny -- -c 8192
	has 'small generates 44.0'
	has '+ cmd:'
	lacks sesame
	[[ $(jq -r '.argv[:-1] | join(" ")' starts) == "-m $SMALL -c 8192 -ngl 99 --host 127.0.0.1 --port" ]]
	[[ $(jq .env.LLAMA_ARG_API_PREFIX starts) == null ]]
	run -1 grep -r sesame "$XDG_STATE_HOME"
	run -3 llamavet-bench --config config.yaml large
	has 'which has: small'
}

@test "bench: does not run the commands of another user's llama-swap unasked" {
	[[ $EUID == 0 ]] || skip 'needs a second user'
	port=$(closed_url)
	echo "models: {small: {cmd: '$LLAMAVET_SERVER --port \${PORT} -m $SMALL -c 512'}}" >config.yaml
	pretend llama-swap >/dev/null
	setpriv --reuid 65534 --inh-caps +dac_override --ambient-caps +dac_override \
		"$PWD/pretend/llama-swap" -config "$PWD/config.yaml" -listen "${port#*//}" 3>&- 4>&- &
	echo $! >>pretend/pids
	wait_for grep -qx llama-swap "/proc/$!/comm"
	cat "/proc/$!/environ" >/dev/null || skip 'it cannot be inspected here'
	LLAMAVET_DISCOVERY=on run -3 llamavet-bench --swap-url "$port" small -- -ngl 99
	has 'runs as another user'
	[[ ! -e starts ]]
}

@test "bench: --unload puts the models back, also when interrupted, and is not done in vain" {
	url=$(mock_start swap 'GET /running body=''{\"running\":[{\"model\":\"coder\",\"state\":\"ready\"}]}' \
		'* *unload* body=OK' 'GET /upstream/coder/health body={}')
	run -2 llamavet-bench --unload --swap-url "$url" "$SMALL" -- -c 131072 -ngl 99
	run -1 grep unload <(mock_requests swap)
	FAKE_FAULT=hang llamavet-bench --unload --swap-url "$url" "$SMALL" -- -c 8192 3>&- 4>&- &
	wait_for test -s requests
	kill -TERM $!
	wait $! || true
	[[ $(mock_requests swap | jq -r .path | grep -v running | xargs) == *'unload /upstream/coder/health' ]]
	none_left
}

@test "bench: a llama-swap that is down or silent ends cleanly" {
	run -3 llamavet-bench --swap-url "$(closed_url)" coder
	url=$(mock_start swap 'GET /running body={\"running\":[]}' 'GET * status=404' 'POST * hang')
	run -2 llamavet-bench --json --timeout 0.3 --swap-url "$url" coder
	json '.results[0].state' failed
}

@test "bench: --fleet ranks the models and shows one that a build has slowed" {
	FAKE_BUILD=b7700 FAKE_SPEED=40 run -0 bench --rounds 1 --name coder
	FAKE_BUILD=b7700 FAKE_SPEED=8 run -0 bench --rounds 1 --name thinker
	FAKE_BUILD=b9222 FAKE_SPEED=7.9 run -0 bench --rounds 1 --name thinker
	FAKE_SPEED=99 run -0 bench --rounds 1 --name passing --no-history
	FAKE_BUILD=b9222 FAKE_SPEED=30 run -1 bench --rounds 1 --name coder
	has '25% slower on build b9222 than on b7700'
	run -1 llamavet-bench --fleet
	has 'coder 30.0 ████████████████████ SLOWED'
	has 'thinker 7.9 █████ sluggish'
	run -1 llamavet-bench --fleet --json
	json '[.fleet[] | [.model, .faster_before.build]]' '[["coder","b7700"],["thinker",null]]'
}

@test "bench: a history from a newer release, or a damaged one, is left alone and costs no result" {
	run -0 bench --rounds 1 --state-dir state
	python3 -c 'import sqlite3; sqlite3.connect("state/bench.db").execute("PRAGMA user_version = 9")'
	cp state/bench.db before
	run -0 bench --rounds 1 --state-dir state
	has 'generates 25.0'
	has 'written by a newer llamavet'
	cmp before state/bench.db
	echo 'not a database at all' >state/bench.db
	run -3 llamavet-bench --fleet --state-dir state
	has bench.db
}

@test "bench: --log tells the prompt's line from the generation's, however the log was saved" {
	FAKE_SPEED=12.5 run -0 bench --save-log plain.log
	{ printf '\xef\xbb\xbf$ llama-server\n\n'; sed 's/$/ \r/' plain.log; } >'é saved.log'
	for log in plain.log 'é saved.log'; do
		run -0 llamavet-bench --json --log "$log"
		json '.results[] | [.generation.tokens_per_second, .prompt.tokens_per_second, .replies, .band]' \
			'[12.5,400,7,"acceptable"]'
	done
	grep -v 'prompt eval' plain.log >half.log
	run -0 llamavet-bench --log half.log
	has '12.5 acceptable - 7'
	echo 'main: server is listening on http://127.0.0.1:8080' >idle.log
	run -3 llamavet-bench --log idle.log
}

@test "bench: wrong usage is named" {
	run -3 llamavet-bench
	run -3 llamavet-bench missing.gguf
	has 'cannot open missing.gguf'
	run -3 llamavet-bench .
	run -3 llamavet-bench -- -c 512
	has 'name no model'
	run -3 bench --rounds 101
	run -3 bench --served
	run -3 bench --server /nonexistent
	has 'cannot start /nonexistent'
	run -3 bench --unload
	has --swap-url
}
