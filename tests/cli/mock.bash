# Runs mockserver.py, whose head describes the routes, for the length of one test.
# Call mock_stop from teardown.

# mock_start NAME ROUTE...: starts a server and prints its base URL.
mock_start() {
	local name=$1
	shift
	# bats waits for whoever holds descriptor 3.
	python3 -S "$BATS_TEST_DIRNAME/mockserver.py" "$BATS_TEST_TMPDIR/mock/$name" "$@" 3>&- 4>&-
}

# mock_requests NAME: prints the requests that the server got, one JSON object a line.
mock_requests() {
	cat "$BATS_TEST_TMPDIR/mock/$1/requests.jsonl"
}

# mock_stop: ends every server that this test started.
mock_stop() {
	local file
	for file in "$BATS_TEST_TMPDIR"/mock/*/pid; do
		if [ -f "$file" ]; then
			kill "$(cat "$file")"
			rm "$file"
		fi
	done
}

# closed_url: prints a loopback URL on which nothing listens.
closed_url() {
	python3 -S -c 'import socket
s = socket.socket()
s.bind(("127.0.0.1", 0))
print(f"http://127.0.0.1:{s.getsockname()[1]}")'
}
