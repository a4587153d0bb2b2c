#!/usr/bin/env bats
# llamavet-vram on llama-swap's config: the fleet, its holders, discovery and the limits.
# shellcheck disable=SC2016 # ${PORT} and its likes are llama-swap's

load common
load gpu
load models
load swap

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	SMALL=$(model llama-3.2-3b-q4_k_m)
	CHAT=$(model llama-3.1-8b-q4_k_m)
	CODER=$(model qwen3.5-9b-q6_k)
}

teardown() {
	pretend_stop
}

# fleet [LINE...]: writes config.yaml with three models, and these lines below them.
fleet() {
	cat >config.yaml <<-EOF
		macros:
		  server: llama-server --port \${PORT} -ngl 99
		models:
		  small:
		    cmd: \${server} -m $SMALL -c 2048
		    aliases: [titles]
		  chat:
		    cmd: \${server} -m $CHAT -c 32768
		  other:
		    cmd: vllm serve x --port \${PORT}
	EOF
	printf '%s\n' "$@" >>config.yaml
}

@test "each model has its command line, and an estimate or the reason for none" {
	fleet
	run -0 llamavet-vram --json --gpu '1080 Ti' -- -ngl 99 -m "$CHAT" -c 32768
	alone=$(jq -c .estimate <<<"$output")
	run -0 llamavet-vram --json --config config.yaml --gpu '1080 Ti'
	json '[.models[].id]' '["chat","other","small"]'
	json '.models[0].argv | join(" ")' "llama-server --port 5800 -ngl 99 -m $CHAT -c 32768"
	json '.models[0].estimate' "$alone"
	json '.models[1] | [.estimate, .reason]' '[null,"runs vllm"]'
}

@test "the text fits 80 columns, with a bar for each model" {
	fleet
	run -0 llamavet-vram --config config.yaml --gpu '1080 Ti'
	[[ ${lines[0]} == 'OK: 2 of 3 models estimated, and all fit' ]]
	[[ $(grep -c '^\(chat\|small\) *█.*·' <<<"$output") == 2 ]]
	(($(wc -L <<<"$output") <= 80))
}

@test "without a card it estimates, and says how to get a verdict" {
	fleet
	fake_gpu ''
	run -0 llamavet-vram --config config.yaml
	has 'No GPU was found'
	has '--gpu NAME'
}

@test "the files of a folder merge, but cannot share a model" {
	mkdir all
	echo 'models: {b: {cmd: "x ${PORT}"}}' >all/1.yml
	echo 'models: {a: {cmd: "y ${PORT}"}}' >all/2.yaml
	run -0 llamavet-vram --json --config all
	json '[.models[].argv]' '[["y","5800"],["x","5801"]]'
	cp all/1.yml all/3.yml
	run -2 llamavet-vram --config all
	has 'all/3.yml:1: b is already defined in all/1.yml'
}

@test "a model is picked by its alias, and an unknown one is refused" {
	fleet
	run -0 llamavet-vram --json --config config.yaml --gpu '1080 Ti' titles
	json '[.models[].id]' '["small"]'
	run -0 llamavet-vram --config config.yaml --gpu '1080 Ti' --sweep c=1024,4096 titles
	has 4096
	run -3 llamavet-vram --config config.yaml nope
	has 'config.yaml has no model nope'
}

@test "the diff that it prints applies, and makes the model fit" {
	fleet '  coder:' '    cmd: |' '      ${server}' "      -m $CODER -c 131072"
	run -2 llamavet-vram --config config.yaml --gpu-memory 9000 coder
	sed -n '/^--- /,/^$/p' <<<"$output" | patch -p0 --fuzz=0
	run -0 llamavet-vram --json --config config.yaml --gpu-memory 9000 coder
	json '.models[0].fits' true
}

@test "models that fit alone are judged beside their group or their set" {
	for routing in 'groups: {g: {swap: false, members: [chat, small]}}' \
		'matrix: {sets: {s: "chat & (small | other)"}}'; do
		fleet "$routing"
		run -2 llamavet-vram --json --config config.yaml --gpu-memory 10500 chat
		json '.models[0] | [.fits, .beside.models, .beside.fits]' '[true,["small"],false]'
		has 'may load it beside small'
	done
}

@test "models on different cards do not crowd each other" {
	fleet 'groups: {g: {swap: false, members: [chat, small]}}'
	sed -i '/-c 2048/a\    env: [CUDA_VISIBLE_DEVICES=1]
		/-c 32768/a\    env: [CUDA_VISIBLE_DEVICES=0]' config.yaml
	run -0 llamavet-vram --json --config config.yaml --gpu '2x1080 Ti'
	json '[.models[].beside]' '[null,null,null]'
}

@test "host memory is judged too" {
	fleet '  big:' "    cmd: \${server} -m $CHAT -c 131072 --no-kv-offload"
	run -2 llamavet-vram --json --config config.yaml --gpu 3090 --host-memory 12G big
	json '.findings[0].cause' host-alloc-failed
}

@test "a container's paths are followed through its volumes" {
	fleet '  boxed:' '    cmd: >' "      docker run --rm -p \${PORT}:8080 -v ${SMALL%/*}:/m:ro" \
		"      ghcr.io/ggml-org/llama.cpp:server-cuda-b7700 -m /m/${SMALL##*/} -c 2048" \
		'  baked:' '    cmd: docker run -p ${PORT}:8080 llama.cpp -m /inside.gguf'
	run -0 llamavet-vram --json --config config.yaml --gpu 3090 baked boxed
	json '.models[1] | [.path, .estimate.settings.build]' "[\"$SMALL\",7700]"
	json '.models[0].reason' '/inside.gguf is on no volume of this machine'
}

