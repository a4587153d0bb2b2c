#!/usr/bin/env bats
# llamavet-vram on one command line. Its accuracy is tested in tests/unit/llama-measured.c.
load common
load models
load gpu

setup() {
	NINE=$(model qwen3.5-9b-q6_k)
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[[ -z ${SERVER:-} ]] || kill "$SERVER"
}

# small OPTION... -- FLAG...: on an H100 with 11,000 MiB free, as in the measured runs.
small() {
	llamavet-vram --gpu H100 --gpu-memory 11000 --build 9222 "$@"
}

@test "a command line that fits has the server's own sizes, and no fixes" {
	run -0 small --json -- -m "$NINE" -c 32768 -ngl 99
	json '[.status, .fits, .findings, .fixes, .assumptions]' '["ok",true,[],[],[]]'
	json '.estimate.gpu | [.model_mib, .kv_mib, .rs_mib, .compute_mib]' '[6212.17,1024,201,501]'
	json '.estimate.host | [.model_mib, (.compute_mib | round)]' '[795.7,80]'
	json '.estimate[] | objects | select(.total_mib) | .total_mib - .model_mib - .kv_mib - .rs_mib
		- .compute_mib - .overhead_mib | fabs < 0.03' $'true\ntrue'
}

@test "a cache that is too large is named, and each fix fits when it is tried" {
	run -2 small --json -- -m "$NINE" --ctx-size 131072 -ngl 99 --jinja
	json '[.fits, .findings[0].cause, .findings[0].confidence]' '[false,"gpu-oom-kv","likely"]'
	json '.fixes[0].args[2:]' '["--ctx-size","131072","-ngl","99","--jinja","-ctk","q8_0","-ctv","q8_0"]'
	local fix args
	while read -r fix; do
		mapfile -t args < <(jq -r '.[]' <<<"$fix")
		small -- "${args[@]}"
	done < <(jq -c '.fixes[].args' <<<"$output")
}

@test "the text has the verdict, the sums and the fixes, within 80 columns" {
	run -2 small -- -m "$NINE" -c 131072 -ngl 99
	[[ ${lines[0]} == "CRITICAL: gpu-oom-kv (likely)" ]]
	has "4,096 of them are KV cache for -c 131072"
	has "KV cache 4,096"
	has "--no-kv-offload"
	(($(wc -L <<<"$output") <= 80))
}

@test "a server that loads can still abort in a long chat" {
	run -2 llamavet-vram --gpu H100 --gpu-memory 11070 --build 9222 -- -m "$NINE" -c 200000 \
		-ngl 99 -ctk q8_0 -ctv q8_0 -np 1
	has "gpu-oom-runtime"
	# The real one served 32,000 tokens and died at 64,000.
	[[ $output =~ nears\ [345][0-9],[0-9]{3}\ tokens ]]
}

@test "less than the margin is a warning" {
	run -1 small --json -- -m "$NINE" -c 106496 -ngl 99
	json '[.fits, .findings[0].cause, .fixes != []]' '[true,"gpu-headroom-low",true]'
	run -0 small --margin 50 -- -m "$NINE" -c 106496 -ngl 99
}

@test "the server's --fit is followed, and layers that it leaves on the CPU are a warning" {
	run -0 small --json -- -m "$NINE"
	json '.estimate.settings | [.context, .lowered_by_fit]' '[71936,["context"]]'
	run -1 small --json -- -m "$NINE" -c 131072
	json '[.fits, .findings[0].cause, .estimate.settings.gpu_layers]' '[true,"layers-on-cpu",25]'
	run -1 small --json -- -m "$NINE" -c 0
	json '.estimate.settings.context' 262144
}

@test "on a 2080 Ti the 35B fits with 32 layers of experts on the CPU, and not with 28" {
	run -2 llamavet-vram --json --gpu '2080 Ti' --sweep n-cpu-moe=28,32 -- \
		-m "$(model qwen3.5-35b-a3b-q8_0)" -c 131072 -ngl 99 -ctk q8_0 -ctv q8_0 -nkvo
	json '[.sweep[] | [.value, .fits]]' '[["28",false],["32",true]]'
	json '.fixes[0].changes' "--n-cpu-moe 31"
}

@test "a sweep finds its own values" {
	run -0 small --sweep -c -- -m "$NINE" -c 8192 -ngl 99
	has "32768 6,212 1,225 501"
	has "does not load"
	run -0 small --json --sweep nkvo -- -m "$NINE" -c 8192 -ngl 99
	json '[.sweep[].estimate.gpu.kv_mib]' '[256,0]'
	run -3 small --sweep colour -- -m "$NINE"
	has "no flag 'colour'"
}

