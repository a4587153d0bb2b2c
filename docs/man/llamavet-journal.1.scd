llamavet-journal(1)

# NAME

llamavet-journal - turn the logs of llama-swap and llama-server into incidents with causes

# SYNOPSIS

*llamavet journal* [_OPTION_...] [_FILE_...]++
*llamavet journal* *--explain* _CAUSE_

# DESCRIPTION

*llamavet journal* says, for each model and each life of its server, what went
wrong, why, how often, which requests were hit and what to do. It changes
nothing and loads no model.

Symptoms, such as a 502 or a refused connection, are evidence under their cause.
Repeats of one cause for one model on one host are one finding with a count. A
cancelled request, a cold start, a swap and an unload are no findings. A failure
that no rule knows is *unexplained*.

Without a _FILE_ it reads the system's and the user's journal: llama-swap's unit,
systemd's messages about it, and the kernel's. By default llama-swap does not
log llama-server's output, so that is fetched from llama-swap's log endpoint.
Where there is no journal, as with llama-swap in Docker, both logs come from
that endpoint.

# INPUTS

The form of each _FILE_ is recognised, and *-* is standard input. Several inputs
merge by time into one story; incidents stay apart by host.

- Native *.journal* files, and folders of them such as _/var/log/journal/remote_.
- Every output form of *journalctl*(1), saved or pasted, and syslog files.
- *docker logs*, with or without *-t*, *docker compose logs*, and Docker's JSON
  log files.
- The plain output of llama-swap, llama-server, ik_llama.cpp or *dmesg*(1).
- nginx's error log.

Colour codes, CRLF, a byte order mark, invalid UTF-8 and a prompt above a paste
change nothing. A line that a pager has cut counts for what is left of it,
and the report says how many there were. A
time without a zone is local, and one without a year is the latest such date up
to a month from now, or from *--until* or *--since*. In a log of many programs,
the lines of others are passed over.

llama-server's output has no clock times. It is split into processes, and those
are matched from the end with the lives in llama-swap's log, by model, port,
outcome and uptime. Output that fits two lives makes a cause *likely*, not
*proved*. Output that fits none is reported without a time, or with *--since*,
*--until*, *--boot* or *-n* left out.

# OPTIONS

*-S*, *--since* _TIME_; *-U*, *--until* _TIME_
	Only this period. _TIME_ is a date, a time of day, "yesterday" or a
	duration such as "2h". A little before it is read too, to learn which model
	was loaded.

*-b*, *--boot* _N_|_ID_
	One boot of a native journal: 0 is the last, -1 the one before, 1 the
	first.

*-n*, *--lines* _N_
	Only the last _N_ lines of each input.

*-m*, *--model* _ID_
	Leave out the findings about other models.

*-f*, *--follow*
	Keep reading, and print each incident about three seconds after its last
	line. The journal is read from now on, unless *--since* or *-n* is given; a
	file is read from its start, and followed through a rotation. The log
	endpoint is not asked, so *logToStdout: both* gives more exact causes.

*-s*, *--summary*
	Print for each model its requests, failures, loads, mean load time and
	tokens a second, for the prompt and for generation apart. llama-swap does
	not log a request's model, so a request counts for the model that was
	loaded last unless a line says otherwise.

*--explain* _CAUSE_
	Print what the cause means, the lines that show it, and its fix.

*--unit* _NAME_
	llama-swap's unit or container. The default is the unit of the running
	llama-swap, else *llama-swap*, else every unit with "llama" in its name.

*--swap-url* _URL_, *--config* _FILE_, *--swap-key-file* _FILE_, *--discovery* on|off
	Where llama-swap's log endpoint is, and its key. See *llamavet.conf*(5).

*--json*
	Print one JSON document, or with *--follow* one finding a line.

*-h*, *--help*; *--version*
	Print the usage, or the version.

# FINDINGS FROM A SEQUENCE

*client-timeout*
	A client left just after a round time, such as 300 s, or several left after
	the same time, more often than chance explains. The summary says whose
	limit that is likely to be.

*upstream-hang*
	A server did not notice that its client had left, or held a task for five
	minutes without progress. It needs llama-server's output; without that a
	hang looks like a timeout.

*swap-thrash*
	Three loads in a row each brought back a model that had been loaded within
	five minutes, or five within ten. The summary gives the load time wasted.

A crash loop is three or more failures of one cause, at most five minutes
apart. It is noted in that cause's finding.

# JSON

Besides *status*, *findings* and *unread*, which *llamavet*(1) describes:

*lines*, *first*, *last*
	How many lines were judged, and their times.

*findings[].host*
	Only where the input holds several hosts.

*findings[].requests_hit*, *findings[].requests[]*
	How many requests it hit, and the last ten: *time*, *path*, *status*,
	*duration_ms*.

*findings[].crash_loop*
	True or false.

*findings[].timeout_s*
	For *client-timeout*.

*findings[].models*, *findings[].wasted_s*
	For *swap-thrash*.

*models[]*
	With *--summary*: *model*, *host*, *requests*, *failed_requests*,
	*failure_rate*, *loads*, *failed_loads*, *mean_load_s*, *longest_load_s*,
	*prompt_tokens_per_s*, *generation_tokens_per_s*. What the log does not
	give is null.

*--explain* prints *cause*, *severity*, *meaning*, *lines* and *fix*.

# EXIT STATUS

*0*
	No failure.

*1*, *2*
	The worst finding is a warning, or critical.

*3*
	It could not tell: the journal is empty or closed to this user, the unit or
	the model is not in it, nothing was logged in the period, or a file could
	not be read and the others show no failure.

# LIMITS

Memory does not grow with the log's length. A line is read up to 128 KiB, and
its first 2 KiB are matched. More than 64 hosts are refused. Beyond 500
findings or 1,000 models, further models are counted without their name. The
last 64 processes of llama-server's output are matched with llama-swap's log.

Compressed files, UTF-16, lines that end in CR alone and logs with the newest
line first are refused, with the way to convert them.

# EXAMPLES

What went wrong since yesterday:

	llamavet journal --since yesterday

Which model is slow to load or often fails:

	llamavet journal --summary

llama-swap in Docker, with nginx in front:

	docker logs -t llama-swap 2>&1 | llamavet journal - /var/log/nginx/error.log

# SEE ALSO

*llamavet*(1), *llamavet-triage*(1), *llamavet-check*(1), *journalctl*(1)
