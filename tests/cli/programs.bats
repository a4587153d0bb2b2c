#!/usr/bin/env bats
# What every program does in the same way.

load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mapfile -t names < <(llamavet --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')
}

@test "the dispatcher lists exactly the programs that are built" {
	diff <(printf 'llamavet-%s\n' "${names[@]}" | sort) <(cd "$BIN" && printf '%s\n' llamavet-*)
}

@test "each has a version, and help that fits 80 columns" {
	for name in "${names[@]}"; do
		run -0 llamavet "$name" --version
		[[ $output == "llamavet-$name $(llamavet --version | cut -d' ' -f2)" ]]
		run -0 llamavet help "$name"
		has "Usage: llamavet-$name"
		(($(wc -L <<<"$output") <= 80)) || fail "the help of $name is too wide"
	done
}

@test "wrong usage is exit 3 and one line, and a document with --json" {
	for name in "${names[@]}"; do
		run -3 llamavet "$name" --no-such-option=hunter2
		hint=
		[[ $name != vram && $name != bench ]] || hint=" (llama-server's flags go after --)"
		[[ $output == "llamavet-$name: unknown option --no-such-option$hint; see --help" ]]
		run -3 --separate-stderr llamavet "$name" --no-such-option --json
		json '[.status, .findings]' '["unknown",[]]'
	done
	run -3 llamavet triag
	has "'triag' is not a command"
	run -3 llamavet ../bin/sh
	run -3 llamavet journal --since 01/02/2026
	has "--since: '01/02/2026' is not a time"
}

@test "a full disk is exit 3, and a closed pipe is silent" {
	for name in "${names[@]}"; do
		run -3 bash -c "llamavet $name --help >/dev/full"
		has "No space left on device"
	done
	run -2 python3 -S -c 'import os, subprocess, sys
reader, writer = os.pipe()
os.close(reader)
sys.exit(subprocess.call(sys.argv[1:], stdout=writer))' llamavet journal "$ROOT/demo/load/journal.txt"
	[[ -z $output ]]
}

@test "colour is for a terminal without NO_COLOR" {
	command="llamavet journal $ROOT/demo/load/journal.txt"
	TERM=xterm run script -qc "$command" /dev/null
	has $'\e[31mCRITICAL'
	TERM=xterm NO_COLOR=1 run script -qc "$command" /dev/null
	has CRITICAL
	lacks $'\e'
	run -2 sh -c "$command"
	lacks $'\e'
}

@test "llamavet alone says what it can read, and how to grant the rest" {
	sqlite3 webui.db <"$ROOT/demo/webui.sql"
	run -0 llamavet --db webui.db --config "$ROOT/demo/load/config.yaml" --gpu 3090
	has "can read 3 of 6 sources"
	has "config.yaml, with 1 model"
	has "--swap-url"
	has "llamavet triage LINK"
	run -0 llamavet --json --db webui.db
	json '.sources[0].source' database
}

@test "a flag beats a variable, which beats the file" {
	printf '\xef\xbb\xbf# mine\r\n\r\n  GPU_Memory = "1,000 MiB"  # comment\r\ngpu=3090 \r\n' >"my résumé.conf"
	export LLAMAVET_CONF="my résumé.conf"
	run llamavet
	has "RTX 3090, 1,000 of"
	LLAMAVET_GPU_MEMORY=2000 run llamavet
	has "2,000 of"
	LLAMAVET_GPU_MEMORY=2000 run llamavet --gpu-memory 3000
	has "3,000 of"
}

@test "a wrong setting names its line, and an endless file its limit" {
	printf 'gpu = 3090\nswap-ulr = x\n' >conf
	LLAMAVET_CONF=conf run -3 llamavet
	has "conf line 2: unknown setting 'swap-ulr'"
	LLAMAVET_CONF=/dev/zero run -3 capped llamavet
	has "larger than the limit of 1.0 MiB"
}

@test "bash completes commands, options and nothing after an option's name" {
	# shellcheck source=completions/bash
	source "$ROOT/completions/bash"
	COMP_WORDS=(llamavet tr) COMP_CWORD=1
	_llamavet llamavet tr llamavet
	[[ ${COMPREPLY[*]} == triage ]]
	COMP_WORDS=(llamavet triage --mar) COMP_CWORD=2
	_llamavet llamavet --mar triage
	[[ ${COMPREPLY[*]} == "--markdown --margin" ]]
	COMPREPLY=()
	_llamavet llamavet-triage - --gpu
	((${#COMPREPLY[@]} == 0))
}

@test "a flag of llama-server's before -- is told where it belongs" {
	run -3 llamavet-vram -c 4096
	has "flags go after --"
	run -3 llamavet-sync -c 4096
	lacks "after --"
}
