#!/usr/bin/env bats
# llamavet-gguf
load common
load models

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

make_gguf() {
	python3 -S "$BATS_TEST_DIRNAME/ggufmaker.py" "$@"
}

digest() {
	sha256sum "$1" | cut -d' ' -f1
}

@test "describes a hybrid mixture of experts" {
	run -0 llamavet-gguf "$(model qwen3.5-35b-a3b-q8_0)"
	[[ ${lines[0]} == OK:* ]]
	has "qwen35moe, MoE, 34.7B parameters, 3.5B active"
	has "40, 30 of them recurrent; 256 experts, 8 used"
	has "Q8_0, 8.52 bits a weight"
	has "trained for 262,144 tokens"
	has "20.0 KiB a token"
	has "The file has holes"
}

@test "gives the facts as JSON" {
	run -0 llamavet-gguf --json "$(model qwen2.5-coder-14b-q4_k_m)" "$(model gemma-3-12b-q4_k_m)"
	json .status ok
	json '.files[0] | [.valid, .architecture, .kind, .layers]' '[true,"qwen2","dense",48]'
	json '.files[0] | [.types[].type]' '["q4_K","q6_K","f32"]'
	json '.files[0].kv_bytes_per_token' $((48 * 8 * 128 * 2 * 2))
	json '.files[0] | .parameters == .active_parameters' true
	# Only every sixth layer keeps the whole context.
	json '.files[1].kv_bytes_per_token' $((8 * 8 * 256 * 2 * 2))
}

@test "says how many bytes a truncated file lacks" {
	cp --sparse=always "$(model llama-3.2-3b-q4_k_m)" cut.gguf
	truncate -s -1 cut.gguf
	run -2 llamavet-gguf cut.gguf
	has "1 byte is missing"
	truncate -s -1234566 cut.gguf
	run -2 llamavet-gguf --json cut.gguf
	json '.files[0] | [.valid, .architecture, .missing_bytes]' '[false,"llama",1234567]'
	json '.findings[0].cause' corrupt-gguf
}

@test "catches a truncation at every offset" {
	make_gguf whole --kib 2
	python3 -S -c 'data = open("whole", "rb").read()
for size in range(len(data) + 1):
    open(f"{size}.gguf", "wb").write(data[:size])'
	llamavet-gguf --json . >report.json || true
	run jq -c '[.files[] | select(.problem != "truncated") | [.path, .valid]]' report.json
	[[ $output == "[[\"./$(stat -c %s whole).gguf\",true]]" ]]
}

@test "recognises what was saved in place of a model" {
	printf '\xef\xbb\xbf\r\n<!DOCTYPE html>\r\n<html>' >a.gguf
	printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 4920739232\n' 0 >b.gguf
	printf 'Entry not found' >c.gguf
	printf '\x10\0\0\0\0\0\0\0{"__metadata__":' >d.gguf
	: >e.gguf
	printf 'GGUF\0\0\0\3' >f.gguf
	run -2 llamavet-gguf --json ./?.gguf
	json '[.files[].problem]' '["html","lfs-pointer","not-gguf","not-gguf","truncated","unsupported"]'
	json '.files[1].missing_bytes' 4920739232
	run -2 llamavet-gguf ./?.gguf
	has "is an HTML page"
	has "git lfs pull"
	has '"Entry not found"'
	has "a safetensors file"
	has "e.gguf is empty"
	has "big-endian"
}

@test "merges shards, from whichever is named" {
	make_gguf m.gguf --shards 3
	run -0 llamavet-gguf m-00002-of-00003.gguf
	has "in 3 files, 6 tensors"
	has "wants the first shard"
	run -0 llamavet-gguf --json m-*.gguf
	json '[.files[] | .architecture]' '["llama","llama","llama"]'
	run -0 llamavet-gguf --json .
	json '[.files[].path]' '["./m-00001-of-00003.gguf"]'
}

@test "names missing, truncated, renamed and foreign shards" {
	make_gguf m.gguf --shards 3
	truncate -s -5 m-00003-of-00003.gguf
	run -2 llamavet-gguf m-00001-of-00003.gguf
	has "m-00003-of-00003.gguf is truncated: 5 bytes are missing"
	cp m-00003-of-00003.gguf m-00002-of-00003.gguf
	run -2 llamavet-gguf m-00001-of-00003.gguf
	has "it is shard 3, where its name says 2"
	rm m-00002-of-00003.gguf
	run -2 llamavet-gguf --json .
	json '[.files[] | [.valid, .problem]]' '[[false,"missing-shard"]]'
	has "1 of its 3 shards missing: m-00002-of-00003.gguf"
	mv m-00001-of-00003.gguf renamed.gguf
	run -2 llamavet-gguf renamed.gguf
	has "only if its name ends in -00001-of-00003.gguf"
}

