#!/usr/bin/env bats
# llamavet-journal on real logs, in every form that they are saved in.
load common
load mock

JOURNAL_REMOTE=/lib/systemd/systemd-journal-remote

setup_file() {
	tar -xJf "$FIXTURES/logs/real.tar.xz" -C "$BATS_FILE_TMPDIR"
}

setup() {
	REAL=$BATS_FILE_TMPDIR
	CRASH=$REAL/recordings/kill-midstream/journal.export
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	mock_stop
	if [ -f follower.pid ]; then
		kill "$(cat follower.pid)" 2>/dev/null || true
	fi
}

# first_finding FILE...: the cause that the first line names, or "none".
first_finding() {
	local verdict cause _
	read -r verdict cause _ < <(llamavet-journal "$@" 2>&1)
	[[ $verdict == OK: ]] && echo none || echo "$cause"
}

# native NAME.journal EXPORT...: writes a native journal file.
native() {
	[ -x $JOURNAL_REMOTE ] || skip "needs systemd-journal-remote"
	cat "${@:2}" | $JOURNAL_REMOTE -o "$PWD/$1" - 2>/dev/null
}

# entry SECONDS MESSAGE [FIELD=VALUE...]: one export entry, some seconds after the crash.
entry() {
	printf '%s\n' "__REALTIME_TIMESTAMP=$((1798872948776000 + $1 * 1000000))" \
		"__MONOTONIC_TIMESTAMP=$((1657353000 + $1 * 1000000))" \
		_BOOT_ID=120d1a07b8884441beffd65a395c7819 _HOSTNAME=gpubox "${@:3}" "MESSAGE=$2" ""
}

# cat_form RECORDING: its messages alone.
cat_form() {
	sed -n 's/^MESSAGE=//p' "$REAL/recordings/$1/journal.export"
}

# The parts of a report that no form of the input may change.
gist() {
	llamavet-journal --json "$@" | jq -c '.findings | map({cause, model, count, requests_hit})'
}
THE_CRASH='[{"cause":"upstream-crash","model":"general-8b","count":1,"requests_hit":1}]'

@test "the first finding is right on every recording and GPU log" {
	cd "$REAL"
	while IFS=$'\t' read -r expected files; do
		# shellcheck disable=SC2086 # one file or two
		[[ $(first_finding $files) == "$expected" ]] || fail "$files is not $expected"
	done <expected.tsv
}

@test "the first finding is right on every public report" {
	while IFS=$'\t' read -r file expected _; do
		[[ $(first_finding "$FIXTURES/logs/reports/$file") == "$expected" ]] ||
			fail "$file is not $expected"
	done < <(tail -n +2 "$FIXTURES/logs/reports/index.tsv")
}

@test "a crash is one finding, with its symptoms as evidence and its request" {
	run -2 llamavet-journal --json "$CRASH"
	json '.findings | length' 1
	json '.findings[0] | [.confidence, .first, .requests[0].status, .requests[0].duration_ms]' \
		'["proved","2027-01-02T06:55:48Z",200,1543]'
	has "unexpected EOF"
	has "logToStdout: both"
}

@test "a healthy log says how much was read" {
	run -0 llamavet-journal "$REAL/recordings/client-cancel/journal.export"
	has "OK: no failure in 13 lines, 2027-01-02"
}

@test "an out-of-memory finding gives the sums that the log has" {
	run -2 llamavet-journal "$REAL/gpu/b9222-incident-131072-verbose.log"
	has "It asked for 201 MiB more. It held, in MiB: weights 6,212, KV cache 4,096."
}

@test "thrash names the time it wasted and Open WebUI's tasks" {
	run -1 llamavet-journal --json "$REAL/recordings/swap-thrash/journal.export"
	json '.findings[0] | [.count, .models, .wasted_s]' '[6,["coder-9b","chat-4b"],7.6]'
	has "The replies of chat-4b are short"
}

@test "a timeout says how long and whose it is" {
	run -1 llamavet-journal --json "$REAL/recordings/client-timeout/journal.export"
	json '.findings[0].timeout_s' 300
	has "after 5 min, which is Open WebUI's AIOHTTP_CLIENT_TIMEOUT"
}

@test "repeats fold, and close ones are a crash loop" {
	for second in 10 20 30 40; do
		echo "Jun 01 10:00:$second box llama-swap[9]: [WARN] group: starting a failed: upstream command exited prematurely"
		echo "Jun 01 10:00:$second box llama-swap[9]: [INFO] Request ::1 \"POST /v1/chat/completions HTTP/1.1\" 500 84 \"x\" 1s"
	done >loop.log
	run -2 llamavet-journal --json loop.log
	json '.findings | map([.count, .requests_hit, .crash_loop])' '[[4,4,true]]'
	has "crash loop: 4 failures in 30 s"
}

