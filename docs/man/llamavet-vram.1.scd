llamavet-vram(1)

# NAME

llamavet-vram - predict llama-server's memory, and find flags that fit

# SYNOPSIS

*llamavet vram* [_OPTION_...] [_MODEL_...]++
*llamavet vram* [_OPTION_...] *--* [_NAME_=_VALUE_...] [_PROGRAM_] _FLAG_...++
*llamavet vram* [_OPTION_...] _FILE_.gguf

# DESCRIPTION

*llamavet vram* works out what llama-server takes on each GPU and on the host,
from the GGUF header and the command line. It loads nothing and starts nothing.
A server _fits_ if it loads and a chat can fill its context.

With no command line it shows this machine's cards and who holds their memory,
then each model of llama-swap's config against them, alone and beside the models
that may be loaded with it. A _MODEL_, by id or alias, is shown in full.

After *--* comes one llama-server command line, as in a shell or quoted as one
word. Its *LLAMA_ARG_* variables and *CUDA_VISIBLE_DEVICES* are read from there
and from the environment. _PROGRAM_ is only read, to tell its build.

For a server that does not fit, or has less than the margin to spare, the changes
that make it fit are listed, cheapest first. Each has passed the same estimate.

An architecture, cache type, flag or card that is not known does not stop the
estimate. The output says what was assumed and gives a range, of which the larger
figure is used.

# OPTIONS

*--gpu* _NAME_[,_NAME_...]
	Plan for these cards, such as *'RTX 3090'* or *2x3060*, and not for this
	machine's. *none* plans for the CPU. With no card found or named, the
	memory is estimated and not judged.

*--gpu-memory* _MIB_[,_MIB_...]
	The memory that is free on each card before the server starts.

*--host-memory* _MIB_
	The RAM that is available then. By default this machine's is judged only
	with this machine's cards.

*--margin* _MIB_
	GPU memory to keep free. Less is a warning. The default is 256.

*--build* _N_
	llama.cpp's build number, on which defaults and buffers depend. By default
	it is read from the program's library, package, symbols or path. If that
	fails, 9222 is assumed, since later builds mostly take less.

*--server* _PATH_
	The llama-server program, if the command line names none.

*--sweep* _FLAG_[=_A_,_B_...]
	Print a row for each value of one of llama-server's flags, written with or
	without its dashes. *-c*, *-ngl*, *--n-cpu-moe*, *-b*, *-ub*, *-np*, *-fa*
	and switches have values of their own. *-ctk* or *-ctv* without values
	sweeps both.

*--log* _FILE_
	Show the buffer sizes in this log beside the predicted ones. Recent builds
	log them only with *-lv 4*. May be repeated.

*--config* _FILE_, *--swap-url* _URL_, *--swap-key-file* _FILE_, *--discovery* *on*|*off*
	Where llama-swap is; see *llamavet.conf*(5).

*--json*
	Print one JSON document.

*-h*, *--help*, *-V*, *--version*
	Show the help, or the version.

# JSON

Beside *status*, *findings* and *unread*, a command line gives:

*fits*
	True, false, or null if there is no card to judge by.

*verdict*
	*fits*, *tight*, *refused*, *no-room-for-weights*, *no-room-for-kv*,
	*no-room-for-compute*, *no-room-for-kernels*, *no-room-for-chat* or
	*no-room-on-host*.

*headroom_mib*
	What is left on the fullest card at a full context.

*estimate.gpu*, *estimate.host*
	*model_mib*, *kv_mib*, *rs_mib*, *compute_mib* and *overhead_mib*, which add
	up to *total_mib*. *pool_mib* is the part of the overhead that is taken
	after the load. *gpu* is the sum over all cards, and its *least_mib* is the
	low end of the range.

*estimate.devices[]*
	The same for each card, with *name*, *free_mib* and *headroom_mib*.

*estimate.settings*
	As the server resolves them: *build*, *context*, *slot_context*, *slots*,
	*ubatch*, *layers*, *gpu_layers*, *cpu_expert_layers*, *flash_attn*, and
	*lowered_by_fit*, a list of *context*, *layers* and *experts*.

*estimate.kv_bytes_per_token*
	In the layers that keep the whole context.

*fixes[]*
	*args*, the whole argument list; *changes*, *cost*, *total_mib* and
	*headroom_mib*.

*assumptions[]*
	A sentence each.

*measured.gpu*, *measured.host*
	The figures of a running server or a log, where there are any.

*sweep[]*
	*value*, *args*, and the members above.

A config gives:

*gpus[]*
	*index*, *name*, *total_mib*, *used_mib*, *free_mib*, and *holders[]* with
	*pid*, *name*, *model* and *used_mib*.

*host*
	*total_mib* and *available_mib*.

*models[]*
	*id*, *aliases*, *argv*, *proxy* and *path*; then either the members of a
	command line or the *reason* why there are none. *beside* has the *models*
	that may be loaded with it, and the same members for that case.

# EXIT STATUS

*0*
	It fits, or there is no card to judge by.

*1*
	It fits, but within the margin, with layers that *--fit* leaves on the CPU,
	or with too little RAM for its saved prompts.

*2*
	It does not load, aborts in a chat, or has flags that the server refuses.

*3*
	A model, log or config cannot be read, or the usage is wrong.

# LIMITS

- A model has up to 512 blocks, 4,096 experts and 8 TiB of tensors, and no width
  above 16,777,216. The limits of a header are in *llamavet-gguf*(1).
- A command line has up to 256 slots and 4,096 *-ot* rules. A rule may take
  10,000 steps to match one name.
- The first 16 GPUs are used, and a sweep has up to 256 values.
- A config file has up to 4 MiB, 64 levels and 10,000 keys a map, and 32 MiB with
  its aliases expanded. A list has up to 1,000 macros, which may add 16 MiB. There
  are up to 10,000 ids and aliases, and 10,000 terms in a matrix.
- Only CUDA on an H100 was measured. *--rpc* servers and control vectors are not
  counted. Of *--override-kv*, only the *int* values are applied.

# EXAMPLES

See whether a long context fits a card, and what would:

```
llamavet vram --gpu 'RTX 2080 Ti' -- -m coder-9b.gguf -c 131072 -ngl 99
```

Find how many layers of experts have to stay on the CPU:

```
llamavet vram --sweep n-cpu-moe -- -m moe.gguf -c 32768 -ngl 99
```

Print the cheapest command line that fits:

```
llamavet vram --json -- -m coder-9b.gguf -c 131072 -ngl 99 |
	jq -r '.fixes[0].args | @sh'
```

# SEE ALSO

*llamavet*(1), *llamavet-gguf*(1), *llamavet-bench*(1), *llamavet.conf*(5)
