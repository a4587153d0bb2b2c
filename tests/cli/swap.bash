# shellcheck shell=bash
# Processes that look like llama-swap or its servers in /proc, and do nothing.

# pretend NAME ARG...: starts one with that name and those arguments, and prints its id.
pretend() {
	local program=$BATS_TEST_TMPDIR/pretend/$1
	shift
	if [[ ! -e $BATS_FILE_TMPDIR/pause ]]; then
		echo 'int pause(void); int main(void) { return pause(); }' |
			cc -xc -o "$BATS_FILE_TMPDIR/pause" -
	fi
	mkdir -p "${program%/*}"
	[[ -e $program ]] || cp "$BATS_FILE_TMPDIR/pause" "$program"
	"$program" "$@" >/dev/null 2>&1 3>&- 4>&- &
	echo $! | tee -a "$BATS_TEST_TMPDIR/pretend/pids"
	wait_for test "/proc/$!/exe" -ef "$program"
}

# pretend_stop: ends all that this test has started. Call it from teardown.
pretend_stop() {
	if [[ -f $BATS_TEST_TMPDIR/pretend/pids ]]; then
		xargs kill <"$BATS_TEST_TMPDIR/pretend/pids"
		rm "$BATS_TEST_TMPDIR/pretend/pids"
	fi
}
