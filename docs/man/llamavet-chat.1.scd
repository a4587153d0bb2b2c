llamavet-chat(1)

# NAME

llamavet-chat - decode a chat of Open WebUI, or list the replies that failed

# SYNOPSIS

*llamavet chat* [_OPTION_...] _LINK_OR_ID_++
*llamavet chat* [_OPTION_...] *--request* [*--message* _ID_] _LINK_OR_ID_++
*llamavet chat* [_OPTION_...] *--failed* [*--since* _TIME_] [*--model* _ID_]

# DESCRIPTION

*llamavet chat* reads what Open WebUI stored and says what became of each
reply. It changes nothing. It shows symptoms; *llamavet-triage*(1) joins them
with the logs to name the cause.

_LINK_OR_ID_ is a share link (/s/_ID_), a chat link (/c/_ID_) or either id
alone. The chat is shown as a tree with every branch, since a failed reply often
sits behind a retry. A share link shows the snapshot, and says how the live chat
differs. A reply from another model than the selected one is pointed out.

Every database from Open WebUI 0.6 to 0.13 is read, and is recognised by its
tables and columns.

# OPTIONS

*--full*
	Show the whole text of each message, not one line of it.

*--request*
	Print the request body of the latest failed reply, or of the latest reply
	if none failed. See *REQUESTS*.

*--message* _ID_
	With *--request*, take this reply. The start of its id, as the tree shows
	it, is enough.

*--failed*
	List the failed replies of all live chats, with the rates of failure by
	model and by local day. If a model's rate has clearly risen, say on which
	day.

*--since* _TIME_, *--until* _TIME_
	With *--failed*, only replies that began in this period. _TIME_ is a date,
	a time of day, "yesterday" or a duration such as "7d".

*--model* _ID_
	With *--failed*, only this model. The id that llama-swap knows also finds
	its presets and its prefixed forms.

*-n*, *--lines* _N_
	With *--failed*, list the latest _N_ failures, and in text the latest _N_
	days; 0 is all. The default is 20 for text and all for JSON.

*--db* _PATH_
	webui.db, the folder that holds it, or a postgresql:// URL. To keep a
	password off the command line, use *DATABASE_URL*, *PGPASSWORD* or
	~/.pgpass.

*--webui-url* _URL_
	Read through the API of the Open WebUI at _URL_.

*--webui-token-file* _FILE_
	A file that holds an API key or a session token. *LLAMAVET_WEBUI_TOKEN*
	holds the same directly.

*--discovery* on|off
	Whether to look on this machine for a database that is not named.

*--json*
	Print one JSON document.

*-h*, *--help*; *-V*, *--version*
	Print the usage or the version.

# STATES

A reply has the first state that applies.

*timeout*
	An empty error, which is what Open WebUI's own timeout leaves, or its
	timeout on silence. It is no sign of a lack of memory.

*cut*
	The connection broke in the middle of the stream.

*http-error*
	An HTTP error from llama-swap or llama-server, or no connection.

*error*
	Any other stored error.

*unfinished*
	No end was stored. It is no failure if its user pressed Stop, or if it may
	still be running: it began less than 30 minutes ago and was neither
	answered nor retried.

*reasoning-only*, *empty*
	It finished without an answer. llama-swap's loading banner does not count
	as reasoning.

*truncated-length*
	It reached max_tokens. This is no failure.

*suspect-cut*
	It is stored as finished but has no token count, while another reply of
	the same model has one. A server that dies behind llama-swap leaves this,
	and before Open WebUI 0.8 so do Stop and a tab that was closed early.

*ok*
	The rest.

Before 0.13 Open WebUI stores no end of a reply, only the last write to it. A
duration is therefore "about" that long if nothing was written later, and
otherwise "at most".

# SOURCES

The first of these is used:

. *--db* or *--webui-url*, from a flag, a variable or *llamavet.conf*(5). If
  both are set the stronger origin wins, and on a tie the database. A URL that
  is not from a flag counts only with a token.
. *DATABASE_URL* or its parts (*DATABASE_TYPE* and so on), or *DATA_DIR*, as
  Open WebUI reads them. *DATABASE_SCHEMA* is honoured.
. The database of a running Open WebUI, also one in a container.
. The latest written of the usual data folders: Docker and Podman volumes,
  ~/.open-webui, /var/lib/open-webui, and those of pip, pipx and uv.
. With a token, the API at the link's host.

A SQLite file is read in place, together with its write-ahead log, and no file
is created beside it. If it is closed to you, the error gives the command that
will work. PostgreSQL needs libpq.

