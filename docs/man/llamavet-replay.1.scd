llamavet-replay(1)

# NAME

llamavet-replay - send a request again, and say how and where its answer ends

# SYNOPSIS

*llamavet-replay* [_option_...] _file_|*-*|_link_

*llamavet-replay* [_option_...] *--capture* _id_|*last*

*llamavet-replay* [_option_...] *--model* _name_ *--prompt* _text_

# DESCRIPTION

*llamavet-replay* sends one request to llama-swap, reads the answer to its end,
and reports how it went. A status of 200 proves little: when llama-server dies
in mid-reply, llama-swap ends the stream as if nothing had happened.

It reads chat completions, completions, the Responses and Messages forms and
llama-server's own /completion, streamed or whole, and embeddings and ranks.
llama-swap's loading messages are counted apart from the model's output.

*A replay loads the model.* If that will unload another, it says so on standard
error before it sends anything; without llama-swap's config it can only say
"may". It stores nothing in Open WebUI.

If the stack runs on this machine, the free memory of its cards is sampled ten
times a second. After a failure, the journal and the model's own output are read
for those seconds, and name the cause if they can. Ctrl-C stops the request and
prints what was seen until then.

# THE REQUEST

_file_, *-*
	A JSON request body, sent as it is. A BOM, CRLF line ends, and lines above
	and below the JSON, such as a shell prompt, do no harm.

_link_
	A share link, a chat link or a chat's id. The request of the failed turn, or
	else of the last one, is rebuilt as by *llamavet-chat --request*. What cannot
	be rebuilt, such as tools, is listed under "Lacks".

*--message* _id_
	Take this reply of the chat instead.

*--capture* _id_|*last*
	A request that llama-swap has captured, byte for byte and to the same path.
	With *--model*, *last* is that model's newest.

*-p*, *--prompt* _text_
	One user message, streamed.

*-m*, *--model* _name_
	The model to ask, in place of the one that the request names.

*--fill* _N_*%*|_N_
	Put filler before the last user message until the prompt takes that share of
	a slot's context, or _N_ tokens, as the model's server counts them. A server
	can pass every short test and still run out of memory on a long chat. Works
	with any request, or with *--model* alone.

*--set* _key_*=*_value_
	Change a member of the request; may be repeated. Dots in _key_ lead into
	objects. _value_ is JSON if it parses and a string if not; an empty one
	removes the member.

*--path* _endpoint_
	Where to send it, such as /v1/messages. By default that is told from the
	body.

# WHERE AND HOW OFTEN

*--hops*
	Send it to llama-server, through llama-swap, through Open WebUI, and through
	*--front-url* if given, and name the first hop that fails. See *HOPS*.

*--via* *server*|*swap*|*webui*|*front*
	Send it to this one hop. The default is *swap*, or the hop that
	*--server-url* or *--front-url* names.

*--server-url* _url_
	Use this llama-server as the innermost hop, as on a stack without llama-swap.
	It is sent llama-swap's key, unless llama-swap is on another host.

*--front-url* _url_
	A reverse proxy before Open WebUI. It is sent Open WebUI's token.

*--compare*
	Send the request as it is, then with *--set* applied, and show both side by
	side. If both fail alike, the setting is not the cause.

*--shrink*
	Find the shortest history that fails in the same way, and count its tokens.
	The oldest turns are dropped, then the newest, then the beginning of a long
	message in steps of 1/64. System messages stay. Each step is a bisection, and
	each try that kills the server costs a load.

*-n*, *--repeat* _N_
	Send it _N_ times in a row. With *--shrink*, a try fails if any of them does.

*-j*, *--parallel* _N_
	Send _N_ copies at once, in each of the *--repeat* rounds.

*--timeout* _time_
	The limit on one whole answer: 30 minutes, or for example *90* or *2m*.

*--idle-timeout* _time_
	The limit on silence, which includes the wait for a load: 5 minutes.

llama-server keeps the last prompt in its cache, so a second request skips the
work on it. *--set cache_prompt=false* makes every hop, variant and try do all
of it.

# OTHER OPTIONS

*--log* _file_
	Read llama-swap's log from this file in place of the journal; may be
	repeated.

*--save* _file_
	Keep every answer as JSON lines: {"ms", "data"} for each piece as it came
	("hex" in place of "data" if it is not UTF-8), then a line with "version" 1,
	"headers" and the members of a hop. *jq -j '.data // empty'* gives the stream
	back. Keys are masked.

*--save-request* _file_
	Keep the request, as filled, changed or shrunk.

*--curl*
	Print the *curl*(1) command for the request and send nothing. A variable
	stands for the key. Only *--fill* makes this load the model.

*--json*
	Print one JSON document.

*--swap-url*, *--swap-key-file*, *--config*, *--unit*, *--webui-url*, *--webui-token-file*, *--db*, *--discovery*
	See *llamavet*(1).

# HOPS

