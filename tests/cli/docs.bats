#!/usr/bin/env bats
# The manual says what the programs do. UPDATE_DOCS=1 rewrites the output that it shows.

load common
load mock

setup() {
	DEMO_DIR=$BATS_TEST_TMPDIR "$ROOT/demo/run" "$BIN/.." load >/dev/null
	cd "$BATS_TEST_TMPDIR/load" || return
	export LLAMAVET_DB=webui.db LLAMAVET_CONFIG=config.yaml
}

teardown() {
	mock_stop
}

documented() {
	python3 -S "$BATS_TEST_DIRNAME/documented.py" "$@"
}

@test "the output shown in the manual is the programs' own" {
	grep -q '^CRITICAL: gpu-oom-kv' "$ROOT/README.md" || [[ ${UPDATE_DOCS:-} ]]
	documented "$([[ ${UPDATE_DOCS:-} ]] && echo update || echo sessions)" \
		"$ROOT/README.md" "$ROOT"/docs/{json,runbook}.md
}

@test "every example is accepted, and runs to its end" {
	url=$(mock_start all "POST /v1/chat/completions raw=$FIXTURES/replay/healthy-stream.http" \
		'GET /running body={\"running\":[]}' 'POST /hook body=ok')
	export LLAMAVET_SWAP_URL=$url HF_ENDPOINT=$url LLAMAVET_SERVER=/bin/false
	ln -s models/*.gguf model.gguf
	echo '{"model": "coder-9b", "messages": [{"role": "user", "content": "Hi"}]}' >request.json

	# Every address becomes the mock's, and every absolute path one in here.
	documented commands "$ROOT/README.md" "$ROOT"/docs/*.md "$ROOT"/docs/man/*.scd |
		sed -E "s#(https?://[^ ]*/[sc]/[^ ]*|\\b(LINK|ID)\\b)#7d1f2c9e#; s#https?://[^ ]*#$url/hook#g" |
		sed -E 's# /([a-z][^ ]*/)?([a-z])# ./\2#g; s#>.*##; /^$/d' | sort -u >examples
	(($(wc -l <examples) > 50))
	while read -r example; do
		run capped bash -c "exec $example" </dev/null
		((status <= 3)) || fail "status $status from: $example"
		[[ $output != *"see --help"* && $output != *"is not a command"* ]] || fail "refused: $example"
	done <examples
}

@test "every option is in its manual page, and every setting in llamavet.conf(5)" {
	for program in "$BIN"/llamavet-*; do
		page=$ROOT/docs/man/${program##*/}.1.scd
		scdoc <"$page" >/dev/null
		for option in $("$program" --help | sed -n 's/^  \(-.,\|   \) \(--[a-z0-9-]*\).*/\2/p'); do
			[[ $option == --help || $option == --version ]] || grep -qF -- "*$option*" "$page" ||
				fail "$page lacks $option"
		done
	done
	sed -n 's/^SETTING([A-Z_]*, "\([^"]*\)".*/\1/p' "$ROOT/common/base/settings.def" |
		while read -r setting; do
			grep -qF "*$setting*" "$ROOT/docs/man/llamavet.conf.5.scd" || fail "$setting is undocumented"
		done
}

@test "the example llamavet.conf is valid with every line in force" {
	sed 's/^#\([a-z]\)/\1/' "$ROOT/contrib/llamavet.conf" >llamavet.conf
	LLAMAVET_CONF=llamavet.conf run -0 llamavet gguf models
}

@test "docs/causes.md is the table of causes" {
	"$BIN/../causes-doc" | diff "$ROOT/docs/causes.md" -
}

@test "every link in the manual leads to a file" {
	for page in "$ROOT"/*.md "$ROOT"/docs/*.md; do
		grep -oP '\]\(\K(?!https?:)[^)#]+' "$page" | while read -r target; do
			[[ -e ${page%/*}/$target ]] || fail "$page links to $target"
		done
	done
}
