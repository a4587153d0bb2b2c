llamavet-fetch(1)

# NAME

llamavet-fetch - pick a quant that fits, download it, and verify it

# SYNOPSIS

*llamavet fetch* [_OPTION_...] _ORG_/_REPO_[@_REVISION_]++
*llamavet fetch* [_OPTION_...] _ORG_/_REPO_[@_REVISION_]:_QUANT_++
*llamavet fetch* [_OPTION_...] _URL_

# DESCRIPTION

With a Hugging Face repository alone, *llamavet fetch* lists its quants and
recommends one. With a _QUANT_ or a _URL_, it downloads.

_QUANT_ is a name from the list, in any letter case, or a file's name or path.
A link to a repository's page or to one of its files counts as that repository
or file. Any other _URL_ is downloaded as it is, with the other shards if it is
named like one.

# CHOOSING

Only the headers are read, through range requests. Each quant goes through the
memory model of *llamavet-vram*(1) at the wanted context. If it does not fit on
the GPU as it is, the list shows the cheapest flags that make it fit. Memory
that llama-swap's own models hold counts as free, and a projector is counted in.

The speed is that of generation early in a chat. It comes from the bytes that a
token reads on the GPU and on the host, and from each one's bandwidth. The range
is wide until *llamavet-bench*(1) has measured some models on this machine.

The recommendation weighs the loss from fewer bits against the cost of the flags
and against speed, which counts most below 20 tokens a second and not at all
above 60. A quant that keeps the context beats any that does not.

A model is a *slow-specialist* if the recommended quant is likely to stay under
20 tokens a second and under two thirds of the fleet's median; with no fleet
measured yet, under 10.

# DOWNLOADING

All shards and the projector go into one folder, under the last part of their
paths. If another model's projector has that name, the repository's name is put
in front. The free space is checked first and the SHA-256 last, and only then
does a file get its name. Until then it is _NAME_.llamavet.part, beside
_NAME_.llamavet.json; remove both to abandon it.

After any interruption the same command goes on where it stopped, unless the
file has changed on the server: then it starts over. A server that has no
ranges gets a single connection. So does one that names no version of the file
(no ETag, date or digest), and each break then starts it over, unless *--expect*
gives the digest.

Broken and stalled connections and the statuses 408, 429 and 5xx are tried again
after a pause that doubles up to 30 seconds, or after the wait that the server
asks for.

A file that has the final name already is kept if it is the right one, continued
if it is the start of it, and replaced if it is cut short, a web page or an LFS
pointer. Anything else needs *--force*.

A download is synced to the disk every ten seconds, so a power cut loses little,
and always before it gets its name.

# OPTIONS

*-c*, *--ctx* _N_
	The context to plan for: 16384 by default, and at most the trained one.

*--gpu* _NAME_, *--gpu-memory* _MIB_, *--margin* _MIB_, *--build* _N_, *--server* _PATH_
	The cards and the llama.cpp to plan for, as in *llamavet-vram*(1).

*--host-memory* _MIB_
	The RAM to plan for. By default it is this machine's available RAM, and is
	not judged when the cards are named.

*-l*, *--list*
	Judge the named quant instead of downloading it.

*-d*, *--dir* _DIR_; *--models-dir* _DIR_
	Download to this folder, which is created if need be. The second is the
	setting; with neither, the current folder is used.

*--no-projector*
	Leave out the vision or audio projector.

*--expect* _SHA256_
	The digest that the file, or its first shard, must have.

*--force*
	Replace a different file of the same name, once the new one is verified.

*-j*, *--connections* _N_
	Use _N_ connections, from 1 to 16. The default is 8.

*--retries* _N_
	Give up after _N_ retries in which no connection gained a byte. The
	default is 8.

*--stall* _TIME_
	Drop a connection that brings less than 1 KiB in this time. The default is
	30s.

*--hf-token-file* _FILE_
	A file that holds a Hugging Face token.

*--state-dir* _DIR_
	Where the benchmark history is.

*--discovery* on|off
	Whether to look for llama-swap, llama-server and a stored token.

*--json*
	Print one JSON document.

*-h*, *--help*; *--version*
	Print the usage or the version.

# ENVIRONMENT

*HF_ENDPOINT*
	A mirror to use in place of Hugging Face, also for links to the latter. It
	may list files through /api/models/_ORG_/_REPO_/tree/_REVISION_ or as the
	siblings in /api/models/_ORG_/_REPO_. A /resolve/ link needs neither.

*HF_TOKEN*
	The token for gated and private repositories. Without it, the one stored
	by *hf auth login* is used (see *HF_HOME* and *HF_TOKEN_PATH*). It is sent
	only to the endpoint's own scheme, host and port, and not to the store
	that a download is redirected to.

# JSON

Beside *status*, *findings* and *unread*, a list has:

*repo*, *context*, *projector*, *recommended*, *fleet_tokens_per_second*
	The last is the fleet's median, if any model has been measured.

*model*
	The architecture and counts, as in *llamavet-gguf*(1).

*quants*
	Smallest first, each with *name*, *size*, *files*, and either *reason*, if
	it could not be read, or *bits_per_weight* and *fits*. One that runs at
	some context has *args* (without -m), *cost*, *context*, *gpu_mib*,
	*host_mib*, *band*, and *tokens_per_second* with *low*, *likely* and
	*high*.

A download has *files*, each with *path*, *url*, *size*, *resumed_bytes*,
*sha256*, *verified* and *state*: downloaded, present, partial or absent. If it
could not finish, *error* says why.

# EXIT STATUS

*0*
	A quant fits, or all files are there.

*1*
	The model will be slow, or fits only with a shorter context.

*2*
	No quant fits; or what arrived has the wrong SHA-256, and was thrown away;
	or the server's own file is not a whole GGUF.

*3*
	Wrong usage, no such repository or quant, no access, no space, a server
	that keeps failing, or an interruption.

# LIMITS

A listing may have 50 pages of 16 MiB, and 200 quants to be judged. A plain
_URL_ may have 4,096 shards, and its server must give the file's length, which
may be 16 TiB. A wait of more than 15 minutes is not sat out, and a file that
changes three times in one run is given up. Remote paths with control
characters, backslashes, parts that begin with a dot, or parts of more than 235
bytes are ignored.

# EXAMPLES

See what fits with a long context:

	llamavet fetch unsloth/Qwen3-14B-GGUF --ctx 32768

Plan for a card that you do not have:

	llamavet fetch unsloth/Qwen3-30B-A3B-GGUF --gpu 'RTX 3090' --host-memory 32G

Download, or go on downloading:

	llamavet fetch unsloth/Qwen3-14B-GGUF:Q4_K_M --dir /srv/models

# SEE ALSO

*llamavet*(1), *llamavet-gguf*(1), *llamavet-bench*(1), *llamavet-vram*(1)