llama-server
	llama-swap loads the model, and the request goes to the server's own port,
	with the server's own *--api-key* and after the model's filters in
	llama-swap's config. If llama-swap runs on another machine or in a container,
	that port is out of reach, and its /upstream/ path is used. A server that does
	not start is a failure of this hop.

llama-swap
	The key is LLAMAVET_SWAP_KEY, or else the config's first.

Open WebUI
	Needs its URL and LLAMAVET_WEBUI_TOKEN, and takes chat completions only. The
	request goes to /api/chat/completions under Open WebUI's id for the model,
	without the members that would store a chat. Open WebUI adds the model's
	system prompt and parameters as it would for any API client.

A hop whose address or token is unknown is listed under "Not read".

# OUTCOMES

The first that applies:

[[ *refused*
:[ No connection.
|  *http-error*
:  A status of 400 or more.
|  *stream-error*
:  An error object in the body, as an event or a bare line.
|  *interrupted*
:  Ctrl-C.
|  *timeout*
:  The limit on the answer's time or size ran out.
|  *stalled*
:  The limit on silence ran out.
|  *cut*
:  It ended with neither a finish reason nor an end marker.
|  *malformed*
:  Events of no known form, a line over the limit, or no HTTP.
|  *empty*
:  Finished with no text but white space, and no tool call.
|  *reasoning-only*
:  The same, after reasoning.
|  *complete*
:  The rest, whatever the finish reason.

A web page or a redirect has no finish reason, so it is *cut*, but its cause is
*stream-malformed*. After the end marker or an error, a server gets 2 seconds to
close the answer, and keeping it open does not change the outcome.

# JSON

Besides *status*, *findings* and *unread*, as in *llamavet*(1):

*verdict*, *first_failing_hop*
	The first line of the text, and *server*, *swap*, *webui*, *front* or null.

*request*
	*model*, *path*, *messages*, *lacks*[]; with *--fill*, *filled_tokens* and
	*context*.

*evicts*[]
	The models that were loaded and had to go.

*hops*[]
	One for each hop or variant: *hop*, *variant*, *sent*, *failed*, and the
	members below for the first request that failed, or else the first. With more
	than one request, *runs*[] has them for each.

*vram*[]
	*name*, *total_mib*, *free_before_mib*, *least_free_mib*, *free_after_mib*.

*shrink*
	*messages* and *tokens* of the shortest failing history; *tokens_whole*;
	*tokens_passing* of the last try that did not fail; *first_message* and
	*last_message*, counting from 1; *shortened*, *tries*, *finished*.

*curl*
	With *--curl*, the command, in place of all the above.

The members of a hop or run are null where the answer does not tell:

*url*, *outcome*, *http_status*, *error*, *finish_reason*, *form*, *streamed*, *started*, *bytes*
	*error* is the server's words, or else the connection's.

*ending*
	*end-marker*, *closed* (in good order as far as HTTP can tell), *broken*,
	*left* (we stopped waiting), *size-limit* or *none*.

*load_wait_ms*
	Loading and queueing: until llama-swap's last loading message, or else until
	the first token less the server's time on the prompt. Without either, until
	the headers.

*first_token_ms*, *longest_gap_ms*, *duration_ms*
	Times count from the start of the connection, as curl's do. A token is text,
	reasoning or a tool call. Gaps count from the first.

*tokens_per_second*
	By the server's timings, or else by the times at which tokens came.

*events*, *content_events*, *reasoning_events*, *tool_call_events*, *loading_events*, *malformed_events*
	*events* leaves out loading messages and [DONE].

*usage*, *timings*
	*prompt_tokens* and *completion_tokens*; llama-server's own figures.

# EXIT STATUS

*0*
	Every request was complete.

*1*
	The worst was *empty* or *reasoning-only*.

*2*
	A request failed, or the service is down.

*3*
	Bad usage, an unreadable request, a file that could not be saved, or Ctrl-C
	before any failure.

# LIMITS

A request may have 64 MiB and an answer 256 MiB. One line or event, or an answer
that is not streamed, may have 16 MiB. *--parallel* goes up to 256, and with
*--repeat* to 10,000 requests. *--fill* goes up to 200% or 4,000,000 tokens.
Connecting may take 10 seconds. A redirect is reported and not followed. Token
counts leave out images.

# EXAMPLES

Find the hop that breaks a shared chat:

	llamavet replay --hops https://chat.example/s/ID

Try a long chat, and if it fails, find from what length:

	llamavet replay --model coder-9b --fill 90% --shrink

Is it reasoning that breaks it?

	llamavet replay request.json --compare \\++
	  --set chat_template_kwargs.enable_thinking=false

Bring out a failure that comes only now and then:

	llamavet replay --capture last --repeat 10 --parallel 4

# SEE ALSO

*llamavet*(1), *llamavet-chat*(1), *llamavet-journal*(1), *llamavet-triage*(1)
