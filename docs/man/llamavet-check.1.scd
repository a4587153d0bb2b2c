llamavet-check(1)

# NAME

llamavet-check - watch Open WebUI, llama-swap and every model

# SYNOPSIS

*llamavet-check* [*--cron*] [*--prometheus* _file_] [*--notify* _url_] [_option_...]

# DESCRIPTION

*llamavet-check* reports what has failed since its last run, what is wrong now,
and what would fail the next time a model is asked for. It loads no model and
keeps none loaded, unless *--probe* is given. No output holds a chat's text.

By default it prints a status line with performance data, as monitoring plugins
do, and below it each finding with its fix. Run as root on the machine of
llama-swap and Open WebUI, it needs no options.

# SOURCES

All are read at once. One that cannot be read is listed, and the rest go on.

*llama-swap*
	It answers, and no model has been starting or stopping for longer than
	healthCheckTimeout.

*Open WebUI*
	It answers at /health.

*config*
	llama-swap would accept it and ignores none of its keys. Each model's program
	exists, and listens on the port that its proxy names.

*memory*
	No GPU has gone, and each has the margin free. Each model's files are whole,
	and it fits: beside the other programs on the card, and beside the largest
	models that its group or the matrix may leave loaded. Host RAM counts too,
	but for saved prompts and mapped weights.

*registry*
	Open WebUI's models agree with llama-swap's. See *llamavet-sync*(1).

*chats*
	Replies that have failed since the last run, each with the cause that
	*llamavet-triage*(1) finds for it.

*journal*
	Incidents since the last run, and any model whose longest load of the last 30
	days took over 80% of healthCheckTimeout.

A finding from chats or the journal is an _event_: it shows in one run. Any other
is a _problem_, which shows in every run until it recovers.

# OPTIONS

*--cron*
	Print nothing but news: each event, each problem when it appears or turns
	critical, further drift of the registry, and each recovery. The exit code is
	still that of the whole check.

*--prometheus* _file_
	Replace _file_ in one step with metrics for node_exporter's textfile collector.

*--notify* _url_
	Post the news there: as plain text with ntfy's Title and Priority headers, or
	as JSON to Slack and Discord. What cannot be delivered is sent by a later run.
	The URL is never printed. One from llamavet.conf is used only with *--cron*.

*--probe* _model_
	Also send this model a short chat, which loads it and may unload others. May
	be repeated.

*-t*, *--timeout* _time_
	The deadline for the whole run: 10 seconds, or 5 minutes with *--probe*.

*--since* _time_
	Look back to _time_ instead of to the last run. With *--cron* or *--notify*,
	only the first run does. Without this option the first run looks back a day.

*--log* _file_
	Read this log in place of the journal, in any form that *llamavet-journal*(1)
	takes. May be repeated. If there is one and it has been renamed to _file_.1,
	the rest of that is read too.

*--margin* _mib_
	The GPU memory that should stay free. The default is 256.

*--gpu* _name_, *--gpu-memory* _mib_, *--build* _n_
	Judge the models for this card and this build of llama.cpp, as
	*llamavet-vram*(1) does. The machine's own cards are then not looked at.

*--state-dir* _dir_
	Where the state is kept. Give each watched stack its own.

*--config* _file_, *--swap-url* _url_, *--swap-key-file* _file_, *--unit* _name_
	llama-swap's config, address, API key and systemd unit.

*--db* _path_, *--webui-url* _url_, *--webui-token-file* _file_, *--connection* _n_|_url_
	Open WebUI's database, address and token, and which of its connections is
	llama-swap.

*--discovery* *on*|*off*
	Whether to look on this machine for the sources that are not named.

*--json*
	Print one JSON document. With *--cron*, only if there is news.

*-h*, *--help*, *--version*
	Print the options, or the version.

# JSON

Besides *status*, *findings* and *unread*:

*findings[].event*, *findings[].new*
	Whether it is an event, and whether the last run had not reported it.

*findings[].subject*
	The service, key or card that a finding is about, where it needs telling from
	others of its cause.

*recovered[]*
	*cause*, *severity*, *model*, *subject*, *source* and *since* of each problem
	that is over.

*metrics[]*
	*name*, *value* and one of *service*, *gpu* or *model*.

*read[]*
	The sources that were read.

# EXIT STATUS

0 healthy, 1 warning, 2 critical. A service that does not answer is critical.

A source that cannot be read is a warning if *--config*, *--db*, *--log* or
*--probe* names it, if the last run with the same sources could read it, or if
it outlasts the deadline.

3 means bad usage, no readable source at all, or another run that still held the
state after half the timeout.

# FILES

In the state folder, by default ~/.local/state/llamavet:

_check-alerts.json_, _check-metrics.json_, _check.json_
	What has been reported by runs with *--cron* or *--notify*, by runs with only
	*--prometheus*, and by the rest. So a run by hand takes no alert away from
	cron. Delete one to forget a GPU or a service that was removed on purpose.

A run replaces its file only after its output has been written. After a kill, a
closed pipe or a full disk, the next run repeats the alert. After a damaged file
it reads again from a day before that file was written.

# LIMITS

One run triages the 20 latest failed replies; any others get the cause that the
chat shows by itself. Undelivered messages are kept up to 256 KiB, the newest
last. The state file may have 16 MiB, and counts 500 kinds of event. Where drift
has over ten items, one that takes another's place may not count as news. The
limits on llama-swap's config are in *llamavet-vram*(1).

A clean result of the memory check is reused for up to an hour while the config
and the files are unchanged, free GPU memory stays within 32 MiB and the host's
within 512 MiB.

# EXAMPLES

Every five minutes from /etc/cron.d, with a message to a phone:

	\*/5 \* \* \* \* root llamavet-check --cron --notify https://ntfy.sh/my-topic

For Prometheus:

	llamavet-check --prometheus /var/lib/prometheus/node-exporter/llamavet.prom

Prove after an upgrade that a model still answers:

	llamavet-check --probe coder-9b

# SEE ALSO

*llamavet*(1), *llamavet-journal*(1), *llamavet-sync*(1), *llamavet-triage*(1),
*llamavet-vram*(1)
