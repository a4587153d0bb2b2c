#!/usr/bin/env bats
# llamavet-fetch: downloads
load common
load hub

M="m-Q4_K_M.gguf"

# only NAME...: the folder holds these files, as the repository has them, and nothing else.
only() {
	local name
	for name; do cmp "$REPO/$name" "models/${name##*/}"; done
	[[ $(find models -mindepth 1 | wc -l) == "$#" ]] || fail "the folder holds: $(ls -A models)"
}

# Leaves a download of which some is done, and a hub that works again.
break_off() {
	faults '{"cut": [100000, 200000], "down_after": 1000000}'
	run -3 llamavet-fetch "$1" --retries 1
	has "are kept, and the same command goes on"
	[[ ! -e models/$M ]]
	faults '{}'
}

has_progress() {
	jq -e '.size > ([.missing[] | .to - .from] | add)' "models/$M.llamavet.json" &>/dev/null
}

@test "downloads a quant over several connections and verifies it" {
	publish $M --kib 6000
	publish m-Q8_0.gguf
	run -0 llamavet-fetch org/repo:q4_k_m
	has "the SHA-256 matches"
	only $M
	(($(requests 'map(select(.origin == "store") | .headers.Range) | unique | length') > 8))
	run -0 llamavet-fetch --json org/repo:Q4_K_M
	json '.files[] | [.state, .verified, .sha256]' \
		"[\"present\",true,\"$(sha256sum "$REPO/$M" | cut -c-64)\"]"
}

