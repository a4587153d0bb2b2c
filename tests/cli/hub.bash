# What the tests of llamavet-fetch share: a hub of their own, whose faults hubmock.py describes.
# shellcheck disable=SC2034 # the tests use these variables
load mock

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	REPO=$PWD/hub/org/repo
	mkdir -p "$REPO" models
	HF_ENDPOINT=$(python3 -S "$BATS_TEST_DIRNAME/hubmock.py" mock/hub hub 3>&- 4>&-)
	STORE=$(cat mock/hub/store)/org/repo
	export HF_ENDPOINT LLAMAVET_MODELS_DIR=models
}

teardown() {
	mock_stop
}

# publish NAME [OPTION...]: puts a generated model into the repository.
publish() {
	python3 -S "$BATS_TEST_DIRNAME/ggufmaker.py" "$REPO/$1" "${@:2}"
}

# faults JSON: from now on the hub has these.
faults() {
	echo "$1" >mock/hub/faults.new
	mv mock/hub/faults.new mock/hub/faults.json
}

# requests FILTER: what jq makes of the array of all requests so far.
requests() {
	mock_requests hub | jq -sc "$1"
}