Through the API, an administrator's token reads every chat. Any other token
reads its own chats and those shared with it. From 0.12 the API shows a chat's
parameters to its owner alone, so *--request* for another user's chat is best run
on the database.

## Where the token goes

If a URL is configured, the token goes there and nowhere else, whatever host a
link names, and does not follow a redirect to another origin. Without one it
goes to the link's host only if all of this holds:

- The token is not written in llamavet.conf.
- The link is https, or its host is on a private network, and it has no user
  name in it.
- Unless the host is this machine, it answers as an Open WebUI when asked without
  the token, and on a terminal you agree.

A site can pose as Open WebUI, so a script that passes on other people's links
must set *--webui-url*.

# REQUESTS

Open WebUI does not store what it sends, so *--request* rebuilds it from the
branch's history, its images, the system prompts of the model, the folder and
the chat or user, and the parameters. The model is the id that went upstream,
after presets and prefixes. The settings are read as they are now.

[[ *Release*
:[ *Parameters, strongest first*
:[ *Earlier replies*
|  0.6, 0.7
:  model, chat, user
:  no reasoning; empty ones left out
|  0.8
:  model, chat, user
:  reasoning in <think> tags
|  0.9 to 0.11.0
:  model, chat, user, defaults (from 0.10)
:  reasoning only for the llama.cpp provider
|  0.11.1 and later
:  chat, user, model, defaults
:  from 0.12, empty ones left out

What cannot be rebuilt is named on standard error: tools, filters, retrieved
passages, web search, memory, skills, prompt variables and summaries. From 0.10
that includes Open WebUI's built-in tools in most chats, so the real prompt was
longer. The instruction of a guided retry leaves no trace and is not named.
Whatever looks like a secret is masked; *llamavet-replay*(1), given the link,
sends the real text.

# JSON

Besides *status*, *findings* and *unread*, see *llamavet*(1):

*source*, *generation*
	What was read, and the first release with its layout.

*messages[]*
	*id*, *parent_id*, *role*, *model*, *state*, *time* and *text*, parents
	first. A reply also has *fate* (fine, failed, stopped or running) and,
	where they apply, *cause*, *error*, *http_status*, *selected_model*,
	*duration_ms*, *duration_is* (exact, about or at-most), *usage*
	(*input_tokens*, *output_tokens*, *tokens_per_second*) and *explanation*.
	With *--failed* there are only failed replies, the oldest first, with
	*chat_id* and without *explanation*.

*chat*
	*id*, *share_id*, *title*, *updated* and *snapshot*. A snapshot's *live*
	has *differs*, and the numbers of messages *added*, *changed* and
	*removed*.

*replies*, *failed*, *by_day[]*, *by_model[]*
	With *--failed*. A day has *day*, *replies* and *failed*. A model has
	*model*, *replies*, *failed*, *onset* (a day or null) and its own *by_day*.

# EXIT STATUS

*0*
	No reply failed, or the request was printed.

*1*
	A reply is suspect-cut, or a chat is damaged: its JSON is broken, holds an
	escaped NUL or a lone surrogate, or has a cycle of parents.

*2*
	A reply failed.

*3*
	The id is unknown, the chat cannot be read, the file is no database or
	stays locked, the schema is unknown, or the usage is wrong.

# LIMITS

- A chat may have 128 MiB of JSON, 1,000 levels of nesting and 100,000
  messages. *--failed* reports a larger one as damaged and goes on.
- A locked database is waited for 3 seconds, a PostgreSQL connection 5, a
  PostgreSQL query 60 and an API call 30.
- For one chat, suspect-cut looks for a token count in the model's latest 5,000
  replies; before 0.9, in the latest 200 chats; through the API, in 20.
- From 0.9 on and above 2,000 messages, *--failed* opens only the chats in
  which a reply's row is not plainly fine, so it sees no damage in the others.
- An image is inlined up to 64 MiB, from the uploads folder beside webui.db, from
  *DATA_DIR* or through the API.
- Encrypted (SQLCipher) databases are read only through the API.

# EXAMPLES

Show a shared chat from another machine:

```
export LLAMAVET_WEBUI_TOKEN=...
llamavet chat https://chat.example.org/s/61fd365a-5f1e-49a1-ab06-a9b82d4863b8
```

See since when, and for which model, replies fail:

```
llamavet chat --failed --since 14d
```

Send a failed turn again with another temperature:

```
llamavet chat --request ID | jq '.temperature = 0' | llamavet replay -
```

# SEE ALSO

*llamavet*(1), *llamavet-triage*(1), *llamavet-replay*(1), *llamavet.conf*(5)