@test "without a card it estimates and does not judge" {
	fake_gpu
	run -0 llamavet-vram --json "$NINE"
	json '[.fits, .estimate.gpu.kv_mib]' '[null,8192]'
	has "--gpu names it"
	has "--build sets it"
}

@test "host memory is judged too" {
	run -2 small --json --host-memory 3000 -- -m "$NINE" -c 131072 -ngl 99 -nkvo
	json '[.fits, .findings[0].cause]' '[false,"host-alloc-failed"]'
	run -1 small --json --host-memory 6000 -- -m "$NINE" -c 8192 -ngl 99
	json '.findings[0].cause' host-memory-low
	# shellcheck disable=SC2046 # the fix is a list of flags
	small --host-memory 6000 -- -m "$NINE" -c 8192 -ngl 99 \
		$(jq -r '.findings[0].fix | ltrimstr("Use ") | rtrimstr(".")' <<<"$output")
}

@test "without a GPU, --fit lowers the context to the host's memory" {
	run -1 llamavet-vram --json --gpu none --host-memory 12000 -- -m "$NINE"
	json '[.fits, .estimate.gpu.total_mib, .estimate.settings.lowered_by_fit]' '[true,0,["context"]]'
}

@test "variables count, from the environment and from before the program's name" {
	LLAMA_ARG_CTX_SIZE=4096 run -0 small --json -- LLAMA_ARG_N_PARALLEL=2 llama-server -m "$NINE"
	json '.estimate.settings | [.context, .slots]' '[4096,2]'
}

@test "a command line may start with env, or be pasted as one word" {
	run -0 small --json -- env LLAMA_ARG_CTX_SIZE=4096 llama-server -m "$NINE"
	json .estimate.settings.context 4096
	run -0 small --json -- "llama-server -m '$NINE' -c 2048"
	json .estimate.settings.context 2048
	run -2 small --json -- "-m '$NINE' -c 131072 -ngl 99 --api-key sk-planted-1"
	lacks planted
}

@test "--override-kv changes the model's numbers" {
	run -0 small --json -- -m "$NINE" -c 0 -ngl 99 \
		--override-kv tokenizer.ggml.add_bos_token=bool:false,qwen35.context_length=int:4096
	json '[.estimate.settings.context, .estimate.gpu.kv_mib, .assumptions]' '[4096,128,[]]'
	run -2 small --json -- -m "$NINE" -c 0 -ngl 99 --override-kv llama.context_length=int:4096
	json .estimate.settings.context 262144
}

@test "what is unknown is said, and does not stop the estimate" {
	run -0 small --json -- -m "$NINE" -c 8192 -ngl 99 -ctk q3_x -ctv q3_x --fork-flag 7 \
		--rpc 127.0.0.1:1
	json '.estimate.gpu | [.kv_mib, .least_mib < .total_mib]' '[256,true]'
	has "cache type q3_x"
	has "--fork-flag"
	has "--rpc servers are not counted"
}

@test "flags that the server refuses do not fit" {
	run -2 small --json -- -m "$NINE" --ctx-size=8192
	json '[.fits, .findings[0].cause]' '[false,"bad-flag"]'
	run -2 small --json -- -m "$NINE" -c 8192 -fa off -ctv q8_0
	json '.findings[0].cause' v-cache-needs-flash-attn
	run -2 small --json -- -m "$NINE" -c 8192 -ctk Q8_0 -ctv Q8_0
	json '.findings[0].cause' unsupported-cache-type
}

@test "a key on the command line is never printed" {
	local form
	for form in --json --margin=1; do
		run -2 small "$form" --sweep np -- -m "$NINE" -c 131072 -ngl 99 --api-key sk-planted-1 \
			-hft hf_planted2
		lacks planted
	done
	run -2 small --json -- -m "$NINE" --api-key=sk-planted-1
	lacks planted
}

build_of() {
	llamavet-vram --json --gpu H100 -- "$1" -m "$NINE" -c 512 | jq .estimate.settings.build
}

