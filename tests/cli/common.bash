# Loaded by every command test. Nothing of the machine's own stack or settings can reach a test.
# shellcheck disable=SC2034,SC2154 # bats sets $output and $status; the tests use the rest
bats_require_minimum_version 1.5.0

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")
FIXTURES=$ROOT/tests/fixtures
BIN=${LLAMAVET_BIN:-$ROOT/build/bin}

unset "${!LLAMAVET_@}" "${!LLAMA_@}" "${!HF_@}" "${!XDG_@}" DATABASE_URL DATA_DIR NO_COLOR \
	CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES
export LLAMAVET_BIN=$BIN PATH=$BIN:$PATH LLAMAVET_GPU_ROOT=/nonexistent
export LLAMAVET_CONF=/dev/null LLAMAVET_DISCOVERY=off TZ=UTC COLUMNS=80 LC_ALL=C.UTF-8
export XDG_STATE_HOME=${BATS_TEST_TMPDIR:-$BATS_RUN_TMPDIR}/state
export XDG_CACHE_HOME=${BATS_TEST_TMPDIR:-$BATS_RUN_TMPDIR}/cache

fail() {
	echo "$*" >&2
	return 1
}

# The last command's output holds, or lacks, the text. Line breaks count as spaces.
has() {
	[[ $(tr -s '[:space:]' ' ' <<<"$output") == *"$1"* ]] || fail "the output lacks: $1"
}

lacks() {
	[[ $(tr -s '[:space:]' ' ' <<<"$output") != *"$1"* ]] || fail "the output holds: $1"
}

# json FILTER EXPECTED: what jq -r makes of the last command's output.
json() {
	local actual
	actual=$(jq -rc "$1" <<<"$output")
	[[ $actual == "$2" ]] || fail "$1 is '$actual', not '$2'"
}

sanitized() {
	[[ $BIN == */sanitized/* ]]
}

# capped COMMAND...: runs it with 1 GiB of memory and 60 s, so that a missing limit fails the test.
capped() {
	if sanitized; then
		ASAN_OPTIONS=${ASAN_OPTIONS:-}:hard_rss_limit_mb=2048 timeout 120 "$@"
	else
		prlimit --as=$((1 << 30)) timeout 60 "$@"
	fi
}

# wait_for COMMAND...: tries it until it succeeds, for up to a minute.
wait_for() {
	local _
	for _ in {1..1200}; do
		"$@" && return
		sleep 0.05
	done
	fail "gave up waiting for: $*"
}