@test "every output form of journalctl gives the same finding" {
	native a.journal "$CRASH"
	for form in short short-full short-iso short-iso-precise short-precise short-monotonic \
		short-unix short-delta with-unit verbose export json json-pretty json-sse json-seq cat; do
		journalctl --file a.journal -o $form >saved
		[[ $(gist saved) == "$THE_CRASH" ]] || fail "$form: $(gist saved)"
	done
	journalctl --file a.journal --no-hostname >saved
	[[ $(gist - <saved) == "$THE_CRASH" && $(gist a.journal) == "$THE_CRASH" && $(gist .) == "$THE_CRASH" ]]
}

@test "a time keeps its meaning whatever zone wrote it or reads it" {
	native a.journal "$CRASH"
	for form in short-iso short-full verbose short-unix json; do
		TZ=CET-1 journalctl --file a.journal -o $form >saved
		TZ=EST5 run -2 llamavet-journal --json saved
		json '.findings[0].first' 2027-01-02T06:55:48Z
	done
}

@test "Docker's forms give the same finding" {
	cat_form kill-midstream | sed 's/^/2027-01-02T06:55:48.123456789Z /' >stamped
	sed 's/^/llama-swap-1  | /' stamped >compose
	cat_form kill-midstream | jq -Rc '{log: (. + "\n"), stream: "stdout", time: "2027-01-02T06:55:48.5Z"}' >json-file
	for file in stamped compose json-file; do
		[[ $(gist $file) == "$THE_CRASH" ]] || fail "$file: $(gist $file)"
	done
}

@test "colours, CRLF, a BOM, a prompt, bad bytes and a pager change nothing" {
	cat_form kill-midstream >plain
	sed $'s/\\[\\([A-Z]*\\)\\]/\e[31m[\\1]\e[0m/; s/upstream/\e[1mup\e[m\e[Kstream/' plain >colours
	sed 's/$/  \r\n\r/' plain >crlf
	printf '\xef\xbb\xbfuser@box:~$ journalctl -u llama-swap\n' | cat - plain >"pästed log"
	sed 's/aiohttp/\xff\xfe/; s/µ/\xb5/' plain >bytes
	sed -E 's/^(.{79}).+/\1>/' plain >pager
	sed $'s/ /\xc2\xa0/g' plain >no-break
	for file in colours no-break crlf "pästed log" bytes pager; do
		[[ $(gist "$file") == "$THE_CRASH" ]] || fail "$file: $(gist "$file")"
	done
}

@test "a coloured message, which the journal holds as binary, is read" {
	{
		entry 0 x _SYSTEMD_UNIT=llama-swap.service | sed '/^MESSAGE/,$d'
		printf 'MESSAGE\n\x22\0\0\0\0\0\0\0\e[31mCUDA error: out of memory\e[0m\n\n'
	} >binary.export
	native a.journal binary.export
	journalctl --file a.journal -o json >binary.json
	for file in binary.export a.journal binary.json; do
		[[ $(first_finding $file) == gpu-oom-runtime ]] || fail "$file"
	done
}

@test "the kernel's and systemd's lines join the unit's, and other units' do not" {
	{
		sed '/upstream process exited/{n;q}' "$CRASH"
		entry 1 "Out of memory: Killed process 812 (llama-server) total-vm:1kB" _TRANSPORT=kernel
		entry 2 "llama-swap.service: Failed with result 'oom-kill'." UNIT=llama-swap.service \
			SYSLOG_IDENTIFIER=systemd _SYSTEMD_UNIT=init.scope
		entry 3 "CUDA error: an illegal memory access" _SYSTEMD_UNIT=other.service SYSLOG_IDENTIFIER=python
	} >all.export
	native a.journal all.export
	for file in all.export a.journal; do
		run -2 llamavet-journal --json $file
		json '.findings | map([.cause, .model, .evidence[0].source, .evidence[1].source])' \
			'[["host-oom-kill","general-8b","kernel","systemd"]]'
	done
}

@test "a user's unit and a unit of another name are found" {
	sed 's/^_SYSTEMD_UNIT=.*/_SYSTEMD_UNIT=user@1000.service\n_SYSTEMD_USER_UNIT=llama-swap.service/' "$CRASH" >user.export
	sed 's/^_SYSTEMD_UNIT=.*/_SYSTEMD_UNIT=ai.service/; s/^SYSLOG_IDENTIFIER=.*/SYSLOG_IDENTIFIER=run/' "$CRASH" >ai.export
	native user.journal user.export
	native ai.journal ai.export
	[[ $(gist user.journal) == "$THE_CRASH" && $(gist --unit llama-swap user.export) == "$THE_CRASH" ]]
	[[ $(gist --unit ai ai.journal) == "$THE_CRASH" && $(gist ai.export) == "$THE_CRASH" ]]
}