@test "the build is read from the program's files, and the program is not run" {
	mkdir -p shared conda/bin conda/conda-meta llama-b8100-bin
	printf '#!/bin/sh\ntouch ran\n' | tee shared/server conda/bin/server >llama-b8100-bin/server
	chmod +x shared/server
	touch shared/libllama.so.0.0.{7000,9500} conda/conda-meta/llama.cpp-7700-cpu_0.json
	ln -s libllama.so.0.0.9500 shared/libllama.so.0
	cc -x c -o static - <<<'int LLAMA_BUILD_NUMBER = 8800; int main(void) { return 0; }'
	[[ $(build_of shared/server) == 9500 ]]
	[[ $(PATH=$PWD/shared:$PATH build_of server) == 9500 ]]
	[[ $(build_of conda/bin/server) == 7700 ]]
	[[ $(build_of ./static) == 8800 ]]
	[[ $(build_of llama-b8100-bin/server) == 8100 ]]
	[[ $(build_of ghcr.io/ggml-org/llama.cpp:server-cuda-b9001) == 9001 ]]
	[[ ! -e ran ]]
}

@test "-hf finds its quant and its projector in either layout of the cache" {
	local repo=$XDG_CACHE_HOME/huggingface/hub/models--org--Nine-GGUF
	mkdir -p "$repo/refs" "$repo/snapshots/abc" "flat é"
	echo abc >"$repo/refs/main"
	ln -s "$NINE" "$repo/snapshots/abc/Nine-Q6_K.gguf"
	ln -s "$(model llama-3.2-3b-q4_k_m)" "$repo/snapshots/abc/Nine-Q4_K_M.gguf"
	xz -dc "$FIXTURES/memory/shapes/mmproj-qwen3.5-9b-f16.gguf.xz" >"$repo/snapshots/abc/mmproj-F16.gguf"
	ln -s "$NINE" "flat é/org_Old_Nine-Q8_0.gguf"

	run -0 small --json -- -hf org/Nine-GGUF --no-mmproj -c 512
	json .estimate.gpu.model_mib 1918.35
	run -0 small --json -- -hf org/Nine-GGUF:q6_k -c 512
	json .estimate.gpu.model_mib 7087.79
	LLAMA_CACHE="flat é" run -0 small --json -- -hf org/Old -c 512
	json .estimate.gpu.model_mib 6212.17
	run -3 small -- -hf org/Nine-GGUF:Q2_K
	has "org/Nine-GGUF:Q2_K is not in the download cache"
}

@test "a log's sizes stand beside the predicted" {
	run -1 small --json --log "$FIXTURES/memory/fit-layers.log" -- -m "$NINE" -c 131072
	json .measured.gpu '{"model_mib":4858.06,"kv_mib":3072,"rs_mib":150.75,"compute_mib":975.38}'
	run -1 small --log "$FIXTURES/memory/fit-layers.log" -- -m "$NINE" -c 131072
	has "Compute buffer 975 975 280 280"
}

@test "a running server is measured, and does not stand in its own way" {
	cc -x c -o llama-server - <<<'int pause(void); int main(void) { return pause(); }'
	./llama-server -m "$NINE" -c 32768 -ngl 99 --port 5800 3>&- &
	SERVER=$!
	wait_for grep -q llama-server "/proc/$SERVER/comm"
	fake_gpu 'gpu 11643 NVIDIA GeForce GTX 1080 Ti' "process $SERVER 8100"
	run -0 llamavet-vram --json -- -m "$NINE" -c 32768 -ngl 99
	json '[.fits, .measured.gpu.total_mib]' '[true,8100]'
	run -0 llamavet-vram --json -- -m "$NINE" -c 65536 -ngl 99
	json '[.fits, .measured]' '[true,null]'
	run -2 llamavet-vram --host-memory 99999 -- -m "$(model llama-3.1-8b-q4_k_m)" -c 512 -ngl 99
}

@test "a file that is cut short, no model or missing gets one clear line" {
	head -c 100000 "$NINE" >cut.gguf
	run -3 capped llamavet-vram -- -m cut.gguf
	((${#lines[@]} == 1))
	has cut.gguf
	xz -dc "$FIXTURES/memory/shapes/mmproj-qwen3.5-9b-f16.gguf.xz" >projector.gguf
	run -3 small -- -m projector.gguf
	has "is a projector"
	run -3 small -- -m "$NINE" --mmproj "$NINE"
	has "is a language model"
	run -3 --separate-stderr small --json -- -m missing.gguf
	json .status unknown
	run -3 small -- -c 8192
	has "name no model"
}

@test "the largest batch and context are answered within the caps" {
	run -2 capped llamavet-vram --gpu H100 -- -m "$NINE" -ngl 9 -c 2147483647 -b 2147483647 \
		-ub 2147483647 -np 1
	has "does not load"
}