@test "takes all shards and the projector, from a listing of many pages" {
	publish "Q8_0/mé l-Q8_0.gguf" --shards 3
	publish mmproj-F32.gguf --architecture clip
	publish mmproj-F16.gguf --architecture clip
	faults '{"page": 2}'
	run -0 llamavet-fetch "$HF_ENDPOINT/org/repo/blob/main/Q8_0/m%C3%A9%20l-Q8_0-00002-of-00003.gguf?x=1"
	only "Q8_0/mé l-Q8_0-0000"{1,2,3}-of-00003.gguf mmproj-F16.gguf
	has "--mmproj models/mmproj-F16.gguf"
	rm models/*
	run -0 llamavet-fetch org/repo:Q8_0 --no-projector
	only "Q8_0/mé l-Q8_0-0000"{1,2,3}-of-00003.gguf
}

@test "leaves another model's projector of the same name alone" {
	publish $M
	publish mmproj-F16.gguf --architecture clip --seed 1
	cp "$REPO/mmproj-F16.gguf" theirs
	cp theirs models/mmproj-F16.gguf
	publish mmproj-F16.gguf --architecture clip --seed 2
	run -0 llamavet-fetch org/repo:Q4_K_M --force
	cmp theirs models/mmproj-F16.gguf
	cmp "$REPO/mmproj-F16.gguf" models/repo-mmproj-F16.gguf
}

@test "survives a hundred cuts" {
	publish $M --kib 6000
	faults '{"cut": [0, 100000]}'
	run -0 llamavet-fetch org/repo:Q4_K_M
	only $M
	(($(requests 'map(select(.origin == "store")) | length') > 100))
}

@test "resumes after a kill, and lets no second process in meanwhile" {
	publish $M --kib 8000
	faults '{"stall": 8}'
	llamavet-fetch org/repo:Q4_K_M --stall 10m 3>&- &
	wait_for has_progress
	run -3 llamavet-fetch org/repo:Q4_K_M
	has "another llamavet-fetch is downloading"
	kill -KILL $!
	wait $! || true
	[[ ! -e models/$M ]]
	faults '{}'
	run -0 llamavet-fetch --json org/repo:Q4_K_M
	json '.files[0].resumed_bytes > 0' true
	only $M
}

@test "ends cleanly on a signal" {
	publish $M --kib 8000
	faults '{"stall": 8}'
	llamavet-fetch --json org/repo:Q4_K_M --stall 10m >report.json 3>&- &
	wait_for has_progress
	kill -TERM $!
	wait $! || [[ $? == 3 ]]
	run cat report.json
	json '[.error, .files[0].state]' '["interrupted","partial"]'
}

@test "drops connections that fall silent or trickle" {
	publish $M --kib 1000
	faults '{"stall": 1, "trickle": 1}'
	run -0 capped llamavet-fetch org/repo:Q4_K_M --stall 0.5 --retries 50
	only $M
}

@test "waits as long as a 429 asks" {
	publish $M
	faults '{"busy": {"api": 1}, "wait": {"RateLimit": "\"api\";r=0;t=1"}}'
	run -0 llamavet-fetch org/repo:Q4_K_M
	[[ $(requests '.[1].time - .[0].time >= 1') == true ]]
	rm models/* mock/hub/requests.jsonl
	faults '{"busy": {"store": 1}, "wait": {"Retry-After": "2"}}'
	run -0 llamavet-fetch org/repo:Q4_K_M
	has "trying again in 2"
	[[ $(requests 'map(select(.origin == "store")) | .[2].time - .[1].time >= 2') == true ]]
	faults '{"busy": {"api": 9}, "wait": {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}}'
	run -3 capped llamavet-fetch org/repo:Q4_K_M
	has "the server asks for a wait of"
}

@test "never splices a file that changed between two runs" {
	for source in org/repo:Q4_K_M "$STORE/$M"; do
		publish $M --kib 4000 --seed 1
		rm -f models/*
		break_off "$source"
		publish $M --kib 4000 --seed 2
		run -0 llamavet-fetch --json "$source"
		json '.files[0].resumed_bytes' 0
		only $M
	done
}

@test "never splices a file that changes under way, with or without a digest" {
	for source in "$STORE/$M" org/repo:Q4_K_M; do
		publish $M --kib 4000 --seed 1
		publish $M.next --kib 4000 --seed 2
		rm -f models/*
		faults '{"cut": [100000, 200000], "swap_after": 1000000}'
		run -0 llamavet-fetch "$source"
		has "starting over"
		only $M
	done
}

@test "throws away what has the wrong digest" {
	publish $M --kib 100
	faults '{"flip": 50000}'
	run -2 llamavet-fetch --json org/repo:Q4_K_M
	json '.findings[0].cause' checksum-mismatch
	only
	run -2 llamavet-fetch "$STORE/$M" --expect "$(sha256sum "$REPO/$M" | cut -c-64)"
	only
}

@test "starts over if the kept bytes were damaged" {
	publish $M --kib 4000
	break_off org/repo:Q4_K_M
	dd if=/dev/zero of=models/$M.llamavet.part bs=1M count=3 conv=notrunc status=none
	run -0 llamavet-fetch org/repo:Q4_K_M
	has "starting over"
	only $M
}

@test "believes only synced bytes after a reboot, and no state that makes no sense" {
	publish $M --kib 4000
	break_off org/repo:Q4_K_M
	cp -r models kept
	for edit in '.boot = "earlier"' '.missing[0].to = 1e12' '.missing += .missing' '"junk"'; do
		cp kept/* models
		jq -c "$edit" kept/$M.llamavet.json >models/$M.llamavet.json
		run -0 llamavet-fetch --json org/repo:Q4_K_M
		json '.files[0].resumed_bytes' 0
		only $M
		rm models/*
	done
	cp kept/* models
	jq -c '.version = 2' kept/$M.llamavet.json >models/$M.llamavet.json
	run -3 llamavet-fetch org/repo:Q4_K_M
	has "from a newer llamavet"
	cmp {kept,models}/$M.llamavet.part
}

@test "goes on from what another program left under the final name" {
	publish $M --kib 2000
	head -c 1500000 "$REPO/$M" >models/$M
	run -0 llamavet-fetch --json org/repo:Q4_K_M
	json '.files[0].resumed_bytes' 1500000
	only $M
	echo '<html>' >models/$M
	run -0 llamavet-fetch org/repo:Q4_K_M
	only $M
}

@test "replaces a whole model only when forced" {
	publish $M --seed 1
	cp "$REPO/$M" old
	cp old models/$M
	publish $M --seed 2
	run -3 llamavet-fetch org/repo:Q4_K_M
	has "--force replaces it"
	cmp old models/$M
	run -0 llamavet-fetch org/repo:Q4_K_M --force
	only $M
}

@test "copes with a server that has no ranges, or no versions" {
	publish $M --kib 1000
	faults '{"plain": ["ranges"], "stall": 1}'
	run -0 llamavet-fetch "$STORE/$M" --stall 1
	has "there is no SHA-256 to compare with"
	only $M
	rm models/*
	faults '{"plain": ["etag"], "stall": 1}'
	run -0 llamavet-fetch "$STORE/$M" --stall 1
	has "starting over"
	has "--expect SHA256 allows resuming"
	only $M
	rm models/*
	faults '{"plain": ["etag"], "cut": [0, 100000]}'
	run -0 llamavet-fetch "$STORE/$M" --expect "$(sha256sum "$REPO/$M" | cut -c-64)"
	only $M
}

@test "verifies a download from any part of the hub's API" {
	publish $M --kib 2000
	for lacks in tree record 'tree blobs etag keep-alive' 'tree etag linked-etag' 'ranges etag'; do
		rm -f models/*
		faults "{\"plain\": [\"${lacks// /\", \"}\"]}"
		run -0 llamavet-fetch org/repo:Q4_K_M
		has "the SHA-256 matches"
		only $M
	done
}

@test "follows a link to a mirror that lists nothing" {
	publish $M --shards 2
	faults '{"plain": ["tree", "record"]}'
	run -0 llamavet-fetch "$HF_ENDPOINT/org/repo/resolve/main/m-Q4_K_M-00001-of-00002.gguf"
	has "the SHA-256 matches"
	only m-Q4_K_M-0000{1,2}-of-00002.gguf
	cp "$REPO"/*1-of* hub/org/top.gguf
	HF_ENDPOINT=${STORE%/org/repo} run llamavet-fetch "${STORE%/repo}/top.gguf"
	cmp hub/org/top.gguf models/top.gguf
}

@test "a file is on the disk before it gets its name" {
	strace -o /dev/null true || skip "strace does not work here"
	publish $M
	ASAN_OPTIONS=detect_leaks=0 strace -qqy -o calls -e trace=fsync,/^rename \
		llamavet-fetch org/repo:Q4_K_M
	[[ $(<calls) == fsync*"$M.llamavet.part>)"*rename*"models/$M\")"* ]]
}

@test "gives the token to the hub alone, and prints it nowhere" {
	publish $M
	faults '{"token": "s3cret-t0ken-value"}'
	run -3 llamavet-fetch org/repo:Q4_K_M
	has "gated: accept its terms and set HF_TOKEN"
	HF_TOKEN=$'s3cret-t0ken-value\r\n' run -0 llamavet-fetch --json org/repo:Q4_K_M
	lacks s3cret
	HF_TOKEN=s3cret-t0ken-value run -0 llamavet-fetch "$STORE/$M" --force
	[[ $(requests 'map(select(.headers.Authorization).origin) | unique') == '["hub"]' ]]
	mkdir home
	echo s3cret-t0ken-value >home/token
	HF_HOME=home run -0 llamavet-fetch org/repo:Q4_K_M --discovery on
}

@test "no remote name leaves the folder" {
	publish $M
	faults '{"extra": [{"type": "file", "size": 9, "path": "../../up-Q2_K.gguf"},
		{"type": "file", "size": 9, "path": "/abs-Q3_K.gguf"},
		{"type": "file", "size": 9, "path": "a/../../mmproj-F16.gguf"}]}'
	run -3 llamavet-fetch org/repo:Q2_K
	has "has no Q2_K; it has Q4_K_M"
	run -3 llamavet-fetch "$STORE/.."
	has "usable file name"
	run -0 llamavet-fetch "$STORE/..%2Frepo%2F$M"
	run -0 llamavet-fetch org/repo:Q4_K_M
	only $M
	rm models/*
	ln -s ../victim models/$M.llamavet.part
	run -3 llamavet-fetch org/repo:Q4_K_M
	[[ ! -e victim ]]
}

@test "checks the free space before it writes" {
	publish $M
	size=$(($(stat -f -c '%a * %S' .) + (1 << 36)))
	truncate -s $size "$REPO/$M" || skip "no sparse file of that size here"
	run -3 llamavet-fetch org/repo:Q4_K_M
	has "not enough space in models"
	only
}

@test "a disk that refuses the file ends it cleanly" {
	publish $M --kib 2000
	run -3 prlimit --fsize=1000000 llamavet-fetch org/repo:Q4_K_M
	has "File too large"
	only
}

@test "says what is wrong with the request or the server" {
	publish $M
	echo '<!doctype html><title>Log in</title>' >"$REPO/page.gguf"
	run -3 llamavet-fetch org/typo:Q4_K_M
	has "no such repository"
	run -3 llamavet-fetch org/repo@nope:Q4_K_M
	has "no such revision"
	run -3 llamavet-fetch "$STORE/page.gguf"
	has "is an HTML page"
	run -3 --separate-stderr llamavet-fetch --json ftp://127.0.0.1/m.gguf
	json .status unknown
	HF_ENDPOINT=$(closed_url) run -3 llamavet-fetch org/repo:Q4_K_M
	HF_ENDPOINT=$(mock_start mute 'GET * hang') run -3 capped llamavet-fetch org/repo --stall 0.1
	only
}

@test "reports a model that is broken on the server" {
	publish $M
	truncate -s -100 "$REPO/$M"
	run -2 llamavet-fetch org/repo:Q4_K_M
	has "100 bytes are missing"
	has "The server's own copy"
}
