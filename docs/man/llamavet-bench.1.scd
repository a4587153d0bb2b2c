llamavet-bench(1)

# NAME

llamavet-bench - measure a model's speed, sweep a flag, compare with the fleet

# SYNOPSIS

*llamavet bench* [_option_...] _file.gguf_|_model_ [*--* _flag_...]++
*llamavet bench* *--served* _model_++
*llamavet bench* *--log* _file_++
*llamavet bench* *--fleet*

# DESCRIPTION

Starts llama-server on a GGUF, or with the command of a _model_ in llama-swap's
config, and times it. Flags after *--* go to llama-server and replace the
entry's.

Nothing is started unless the file is whole and a full context is predicted to
fit in the memory that is free now. If it would fit on an idle card, the
processes that hold the card are named. The same goes for a server that *--fit*
would shrink only because another llama-server is loaded.

The server listens on a free loopback port with a key made up for the run. The
flags for the host, port, API keys, path prefix, TLS and log file are left out.
It is stopped with all its children however llamavet-bench ends, even by
SIGKILL. A failed start is explained as *llamavet-journal*(1) would.

The server runs as you. If llama-swap runs as another user than you or root, the
commands in its config are used only when *--config* names that file.

After a warm-up of 50 tokens, each round is a run of 150 tokens and one of 300,
from one prompt of about 230 tokens, at temperature 0 and without the prompt
cache. The times are the server's own, from the reply or else from its log. A
speed is all tokens over all time; its spread is the standard deviation between
rounds. From 20 tokens/s a model is _snappy_, from 10 _acceptable_, and below
that _sluggish_. A long run that is over 15% slower than the short one, and over
10% in every round, is a warning.

Results are kept in _bench.db_ in the state folder, with the cards, the build
and the flags. They calibrate the speeds that *llamavet-fetch*(1) expects.

# OPTIONS

*--sweep* _flag_[*=*_value_,...]
	Measure each value of a llama-server flag, named with or without its
	dashes. Only values that are predicted to leave the margin free are run,
	and each is judged again just before its start. Without values,
	*n-cpu-moe* and *ngl* begin at the most that fits on the GPU and step
	back by 2, 4 and 8 layers, *n-cpu-moe* also to all experts on the host;
	a switch is tried off and on; and *c*, *b*, *ub*, *np*, *fa* and *ctk*
	take their usual values.

	A value ties with the fastest if it is behind by no more than their two
	spreads, or than 3%. Of those that tie, the one that takes least GPU
	memory wins. Its llama-swap entry is printed, and for a model of the
	config a diff.

*--by* generation|prompt
	The speed that wins a sweep. Use prompt for *ub* and *b*.

*--unload*
	Have llama-swap unload all its models first, and load them again
	afterwards, also after Ctrl-C. Replies in progress are cut. Nothing is
	unloaded for a server that would not fit an idle card. llama-swap still
	loads a model that someone asks for meanwhile.

*--served*
	Measure the model through llama-swap, which loads it and evicts others
	as for any request. This works for containers and for other machines.
	It is implied by *--swap-url* with a model's name, unless an option needs
	a server of our own.

*--force*
	Start a server that is not predicted to fit, or cannot be estimated.

*--rounds* _n_
	The default is 3.

*--load-timeout* _time_, *--timeout* _time_
	Limits for the server to become healthy (3min) and for each run (10min).

*--name* _name_
	The model's name in the history and in the entry. The default is the
	file's.

*--save-log* _file_
	Append the server's output to _file_.

*--no-history*
	Do not record the results.

*--log* _file_
	Start nothing, and report each model's speeds from the timing lines of a
	saved log. May be repeated; *-* is standard input. These results are not
	recorded.

*--fleet*
	Rank each model's latest result. It is a warning when a model is over 7%
	slower than on an earlier build with the same flags and cards, and by more
	than the spreads.

*--server* _path_
	The llama-server program. The default is the entry's; for a file, the
	first in llama-swap's config, else the one on PATH.

*--gpu-memory* _mib_, *--gpu* _name_
	Count no more than this as free, to keep room for another model. Neither
	option can make a real card count as larger than it is.

*--margin* _mib_
	What a sweep's values must leave free. The default is 256.

*--build* _n_
	The build to predict for, if it cannot be read from the program.

*--config*, *--swap-url*, *--swap-key-file*, *--state-dir*, *--discovery*, *--json*
	See *llamavet*(1).

# JSON

Besides _status_ and _findings_:

_results[]_
	One for each command line: _state_ (measured, skipped, failed or not-run),
	_reason_, _args_, _predicted_mib_ and _headroom_mib_ at a full context, and
	in a sweep _value_ and _tied_. A measured one also has _model_, _time_,
	_machine_, _build_, _flags_, _prompt_ and _generation_ (each with
	_tokens_per_second_ and _spread_), _band_, _sag_ (a share), _load_ms_,
	_vram_mib_, _expected_low_, _expected_high_, _timings_from_ (response or
	log), _replies_ and _runs[]_. A figure that is not known is null.

_sweep_
	_flag_, and the _winner_ among its values.

_rank_, _entry_, _diff_, _notes[]_
	The place in the fleet, the text for llama-swap's config, and remarks.

_fleet[]_
	With *--fleet*, fastest first: the members from _model_ to _vram_mib_, and
	for a model that has slowed the earlier result as _faster_before_.

# EXIT STATUS

*0*
	Measured, whatever the band.

*1*
	Measured with a warning, such as speed-sag, slower-build or cpu-fallback.

*2*
	The server does not fit, or failed to start or to answer.

*3*
	Wrong usage, an unreadable input, no timings, or interrupted. A sweep
	that is interrupted still reports the values that it finished.

# LIMITS

100 rounds, 256 values in a sweep and 16 cards. The last 16 MiB of a server's
output are read and saved. Embedding servers are not measured. Speeds are those
of the start of a chat; they fall as it grows.

# EXAMPLES

Measure a new model:

	llamavet bench Qwen3-14B-Q4_K_M.gguf -- -c 16384 -ngl 99

Find the best split of a mixture of experts while the card is in use:

	llamavet bench --unload --sweep n-cpu-moe qwen-35b

After updating llama.cpp:

	llamavet bench --served coder-9b && llamavet bench --fleet

# SEE ALSO

*llamavet*(1), *llamavet-fetch*(1), *llamavet-gguf*(1), *llamavet-vram*(1)
