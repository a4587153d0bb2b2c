llamavet(1)

# NAME

llamavet - tools for Open WebUI in front of llama-swap and llama.cpp

# SYNOPSIS

*llamavet* _COMMAND_ [_ARGUMENT_...]

*llamavet* [_OPTION_...]

# DESCRIPTION

*llamavet* _COMMAND_ runs *llamavet-*_COMMAND_ from its own folder, or else from
*PATH*.

Without a command it prints which sources it can read on this machine, why it
cannot read the others, and the commands to try. That form takes the settings of
*llamavet-triage*(1) and *--json*, and exits with 0.

# COMMANDS

*triage*
	Go from a chat link to the root cause, the evidence and a fix. Loads a
	model only with *--replay*.

*chat*
	Show a chat's branches and errors, or list failed replies.

*journal*
	Turn the logs into incidents with causes.

*replay*
	Send a request again and see where its stream ends. Loads the model.

*vram*
	Predict a model's memory and find flags that fit.

*check*
	Watch the whole stack from cron or a monitoring system. Writes its own
	state file.

*sync*
	Bring Open WebUI's model registry in line with llama-swap. Changes it only
	with *--apply* or *--undo*.

*fetch*
	Pick a quant that fits, download it and verify it.

*gguf*
	Describe GGUF files and prove them whole.

*bench*
	Measure tokens/s, sweep a flag, compare with the fleet. Starts a server
	and writes its history.

# COMMON OPTIONS

*--json*
	Print one JSON document, also on failure. It has _status_, _findings_,
	_unread_ and the members that each program's page lists.

*-h*, *--help*
	Show the options.

*-V*, *--version*
	Show the version.

Flags that name a source, such as *--db*, are settings: see *llamavet.conf*(5).

A _TIME_ is *2026-06-27 14:02*, RFC 3339, *27 Jun 2026*, *14:02*, *today*,
*yesterday*, *@*_SECONDS_, or a duration back from now such as *2h*. It is local
time unless it names an offset. A size is MiB, or has a unit: *11000*, *24G*.

# EXIT STATUS

*0*
	Healthy.

*1*
	Warning.

*2*
	Critical.

*3*
	Could not tell: wrong usage, an unreadable input, or output that could not
	be written. A reader that closes the pipe early changes nothing.

# ENVIRONMENT

*LLAMAVET\_*_NAME_
	Any setting; see *llamavet.conf*(5).

*LLAMAVET_GPU_ROOT*
	A folder to read the cards from, in place of the machine.

*NO_COLOR*
	Turns colour off. It is on only for a terminal.

*COLUMNS*
	The width to fold text to, from 40 to 120.

# SECRETS

No program takes a token on its command line. Every key that a program reads,
and anything with a key's shape, is printed as three asterisks. Control
characters in chats, logs and file names never reach the terminal.

# SEE ALSO

*llamavet-triage*(1), *llamavet-chat*(1), *llamavet-journal*(1),
*llamavet-replay*(1), *llamavet-vram*(1), *llamavet-check*(1),
*llamavet-sync*(1), *llamavet-fetch*(1), *llamavet-gguf*(1),
*llamavet-bench*(1), *llamavet.conf*(5)
