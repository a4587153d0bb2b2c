# Sparse models from the headers in tests/fixtures/headers: real shapes, weights of zero, no disk.
# shellcheck disable=SC2154 # common.bash sets $FIXTURES

# model NAME: prints the path of that model, which is made once for the whole run.
model() {
	local path=$BATS_RUN_TMPDIR/models/$1.gguf size
	if [[ ! -e $path ]]; then
		size=$(awk -v name="$1" '$1 == name { print $2 }' "$FIXTURES/headers/sizes.tsv")
		mkdir -p "${path%/*}"
		xz -dc "$FIXTURES/headers/$1.gguf.xz" >"$path.$BASHPID"
		truncate -s "$size" "$path.$BASHPID"
		mv "$path.$BASHPID" "$path"
	fi
	echo "$path"
}
