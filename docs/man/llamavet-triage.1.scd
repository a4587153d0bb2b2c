llamavet-triage(1)

# NAME

llamavet-triage - go from a chat link to the root cause, the evidence and a fix

# SYNOPSIS

*llamavet triage* [_OPTION_...] [_LINK_ | _ID_]

# DESCRIPTION

Takes a share link, a chat link or a bare id, or with none the latest failed
chat, and for each reply that failed on any branch:

. follows the model through Open WebUI's presets and connection prefixes and
  llama-swap's aliases to its command line;
. reads the journal around that time and finds the reply's request by its start,
  length and outcome;
. gets llama-server's own output from llama-swap's memory, and ties it to the
  process that had the request;
. does the memory arithmetic from the GGUF header and the flags.

A reply without a token count is examined too, because Open WebUI stores a reply
as finished when the server dies under it. A reply that its user stopped is no
failure.

It works with whichever sources it can read, and names the others. It loads no
model without *--replay*.

## Confidence

*proved*
	A line states the cause, and belongs to this very request: the request
	began within a few seconds of the reply, and no other with a different
	outcome fits as well. Output without clock times proves nothing unless it
	is tied to that process, or is a file of one process given with *--log*
	and no other log. Before Open WebUI 0.9 a reply has the browser's time;
	if that is off by up to some minutes, the cause is still found, as
	*likely*.

*likely*
	The facts agree on it. Arithmetic alone never gives more.

*possible*
	It fits, and so do other causes.

Where the server's reason is not at hand, the cause is *start-failed* or
*upstream-crash*, and the fix is the config line that keeps the reason next time.

## Saved evidence

With *--log*, the evidence may be another machine's. llama-swap is then asked
only if *--swap-url* is set. Unless the llama-swap of that config runs here, a
model file that is missing here is not blamed, and the card is the one in the
log or the one given by *--gpu* and *--gpu-memory*.

# OPTIONS

*-l*, *--log* _FILE_
	Read this log in place of the journal. Repeat it for several. It takes
	every form that *llamavet-journal*(1) does; *-* is standard input.

*--message* _ID_
	Examine only this reply. The start of an id is enough.

*--replay*
	Rebuild the request and send it to llama-swap again. This loads the model,
	which may evict another. Nothing is stored in Open WebUI.

*--markdown*
	Print a report for a bug tracker. It leaves out secrets, the link, and
	whatever the quoted lines share with the chat's text or title.

*--sources*
	Only show which sources can be read, as *llamavet*(1) does.

*--since* _TIME_, *--until* _TIME_
	Without a link, take the latest failure of this period.

*--db*, *--webui-url*, *--webui-token-file*, *--config*, *--swap-url*, *--swap-key-file*, *--unit*, *--gpu*, *--gpu-memory*, *--margin*, *--build*, *--discovery*
	See *llamavet.conf*(5).

*--json*, *-h*, *--help*, *-V*, *--version*
	See *llamavet*(1).

# JSON

_findings_ covers every failed reply. The other members are about the reply
behind the first finding.

_chat_id_, _message_id_
	The live chat and the reply.

_route_, _argv_
	The model's names from Open WebUI's to llama-swap's, and its command line.

_timeline_
	Events in order, each with _source_, _time_ and _text_. A line of
	llama-server's may have no time.

_ruled_out_
	Each with _suspect_ and _fact_.

_diff_
	The fix as a unified diff against llama-swap's config, or null.

_notes_
	Sentences.

_estimate_, _fits_, _fixes_, _assumptions_
	As in *llamavet-vram*(1), if the model's header could be read.

_replay_
	With *--replay*: one hop as in *llamavet-replay*(1).

# EXIT STATUS

0 if nothing failed; 1 if a reply was only slowed, cut at the end of the context or
suspected of being cut; 2 if one failed; 3 for bad usage, an unknown id, or a database
that is missing, is none, or stays locked. Also 3 if the reply has no token count
and no log given with *--log* can be read, since only that could show a crash.

# LIMITS

The 20 most urgent replies of a chat are examined: failures first, newest first.
The logs are read from 30 minutes before a reply to 2 hours after its start, and
their last 3,000 lines for an earlier process that could have printed the same
output. A log from a pipe may be 256 MiB.

# EXAMPLES

```
llamavet triage https://chat.example.org/s/9c2c14f6-bec6-4081
llamavet triage --markdown > report.md
llamavet triage --json | jq -r .diff
llamavet triage --db webui.db --config config.yaml --log swap.log
```

# SEE ALSO

*llamavet*(1), *llamavet-chat*(1), *llamavet-journal*(1), *llamavet-vram*(1),
*llamavet-replay*(1)
