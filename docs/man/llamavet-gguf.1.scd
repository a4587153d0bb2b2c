llamavet-gguf(1)

# NAME

llamavet-gguf - say what a GGUF file is, and prove that it is whole

# SYNOPSIS

*llamavet gguf* [_OPTION_...] _FILE_|_DIR_...

# DESCRIPTION

*llamavet gguf* reads a model's header and gives its architecture, whether it is
dense or a mixture of experts, its total and active parameters, the tensor types
that it really holds, its trained context, the KV cache that a token takes, and
its chat template. It changes nothing.

The tensor table says where the file must end, so a truncated file is caught
without reading the weights, and the missing bytes are counted. An HTML page, a
Git LFS pointer, a server's error text, an archive and a missing shard are named
as such. Damage inside the weights shows only with *--sha256*.

Any shard of a split model stands for all of them. A _DIR_ stands for every
\*.gguf below it; links to files are followed, and links to folders are not.
Several models are listed in a table.

Tensor types of llama.cpp, ik_llama.cpp and llama-cpp-turboquant are known by
name. A tensor of any other type is sized from the offsets of its neighbours.

# OPTIONS

*--sha256*
	Hash the contents, and compare them with the first digest found in:
	_FILE_.sha256; SHA256SUMS in the same folder; the extended attribute
	user.checksum.sha256, which *llamavet-fetch*(1) sets; the records of
	*hf download*; the file's name in the cache of Hugging Face or Ollama.
	Without any, the digest is only printed.

*--expect* _SHA256_
	Hash the one _FILE_, and compare it with this digest.

*-l*, *--long*
	Describe each of several models in full.

*--template*
	Print the chat template of the one _FILE_, and nothing else.

*--json*
	Print one JSON document.

*-h*, *--help*; *--version*
	Print the usage or the version.

# JSON

Beside *status*, *findings* and *unread*, the document has *files*, with an
object for each _FILE_ and for each model in a _DIR_. What is unknown or does
not apply is null.

*path*, *valid*, *architecture*
	Always there. A model is valid if all its shards are whole.

*problem*, *reason*, *missing_bytes*
	The problem is truncated, missing-shard, wrong-sha256, html, lfs-pointer,
	not-gguf, unsupported, malformed, directory or unreadable. For a cut
	inside the header, *missing_bytes* is a lower bound.

The rest is there when all headers could be read:

*name*, *kind*
	The kind is dense, moe, projector, adapter, imatrix or vocabulary.

*parameters*, *active_parameters*, *layers*, *experts*, *experts_used*
	Active parameters are all but the experts that a token passes by.

*context_length*, *sliding_window*, *vocabulary*, *chat_template*
	As the header gives them.

*kv_bytes_per_token*
	With an f16 cache, in the layers that keep the whole context.

*quant*, *bits_per_weight*, *types*
	What the file calls itself, and what it holds: *type*, *tensors* and
	*bytes* for each tensor type.

*size*, *shards*
	Each shard has *path*, *size* and *whole_size*, and with *--sha256* also
	*sha256* and *expected_sha256*. The file's own *sha256* stands beside its
	*path* too.

*notes*
	Sentences on what limits the proof or the model's use.

# EXIT STATUS

*0*
	Every model is whole.

*2*
	A file is truncated, damaged or no GGUF (*corrupt-gguf*), or lacks a shard
	(*model-file-unreadable*).

*3*
	Wrong usage; or nothing is known to be broken, but a path cannot be read
	or a folder holds no model.

# LIMITS

GGUF versions 2 and 3 are read, little-endian. A header is refused as damaged
beyond 128 MiB, 8,192 keys, 16,777,216 values in an array, 16 MiB of metadata
besides vocabularies, 32,768 tensors in a file or 131,072 in a model, 2^40
elements in a tensor, or a name of 1,024 bytes for a key and 255 for a tensor. A
chat template over 1 MiB is passed over.

llama.cpp and the gguf Python package pad the last tensor, so a file that lacks
any of that padding counts as truncated, even if another writer made it so. The
message says that only padding is missing, and the other programs, like
llama-server, accept such a file. A vocabulary without tensors needs no padding.

If the last tensor has an unknown type that no other tensor explains, a cut
inside that tensor cannot be seen, and a note says so.

# EXAMPLES

Check every model after moving them to another disk:

	llamavet gguf /srv/models

Find a damaged download:

	llamavet gguf --sha256 Qwen3-14B-Q4_K_M.gguf

Start a template of your own from the model's:

	llamavet gguf --template Qwen3-14B-Q4_K_M.gguf >chat.jinja

# SEE ALSO

*llamavet*(1), *llamavet-fetch*(1), *llamavet-vram*(1)
