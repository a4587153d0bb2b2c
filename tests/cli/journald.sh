#!/usr/bin/env bash
# Runs llamavet-check on a journald of its own, and prints the models that each run has news of.
# It is the first process of new mount, network and PID namespaces, whose end also ends journald.
set -euo pipefail
(($$ == 1))

mount -t tmpfs none /run
mount -t tmpfs none /var/log
mkdir -p /var/log/journal /run/systemd/journal /run/systemd/journald.conf.d
if [[ ! -s /etc/machine-id ]]; then
	systemd-id128 new >/run/machine-id
	mount --bind /run/machine-id /etc/machine-id
fi
printf '%s\n' '[Journal]' Audit= ReadKMsg=no ForwardToSyslog=no ForwardToWall=no SystemMaxUse=64M \
	>/run/systemd/journald.conf.d/test.conf
SYSTEMD_LOG_TARGET=null /lib/systemd/systemd-journald &

eventually() {
	for _ in {1..1200}; do
		"$@" >/dev/null 2>&1 && return
		sleep 0.05
	done
	return 1
}

crash() {
	printf '%s\n' "[INFO] <$1> Health check passed on http://localhost:5800/health" \
		"[WARN] <$1> upstream process exited unexpectedly" | systemd-cat -t llama-swap
	eventually journalctl -t llama-swap --grep "<$1> upstream"
}

news() {
	{ llamavet-check --cron --json --unit llama-swap --timeout 60 || true; } |
		jq -sr --arg step "$1" '["\($step):"] + ([.[].findings[].model] | sort) | join(" ")'
}

eventually journalctl --flush
crash a
news first
news again
crash b
news next
crash c
journalctl --rotate
crash d
news rotated
journalctl --quiet --rotate --vacuum-size=1
[[ -z $(journalctl --quiet -t llama-swap) ]]
crash e
news vacuumed
news again
