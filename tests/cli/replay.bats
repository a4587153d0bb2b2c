#!/usr/bin/env bats
# llamavet-replay against mock servers. tests/stack/test_replay.py has the real ones.
# shellcheck disable=SC2030,SC2031 # each test has its own environment, as is meant

load common
load mock
load gpu

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "$FIXTURES"/replay/*.http .
	echo '{"model": "a", "stream": true, "messages": [{"role": "user", "content": "Hi"}]}' >req.json
	GOOD=raw=healthy-stream.http CUT=raw=kill-midstream.http
	EVENT='data: {"choices":[{"delta":{"content":"a"}}]}'
}

teardown() {
	mock_stop
}

# swap ROUTE...: starts a mock and makes it this test's llama-swap.
swap() {
	LLAMAVET_SWAP_URL=$(mock_start swap "$@")
	export LLAMAVET_SWAP_URL
}

# posted NAME FILTER: what jq makes of each POST that the mock got.
posted() {
	mock_requests "$1" | jq -rc "select(.method == \"POST\") | $2"
}

# running MODEL PROXY: a route on which llama-swap says that the model is loaded.
running() {
	printf '{"running":[{"model":"%s","state":"ready","proxy":"%s","cmd":"%s"}]}' \
		"$1" "$2" "llama-server --api-key inner-key-1" >running.json
	echo "GET /running file=running.json"
}

@test "every recorded answer has its outcome and cause, in random pieces" {
	local routes=() name outcome code content cause
	for name in *.http; do
		routes+=("POST /$name/* raw=$name seed=$name")
	done
	swap "${routes[@]}"
	while read -r name outcome code content cause; do
		run --separate-stderr llamavet-replay --json --swap-url "$LLAMAVET_SWAP_URL/$name.http" req.json
		json '[.hops[0] | .outcome, .http_status, .content_events] + [.findings[0].cause // "none"]' \
			"[\"$outcome\",$code,$content,\"$cause\"]"
		[ "$status" = "$([ "$outcome" = complete ] && echo 0 || echo 2)" ]
	done < <(tail -n +2 "$FIXTURES/replay/expected.tsv")
}

@test "the text has the verdict, the figures and the fix" {
	swap "POST * times=1 $GOOD" "POST * $CUT"
	run -0 llamavet-replay req.json
	[ "${lines[0]}" = "OK: complete through llama-swap" ]
	has "tokens/s 103.0 prompt tokens 39 reply tokens 24"
	has "finish reason length ended with the end marker"
	run -2 llamavet-replay - <req.json
	[ "${lines[0]}" = "CRITICAL: the request to llama-swap failed: cut" ]
	has "no finish reason or end marker"
	has "Fix:"
}

@test "a server that is down is critical, and one that never answers hits a limit" {
	run -2 llamavet-replay --json --swap-url "$(closed_url)" req.json
	json '[.hops[0].outcome, .findings[0].cause]' '["refused","no-connection"]'
	run -2 llamavet-replay --json --swap-url "$(closed_url)" --via server -m a --fill 90%
	json '.hops[0].outcome' refused
	swap "POST * hang"
	run -2 llamavet-replay --json --timeout 0.3 req.json
	json '.hops[0].outcome' timeout
	run -2 llamavet-replay --json --idle-timeout 0.3 req.json
	json '.hops[0].outcome' stalled
}

@test "a web page or a redirect ends unfinished, but is not taken for a server that died" {
	swap "POST /page/* type=text/html 'body=<title>Sign in</title>'" \
		"POST /moved/* status=302 header=Location:/login" "POST * status=502 body=oops hang"
	local filter='[.hops[0].outcome, .findings[0].cause, .hops[0].error]'
	run -2 llamavet-replay --json --swap-url "$LLAMAVET_SWAP_URL/page" req.json
	json "$filter" '["cut","stream-malformed","neither events nor JSON: Sign in"]'
	run -2 llamavet-replay --json --swap-url "$LLAMAVET_SWAP_URL/moved" req.json
	json "$filter" '["cut","stream-malformed","moved to /login"]'
	run -2 capped llamavet-replay --json req.json
	json "$filter" '["http-error","unexplained","oops"]'
}

@test "an endless line and an endless stream hit their limits" {
	local filler
	filler=$(printf '%01000d' 0)
	swap "POST /line/* body=data: endless=x" "POST /stream/* endless=':$filler\\n'"
	run -2 capped llamavet-replay --swap-url "$LLAMAVET_SWAP_URL/line" req.json
	has "over the limit of 16"
	run -2 capped llamavet-replay --swap-url "$LLAMAVET_SWAP_URL/stream" req.json
	has "over the limit of 256"
}

@test "Ctrl-C prints what was seen" {
	swap "POST * endless='$EVENT\\n\\n' pause=0.001"
	llamavet-replay --json --save saved req.json >out.json &
	wait_for test -s saved
	kill -INT $!
	wait $! || [ $? = 3 ]
	run cat out.json
	json '[.status, .hops[0].outcome, .hops[0].events > 0]' '["unknown","interrupted",true]'
}

@test "a request file is sent byte for byte, also from under a BOM, CRLF and a prompt" {
	swap "POST * $GOOD"
	printf '\xef\xbb\xbf$ cat {req}.json\r\n\r\n%s  \r\n$ \r\n' "$(cat req.json)" >"ré q.json"
	run -0 llamavet-replay req.json
	run -0 llamavet-replay "ré q.json"
	[ "$(posted swap .body | grep . | sort -u)" = "$(cat req.json)" ]
}

@test "the endpoint follows from the body" {
	local body
	swap "POST * $GOOD"
	for body in '"prompt":"x"' '"input":"x"' '"input":"x","stream":true' '"messages":[],"system":"x"'; do
		run -0 llamavet-replay <<<"{$body}"
	done
	run -0 llamavet-replay -m a -p x --path completion
	[ "$(posted swap .path | xargs)" = "/v1/completions /v1/embeddings /v1/responses /v1/messages /completion" ]
}

@test "bad input is exit 3 and sends nothing" {
	swap "POST * $GOOD"
	echo '{"messages": [' >broken.json
	run -3 llamavet-replay broken.json
	has "broken.json: invalid JSON"
	run -3 llamavet-replay missing.json
	has "No such file"
	run -3 llamavet-replay - <<<'[]'
	has "JSON object"
	run -3 llamavet-replay req.json --set novalue
	has KEY=VALUE
	run -3 llamavet-replay req.json --fill 900%
	has "up to 200%"
	run -3 llamavet-replay req.json --parallel 257
	has "256 requests at once"
	run -3 llamavet-replay req.json --save ./req.json
	has "the request itself"
	run -3 llamavet-replay req.json --save kept --save-request kept
	has "a file each"
	run -3 capped llamavet-replay /dev/zero
	has "64"
	[ -z "$(mock_requests swap)" ]
}

@test "a capture is sent to its own path with its exact bytes" {
	printf '{"req_path":"/v1/messages","req_body":"%s"}' "$(base64 -w0 req.json)" >capture.json
	swap "GET /api/captures/7 file=capture.json" "POST /v1/messages raw=messages-stream.http"
	run -0 llamavet-replay --capture 7
	[ "$(posted swap .body)" = "$(cat req.json)" ]
	run -3 llamavet-replay --capture 8
}

@test "the key is sent but never shown, and escape sequences do not get out" {
	export LLAMAVET_SWAP_KEY=hush-hush-1
	printf '{"error":"bad \\u001b]0;x\\u0007 key hush-hush-1"}' >error.json
	swap "POST * token=hush-hush-1 status=500 file=error.json"
	run -2 llamavet-replay req.json --save saved
	has "HTTP 500"
	lacks hush-hush
	lacks $'\e'
	run ! grep -q hush-hush saved
}

@test "--curl makes the same request through a shell, and sends nothing itself" {
	export LLAMAVET_SWAP_KEY=hush-hush-1
	# shellcheck disable=SC2016
	local prompt='it'\''s $(touch pwned) `touch pwned` \n'$'\n\e[2J'
	swap "POST * token=hush-hush-1 $GOOD"
	run -0 llamavet-replay --curl -m a -p "$prompt"
	lacks hush-hush
	[ -z "$(mock_requests swap)" ]
	sh -c "$output" | grep -q DONE
	[ "$(posted swap '.body | fromjson | .messages[0].content')" = "$prompt" ]
	[ ! -e pwned ]
	printf '{"prompt":"%0200000d"}' 0 | llamavet-replay --curl | sh | grep -q DONE
}

@test "--save keeps every byte with its time, and says if it could not" {
	swap "POST * raw=healthy-loading-state.http seed=1"
	run -0 llamavet-replay req.json --save saved
	curl -s -d x "$LLAMAVET_SWAP_URL/" | cmp - <(jq -j '.data // empty' saved)
	[ "$(jq -sc '[(.[:-1] | map(.ms) | . == sort), .[-1].version, .[-1].outcome]' saved)" = '[true,1,"complete"]' ]
	[ "$(stat -c %a saved)" = 600 ]
	run -3 llamavet-replay req.json --save /dev/full
	has "No space left"
}

@test "it says beforehand which model will be evicted" {
	cat >config.yaml <<-'END'
		models:
		  a: {cmd: "x ${PORT}"}
		  b: {cmd: "x ${PORT}", aliases: [bee]}
		  c: {cmd: "x ${PORT}"}
		groups:
		  both: {swap: false, members: [b, c]}
	END
	swap "$(running b http://localhost:1)" "POST * $GOOD"
	run -0 llamavet-replay --config config.yaml req.json
	[ "${lines[0]}" = "llamavet-replay: this request will evict b" ]
	run -0 llamavet-replay --config config.yaml req.json -m c
	lacks evict
	run -0 llamavet-replay --config config.yaml req.json -m bee
	lacks evict
	run -0 llamavet-replay req.json
	has "may evict b"
}

@test "--repeat and --parallel count the failures" {
	swap "POST * every=4 raw=concurrency-limit-v205.http" "POST * $GOOD"
	run -2 llamavet-replay --json --repeat 2 --parallel 4 --save saved req.json
	json '[.hops[0] | .outcome, .sent, .failed, (.runs | length)]' '["http-error",8,2,8]'
	json '[.findings[] | .cause, .count]' '["concurrency-limit",2]'
	[ "$(jq -s 'map(.outcome // empty) | length' saved)" = 8 ]
}

@test "--compare clears a false lead and confirms a true one" {
	swap "POST * contains=hot $CUT" "POST * $GOOD"
	run -0 llamavet-replay req.json --compare --set kwargs.think=false
	has "complete with and without kwargs.think=false"
	[ "$(posted swap '.body | fromjson | .kwargs' | xargs)" = "null {think:false}" ]
	run -2 llamavet-replay req.json --compare --set mood=hot
	has "fails only with mood=hot"
	has "outcome complete cut"
	run -2 llamavet-replay -m a -p hot --compare --set stream=
	has "so that is not the cause"
}

@test "--shrink finds the message that breaks a history" {
	jq -n '{model: "a", messages: [range(21) | {role: ["user", "assistant"][. % 2], content: "m\(.)."}]}' >long.json
	echo '{"prompt": "p", "tokens": [1, 2, 3]}' >count.json
	swap "POST /upstream/a/* file=count.json" "POST * contains=m9. raw=template-rejects-both.http" "POST * $GOOD"
	run -2 llamavet-replay --json --shrink --save-request small.json long.json
	json '.shrink | [.messages, .first_message, .last_message, .tokens]' '[3,9,11,3]'
	[ "$(jq -c '[.messages[].content]' small.json)" = '["m8.","m9.","m10."]' ]
}

@test "--hops gives each hop its own key and body, and nothing for Open WebUI to store" {
	export LLAMAVET_SWAP_KEY=swap-key-1 LLAMAVET_WEBUI_TOKEN=webui-key-1
	echo '{"data": [{"id": "other"}, {"id": "box.a"}]}' >models.json
	# shellcheck disable=SC2016
	echo 'models: {a: {cmd: "x ${PORT}", useModelName: inner}}' >config.yaml
	server=$(mock_start server "POST * token=inner-key-1 $GOOD")
	webui=$(mock_start webui "GET /api/models file=models.json" "POST /api/chat/completions token=webui-key-1 $CUT")
	swap "$(running a "$server")" "GET /upstream/a/health" "POST * token=swap-key-1 $GOOD"
	run -2 llamavet-replay --json --hops --config config.yaml --webui-url "$webui" req.json \
		--set chat_id=c --set parent_id=null
	json '[.hops[].outcome, .first_failing_hop]' '["complete","complete","cut","webui"]'
	[ "$(posted server '.body | fromjson | .model')" = inner ]
	[ "$(posted webui '.body | fromjson | [.model, keys]')" = '["box.a",["messages","model","stream"]]' ]
}

@test "a server whose port is closed to us is reached through llama-swap" {
	swap "$(running a "$(closed_url)")" "POST /upstream/a/v1/chat/completions $GOOD"
	run -0 llamavet-replay --via server req.json
}

@test "llama-swap's key does not go to a server on another host" {
	export LLAMAVET_SWAP_KEY=swap-key-1
	server=$(mock_start server "POST * $GOOD")
	run -0 llamavet-replay --swap-url "$(closed_url)" --server-url "${server/127.0.0.1/localhost}" req.json
	run -0 llamavet-replay --server-url "$server" req.json
	[ "$(posted server .headers.authorization | xargs)" = "null Bearer swap-key-1" ]
}

@test "a hop that cannot be tried is named, and the rest go on" {
	swap "POST * $GOOD" "GET /upstream/* times=1 status=501"
	run -0 llamavet-replay --json --hops req.json
	json '[[.hops[].hop], [.unread[].source]]' '[["swap"],["llama-server","Open WebUI"]]'
	LLAMAVET_WEBUI_TOKEN=$'two\nlines' run -0 llamavet-replay --hops --webui-url "$LLAMAVET_SWAP_URL" req.json
	has "line break"
}

@test "free VRAM is sampled while the answer streams" {
	fake_gpu 'gpu 11643 NVIDIA GeForce GTX 1080 Ti' "process $$ 6000"
	swap "POST * $GOOD"
	run -0 llamavet-replay --json req.json
	json '.vram[0] | [.total_mib, .least_free_mib]' '[11163,5163]'
	# A driver that the loader would find is not seen from under another root.
	export LD_LIBRARY_PATH=$LLAMAVET_GPU_ROOT
	LLAMAVET_GPU_ROOT=$PWD run -0 llamavet-replay --json req.json
	json .vram '[]'
}