@test "walks folders, through links to files but not to folders" {
	make_gguf "modèles/a b/one.GGUF"
	make_gguf blob
	ln -s ../blob modèles/two.gguf
	ln -s . modèles/loop
	echo junk | tee modèles/._two.gguf >modèles/README.md
	run -0 llamavet-gguf modèles
	has "all 2 models are whole"
	run -0 llamavet-gguf --long modèles
	has "modèles/a b/one.GGUF Name Demo"
}

@test "never calls what it cannot read healthy" {
	make_gguf good.gguf
	mkfifo pipe.gguf
	mkdir empty
	for path in absent.gguf pipe.gguf empty; do
		run -3 capped llamavet-gguf good.gguf "$path"
		[[ ${lines[0]} == "UNKNOWN: $path "* ]]
	done
	run -3 llamavet-gguf --json absent.gguf
	json '[.status, .files[0].valid]' '["unknown",false]'
	run -3 llamavet-gguf
}

@test "--sha256 finds a flipped byte by any record of the digest" {
	make_gguf m.gguf
	sum=$(digest m.gguf)
	run -0 llamavet-gguf --sha256 m.gguf
	has "$sum with nothing to compare it to"
	run -0 llamavet-gguf --expect "${sum^^}" m.gguf
	has "has the right SHA-256"

	printf 'xy' | dd of=m.gguf bs=1 seek=5000 conv=notrunc status=none
	run -0 llamavet-gguf m.gguf
	mkdir -p own list hf/.cache/huggingface/download cache
	for folder in own list hf; do cp m.gguf $folder; done
	echo "$sum" >own/m.gguf.sha256
	printf '%064d  other.gguf\r\n%s *m.gguf\r\n' 0 "$sum" >list/SHA256SUMS
	printf '%040d\n%s\n1780000000.0\n' 0 "$sum" >hf/.cache/huggingface/download/m.gguf.metadata
	mv m.gguf "$sum"
	ln -s "../$sum" cache/m.gguf
	run -2 llamavet-gguf --json --sha256 own list hf cache
	json '[.files[] | [.problem, .shards[0].expected_sha256]] | [length, unique]' \
		"[4,[[\"wrong-sha256\",\"$sum\"]]]"
}

@test "an unknown tensor type does not stop the analysis" {
	make_gguf m.gguf --kib 64 --tensor-type 777
	run -0 llamavet-gguf m.gguf
	has "type 777 100%"
	truncate -s -1 m.gguf
	run -2 llamavet-gguf m.gguf
}

@test "prints the chat template" {
	make_gguf m.gguf
	run -0 llamavet-gguf --template m.gguf
	[[ $output == "{% for m in messages %}"*"{{ tools }}" ]]
}

@test "a file's own text cannot steer the terminal" {
	make_gguf m.gguf --name $'\e]0;owned\a\nOK: forged' --architecture $'\e[2Jx'
	run -0 llamavet-gguf m.gguf
	[[ $output != *$'\e'* && $output != *$'\nOK: forged'* ]]
}

@test "refuses a header that claims to be endless" {
	printf 'GGUF\3\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0k\x09\0\0\0\x08\0\0\0' >m.gguf
	cp m.gguf n.gguf
	printf '\xff\xff\xff\xff\xff\0\0\0' >>m.gguf
	printf '\0\0\0\1\0\0\0\0\xff\xff\xff\x0f' >>n.gguf
	truncate -s 100G m.gguf n.gguf
	run -2 capped llamavet-gguf m.gguf n.gguf
	has "values (the limit is 16777216)"
	has "the limit of 128 MiB"
}

@test "files that are only named like shards are each checked" {
	mkdir named
	make_gguf named/m-00001-of-00002.gguf
	head -c -1 named/m-00001-of-00002.gguf >named/m-00002-of-00002.gguf
	run -2 llamavet-gguf --json named
	json '[.files[].valid]' '[true,false]'
	run -3 llamavet-gguf --expect "$(printf '%064d' 0)" named
	has "takes one file"
}