@test "incidents stay apart by host" {
	sed 's/^_HOSTNAME=.*/_HOSTNAME=attic/; s/^_BOOT_ID=1/_BOOT_ID=2/' "$CRASH" >attic.export
	mkdir remote
	native remote/remote-gpubox.journal "$CRASH"
	native remote/remote-attic.journal attic.export
	for input in remote "attic.export $CRASH"; do
		# shellcheck disable=SC2086 # a folder, or two files
		run -2 llamavet-journal --json $input
		json '.findings | map([.host, .count]) | sort' '[["attic",1],["gpubox",1]]'
	done
}

@test "nginx's log merges by time, and explains the client that left" {
	echo '2027/01/02 06:59:48 [error] 9#9: *4 upstream timed out (110: Connection timed out) while reading upstream, request: "POST /v1/chat/completions HTTP/1.1"' >error.log
	run -1 llamavet-journal --json error.log "$REAL/recordings/client-timeout/journal.export"
	json '.findings | map([.cause, .requests_hit])' '[["reverse-proxy-timeout",1]]'
}

@test "output that the journal already has is not counted twice" {
	run -1 llamavet-journal --json "$REAL"/recordings/context-overflow-both/{journal.export,upstream.log}
	json '.findings | map([.cause, .count])' '[["context-overflow",1]]'
}

@test "--since, --until and -n choose the lines that count" {
	native a.journal "$CRASH"
	journalctl --file a.journal -o short-precise >a.txt
	for file in "$CRASH" a.journal a.txt; do
		run -2 llamavet-journal --since '2027-01-02 06:55:48' --until '2027-01-02 06:55:49' "$file"
		has "model general-8b"
		run -0 llamavet-journal --since '2027-01-02 06:55:50' "$file"
		run -0 llamavet-journal --until '2027-01-02 06:55:48' "$file"
		run -0 llamavet-journal -n 3 "$file"
		has "in 3 lines"
		run -2 llamavet-journal -n 8 "$file"
		run -3 llamavet-journal --since '2027-01-03' "$file"
		has "nothing was logged since 2027-01-03"
	done
	run -0 llamavet-journal -n 3 - < <(cat a.txt)
}

@test "--since says so when no line has a time" {
	run -2 llamavet-journal --since 1h "$REAL/gpu/b9222-kv.log"
	has "no line has a clock time"
}

@test "--boot counts boots as journalctl does" {
	mkdir boots
	native boots/1.journal "$CRASH"
	entry 900 "[INFO] llama-swap listening on http://:8080" _SYSTEMD_UNIT=llama-swap.service |
		sed 's/^_BOOT_ID=1/_BOOT_ID=2/' >next.export
	native boots/2.journal next.export
	run -0 llamavet-journal --boot 0 boots
	run -2 llamavet-journal --boot -1 boots
	run -2 llamavet-journal --boot 120d1a07b8884441beffd65a395c7819 boots
	run -3 llamavet-journal --boot -2 boots
	has "no boot -2"
	run -3 llamavet-journal --boot 0 "$CRASH"
	has "only a native journal"
}

@test "--model leaves other models out, and refuses one that is not there" {
	run -0 llamavet-journal --model small-3b "$REAL/recordings/segv-midstream/journal.export"
	run -2 llamavet-journal --model writer-14b "$REAL/recordings/segv-midstream/journal.export"
	run -3 llamavet-journal --model typo "$CRASH"
	has "no line is about the model typo"
}

@test "--summary keeps prompt and generation speed apart" {
	run -2 llamavet-journal --summary --json "$REAL/recordings/kill-midstream-both/journal.export"
	json '.models | map([.model, .requests, .failure_rate, .loads, .prompt_tokens_per_s, .generation_tokens_per_s])' \
		'[["general-8b",2,0.5,2,206.78,52.09]]'
	json '.models[0].mean_load_s | . > 1.2 and . < 1.4' true
	run -2 llamavet-journal --summary "$REAL/recordings/kill-midstream-both/journal.export"
	has "general-8b 2 1 (50.0%) 2 1.3 s 206.8 52.1"
}

@test "--explain prints a cause, and suggests others for a wrong name" {
	run -0 llamavet-journal --explain gpu-oom-kv
	has "KV cache"
	has "Fix: Lower -c"
	run -0 llamavet-journal --explain cpu-fallback --json
	json '.lines | index("no usable GPU found") != null' true
	run -3 llamavet-journal --explain oom
	has "gpu-oom-weights"
}