@test "holders are named by model, and only strangers take room away" {
	fleet
	ours=$(pretend llama-server --port 5800 -ngl 99 -m "$CHAT" -c 32768)
	fake_gpu 'gpu 11643 NVIDIA GeForce GTX 1080 Ti' "process $ours 8900"
	run llamavet-vram --json --config config.yaml --host-memory 64G
	json '[.status, .gpus[0].holders[0].model, .models[0].measured.gpu.total_mib]' \
		'["ok","chat",8900]'

	stranger=$(pretend blender)
	fake_gpu 'gpu 11643 NVIDIA GeForce GTX 1080 Ti' "process $stranger 5000"
	run -2 llamavet-vram --config config.yaml --host-memory 64G
	has "Stop blender (pid $stranger), and it fits."
}

@test "the running llama-swap gives its environment and its folder of configs" {
	mkdir more
	echo 'macros: {dir: "${env.MODELS}"}' >config.yaml
	echo "models: {a: {cmd: 'llama-server --port \${PORT} -m \${dir}/${SMALL##*/}'}}" >more/a.yml
	run -2 llamavet-vram --json --config config.yaml
	has 'MODELS is not set'
	MODELS=${SMALL%/*} pretend llama-swap -config config.yaml --config-dir=more
	run llamavet-vram --json --config "$PWD/config.yaml" --discovery on --gpu 3090
	json '.models[0].path' "$SMALL"
}

@test "a llama-swap that is not running is found by its unit file" {
	fleet '  extra:' '    cmd: x ${PORT} ${env.GIVEN} ${env.HIDDEN}'
	printf '%s\n' '[Service]' "WorkingDirectory=$PWD" 'Environment="GIVEN=yes"' \
		"ExecStart=/opt/llama-swap \\" '  -config config.yaml' >"$PWD/swap-$$.service"
	SYSTEMD_UNIT_PATH=$PWD LLAMAVET_UNIT=swap-$$ run -0 llamavet-vram --json --discovery on \
		--gpu 3090 extra
	json '.models[0].argv[2:]' '["yes","$HIDDEN"]'
}

@test "a config as people save it gives the same result" {
	fleet
	run -0 llamavet-vram --json --config config.yaml --gpu 3090
	clean=$output
	{
		printf '\xef\xbb\xbf# modèles\n\n'
		sed 's/$/  /' config.yaml
	} | sed 's/$/\r/' >'mes modèles.yaml'
	run -0 llamavet-vram --json --config 'mes modèles.yaml' --gpu 3090
	[[ $output == "$clean" ]]
}

@test "keys never show" {
	fleet '  keyed:' "    cmd: \${server} -m $CODER -c 131072 --api-key hunter2-a" \
		'    env: [HF_TOKEN=hunter2-b]' 'apiKeys: [hunter2-c]'
	run -2 llamavet-vram --config config.yaml --gpu-memory 9000 keyed
	has '--api-key ***'
	lacks hunter2
	run -2 llamavet-vram --json --config config.yaml --gpu-memory 9000
	lacks hunter2
}

@test "a rejected config is critical, and an unreadable one unknown" {
	fleet '  fixed:' '    cmd: llama-server --port 9999'
	run -2 llamavet-vram --json --config config.yaml
	json '.findings[0].cause' config-error
	has 'config.yaml:11: fixed needs ${PORT}'
	run -3 llamavet-vram --config absent.yaml
	has 'cannot open absent.yaml'
}

# refused TEXT PYTHON: the config that this expression makes is refused, naming a limit.
refused() {
	python3 -S -c "print($2)" >config.yaml
	run -3 capped llamavet-vram --config config.yaml
	has "$1"
}

@test "input past a limit is refused" {
	refused 'aliases expanded' '"a0: &a0 x\n" + "".join(
		f"a{i + 1}: &a{i + 1} [" + f"*a{i}, " * 9 + "]\n" for i in range(30))'
	refused '16.0 MiB added' '"macros:\n  m0: xx\n" + "".join(
		f"  m{i + 1}: " + "${m%d}" % i * 9 + "\n" for i in range(30)) + "logLevel: ${m30}"'
	refused '64 levels' '"[" * 100000'
	refused '4.0 MiB' '"#" * 5000000'
	refused '10,000 keys' '"".join(f"k{i}: 1\n" for i in range(10001))'
	refused '1,000 macros' '"macros:\n" + "".join(f"  k{i}: 1\n" for i in range(1001))'
	refused '10,000 ids' '"models: {a: {cmd: \"x ${PORT}\", aliases: %s}}" % list(range(10000))'
	local model='"models: {a: {cmd: \"x ${PORT}\"}}\nmatrix: {sets: {s: "'
	refused '10,000 terms' "$model"' + "a & " * 6000 + "a}}"'
	refused '64 nested' "$model"' + "(" * 100 + "}}"'
}

@test "an empty config is not healthy" {
	: >"$BATS_TEST_TMPDIR/empty.yaml"
	run -3 llamavet vram --gpu 3090 --config "$BATS_TEST_TMPDIR/empty.yaml"
	has "defines no model"
}
