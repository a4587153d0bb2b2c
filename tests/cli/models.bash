# Sparse models from the headers in tests/fixtures/headers: real shapes, weights of zero, no disk.
# shellcheck disable=SC2154 # common.bash sets $FIXTURES

# model NAME: prints the path of that model, which is made once for the whole run.
model() {
	local path=$BATS_RUN_TMPDIR/models/$1.gguf draft=$BATS_RUN_TMPDIR/models/$1.$BASHPID size
	if [[ ! -e $path ]]; then
		size=$(awk -v name="$1" '$1 == name { print $2 }' "$FIXTURES/headers/sizes.tsv")
		mkdir -p "${path%/*}"
		xz -dc "$FIXTURES/headers/$1.gguf.xz" >"$draft"
		truncate -s "$size" "$draft"
		mv "$draft" "$path"
	fi
	echo "$path"
}