@test "--follow prints each incident once it closes, also after a rotation" {
	cat_form healthy-stream >live.log
	llamavet-journal --follow --json live.log >found 3>&- &
	echo $! >follower.pid
	cat_form kill-midstream >>live.log
	wait_for grep -q upstream-crash found
	mv live.log live.log.1
	cat_form auth-wrong >live.log
	wait_for grep -q auth-rejected found
	kill -TERM "$(cat follower.pid)"
	wait "$(cat follower.pid)" || [ $? -eq 2 ]
	run jq -c '[.cause, .requests_hit]' found
	[[ $output == $'["upstream-crash",1]\n["auth-rejected",1]' ]]
}

@test "--follow sees a journal grow" {
	mkdir live
	native live/1.journal "$REAL/recordings/healthy-stream/journal.export"
	llamavet-journal --follow live >found 3>&- &
	echo $! >follower.pid
	entry 900 "[WARN] <a> upstream process exited unexpectedly" _SYSTEMD_UNIT=llama-swap.service >next.export
	native next.journal next.export
	mv next.journal live/
	wait_for grep -q "upstream-crash (proved), model a" found
}

@test "--follow ends with its pipe" {
	run -2 llamavet-journal --follow - < <(cat_form kill-midstream)
	has upstream-crash
	run -3 llamavet-journal --follow - </dev/null
}

@test "without a journal, both logs come from llama-swap's endpoint" {
	cat_form missing-model >proxy.log
	url=$(mock_start swap "GET /logs/stream/proxy* file=$PWD/proxy.log hang" \
		"GET /logs/stream/upstream* file=$REAL/recordings/missing-model/upstream.log hang")
	run -2 llamavet-journal --json --swap-url "$url"
	json '.findings | map([.cause, .model])' '[["model-file-unreadable","small-3b"]]'
	run -3 llamavet-journal --swap-url "$(closed_url)"
}

@test "an input that cannot be judged is exit 3 with the reason, never healthy" {
	: >empty.log
	mkdir empty
	echo "Jun 01 10:00:00 box sshd[3]: Accepted publickey" >other.log
	gzip -c "$CRASH" >packed.gz
	iconv -t UTF-16 "$CRASH" >wide.log
	tr '\n' '\r' <"$CRASH" >cr.log
	printf 'LPKSHHRH and no more' >broken.journal
	printf 'Jun 01 10:00:0%s box llama-swap[9]: x\n' 3 2 1 >reversed.log
	while read -r file reason; do
		run -3 llamavet-journal "$file"
		has "$reason"
	done <<-EOT
		empty.log it is empty
		empty it is empty
		missing.log No such file
		other.log no lines of llama-swap
		packed.gz zcat
		wide.log UTF-16
		broken.journal damaged
		reversed.log journalctl -r
		cr.log CR alone
	EOT
	run -3 --separate-stderr llamavet-journal --json empty.log
	json .status unknown
	run -3 llamavet-journal "$REAL/recordings/healthy-stream/journal.export" missing.log
	has "but an input was not read"
	run -3 llamavet-journal
}

@test "a wrong unit is exit 3, with the right one" {
	native a.journal "$CRASH"
	run -3 llamavet-journal --unit lama-swap a.journal
	has "no entries of the unit lama-swap; it has some of llama-swap.service"
	run -3 llamavet-journal --unit lama-swap "$CRASH"
	has "no lines of the unit lama-swap"
}

@test "a journal that is closed to the user says how to get in" {
	local unprivileged=()
	mkdir closed
	native closed/system.journal "$CRASH"
	chmod 0 closed/system.journal
	if [ -r closed/system.journal ]; then
		unprivileged=(setpriv --bounding-set "-dac_override,-dac_read_search")
		"${unprivileged[@]}" test ! -r closed/system.journal || skip "cannot give up root's rights"
	fi
	run -3 "${unprivileged[@]}" llamavet-journal closed
	has "usermod -aG systemd-journal"
}

@test "secrets and escape sequences in a line do not get out" {
	printf "[WARN] group: starting a failed: failed to start command 'srv --api-key hunter2hunter2 \e]0;x\a': no such file\n" >key.log
	for json in "" --json; do
		run -2 llamavet-journal $json key.log
		lacks hunter2
		lacks $'\e'
	done
}

@test "an endless line, many models and many hosts stay within bounds" {
	run -2 capped llamavet-journal - < <(head -c 50M /dev/zero && echo && cat_form kill-midstream)
	has upstream-crash
	seq -f '[WARN] <m%.0f> upstream process exited unexpectedly' 5000 >models.log
	run -2 capped llamavet-journal --json models.log
	json '[(.findings | length), (.findings | map(.count) | add)]' '[501,5000]'
	seq -f 'Jun 01 10:00:00 h%.0f llama-swap[9]: llama-swap listening on :8080' 65 >hosts.log
	run -3 capped llamavet-journal hosts.log
	has "more than 64 hosts"
}
