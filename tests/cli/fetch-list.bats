#!/usr/bin/env bats
# llamavet-fetch: which quant to take
load common
load hub
load models

offer() {
	ln -s "$(model "$1")" "$REPO/$2"
}

coder() {
	offer qwen2.5-coder-14b-q4_k_m coder-Q4_K_M.gguf
	offer qwen2.5-coder-14b-q5_k_m coder-Q5_K_M.gguf
}

@test "recommends the quant that stays on a small card, and a better one for a large card" {
	coder
	run -0 llamavet-fetch org/repo --gpu 'GTX 1080 Ti' --ctx 8192
	[[ ${lines[0]} == "OK: Q4_K_M fits; expect "* ]]
	has "llamavet fetch org/repo:Q4_K_M"
	has "-c 8192 -ngl 99"
	run -0 llamavet-fetch --json org/repo --gpu 'RTX 4090' --ctx 8192
	json .recommended Q5_K_M
	json '.quants[0].tokens_per_second | .low < .likely and .likely < .high' true
	json '[.quants[].tokens_per_second.likely] | .[0] > .[1]' true
	[[ -z $(ls -A models) ]]
}

@test "the flags that it gives fit by llamavet-vram" {
	offer qwen3.5-35b-a3b-q8_0 moe-Q8_0.gguf
	run llamavet-fetch --json org/repo --gpu 'RTX 2080 Ti' --ctx 65536
	json '.quants[0] | [.fits, .context, any(.args[]; . == "--n-cpu-moe")]' '[true,65536,true]'
	mapfile -t flags < <(jq -r '.quants[0].args[]' <<<"$output")
	run -0 llamavet-vram --gpu 'RTX 2080 Ti' -- -m "$REPO/moe-Q8_0.gguf" "${flags[@]}"
}

@test "lists from the model's record, with or without sizes" {
	coder
	run -0 llamavet-fetch --json org/repo --gpu H100
	listed=$(jq -c .quants <<<"$output")
	for lacks in '"tree"' '"tree", "blobs"'; do
		faults "{\"plain\": [$lacks]}"
		run -0 llamavet-fetch --json org/repo --gpu H100
		json .quants "$listed"
	done
}

@test "reads one vocabulary, and no weights" {
	coder
	run -0 llamavet-fetch org/repo --gpu H100
	asked='map(select(.origin == "store" and (.path | test("Q5"))).headers.Range
		| [scan("[0-9]+") | tonumber] | .[1] - .[0]) | add'
	(($(requests "$asked") < 600000))
	(($(requests "${asked/Q5/Q4}") < 8000000))
}

@test "reads headers through cuts, of shards, and of another vocabulary" {
	publish a-Q4_0.gguf --tokens 20000 --seed 1
	publish a-Q8_0.gguf --tokens 20000 --seed 2 --shards 2 --kib 200
	faults '{"cut": [100000, 400000]}'
	run -0 llamavet-fetch --json org/repo --gpu H100
	json '[.quants[] | [.name, .fits, (.files | length)]]' '[["Q4_0",true,1],["Q8_0",true,2]]'
	json .context 4096
}

@test "says plainly when a model will be slow, or will not fit" {
	coder
	run -1 llamavet-fetch org/repo --gpu 'GTX 1080 Ti' --gpu-memory 4000
	has "This will be a slow specialist"
	run -2 llamavet-fetch --json org/repo --gpu none --host-memory 4G
	json '[.findings[0].cause, .recommended]' '["no-quant-fits",null]'
}

@test "a broken quant is named, and the others are judged" {
	publish a-Q4_0.gguf
	publish a-Q5_0.gguf --kib 16
	publish a-Q8_0.gguf --shards 2
	truncate -s -3 "$REPO/a-Q4_0.gguf"
	rm "$REPO/a-Q8_0-00002-of-00002.gguf"
	run -0 llamavet-fetch org/repo --gpu H100
	has "Recommended: Q5_0"
	has "is truncated on the server: 3 bytes are missing"
	has "lacks 1 of its shards"
	run -3 llamavet-fetch --list org/repo:Q4_0 --gpu H100
}

@test "refuses a repository without models, or with too many" {
	run -3 llamavet-fetch org/repo --gpu H100
	has "has no GGUF model"
	touch "$REPO"/m{1..201}.gguf
	run -3 capped llamavet-fetch org/repo --gpu H100
	has "over the limit of 200"
	faults '{"page": 0}'
	run -3 capped llamavet-fetch org/repo --gpu H100
	has "over the limit of 50 pages"
}

@test "counts the projector in, unless told not to" {
	coder
	publish mmproj-F16.gguf --architecture clip --kib 20480
	run -0 llamavet-fetch --json org/repo --gpu H100 --no-projector
	json .projector null
	without=$(jq '.quants[0].gpu_mib' <<<"$output")
	run -0 llamavet-fetch --json org/repo --gpu H100
	json '.quants[0].args[-2:]' '["--mmproj","mmproj-F16.gguf"]'
	json ".quants[0].gpu_mib >= $without + 20" true
}

@test "the history narrows the speeds, and a fast fleet makes a specialist" {
	coder
	ask=(llamavet-fetch org/repo --gpu 'GTX 1080 Ti' --ctx 8192 --state-dir state)
	run -0 "${ask[@]}"
	mkdir -p state
	sqlite3 state/bench.db <"$ROOT/sql/bench/schema.sql"
	# This card proves to be half as fast as it should be: 3 GB a token at 45 tokens/s.
	for name in a b c; do
		sqlite3 state/bench.db "INSERT INTO result VALUES (NULL, 1, '$name', 'GTX 1080 Ti', '',
			'', 900, 1, 45, 1, 0, 0, 0, 0, 3000000000, 0, 484e9, 29, 0, 0)"
	done
	run -1 "${ask[@]}" --json
	json '[.findings[0].cause, .fleet_tokens_per_second]' '["slow-specialist",45]'
	json '.quants[0].tokens_per_second | .high < 20 and .high / .low < 1.4' true
}
