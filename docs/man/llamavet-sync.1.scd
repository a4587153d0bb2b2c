llamavet-sync(1)

# NAME

llamavet-sync - keep Open WebUI's model registry in step with llama-swap

# SYNOPSIS

*llamavet sync* [_option_...] [*--apply*]

*llamavet sync* [_option_...] *--undo* [_file_]

# DESCRIPTION

Open WebUI finds llama-swap's models by itself, but its users see only those
that have a row and a grant, and its presets and settings go on naming models
that are gone. *llamavet-sync* compares the two and prints a plan, says why
users cannot see a model, and lists what it leaves alone. *--apply* carries the
plan out; a second run changes nothing.

By default nothing is deleted and nobody gains access. Names, prompts,
parameters and grants that people set are kept. A llama-swap that does not
answer, or lists no model, is an error. No model is loaded.

## The plan

*add*
	A model has no row. The new row has the access of *--grant*, and without it
	only admins see the model.

*rename*
	llama-swap's _name_ for a model has changed, and no person has named the row.
	Or a model that an earlier run saw is now an alias of a new id: the new row is
	a copy of the old one, grants included, and presets and settings follow.

*retire*, *delete*
	The model is gone. Its row is switched off, or with *--prune* deleted.

*disable*, *repoint*
	A preset's base model is gone. The preset is switched off, or with *--replace*
	moved to the successor. Presets are never deleted.

*restore*
	What an earlier run switched off is served again. A row that a person switched
	off stays off.

*set*
	The default, pinned or task models, or the connection's list of model ids, name
	a model that is gone. It is dropped or replaced. The list of ids is never
	emptied, since an empty one lets every model through.

*share*
	See *--share*.

*refresh*
	Open WebUI's cached list lacks a model. Every apply through the API refreshes it.

Aliases and unlisted models are not gone, and get a row only if Open WebUI is
offered them. They are known from llama-swap's config, or without one from its
/api/events. If neither can be read, the output says so, and an unlisted model
that is not running looks like one that is gone.

## Whose row it is

A row names no connection. It is retired only if llama-swap does not have the
id and one of these holds:

- the id has the connection's prefix, or is on its list of ids;
- an earlier run, with or without *--apply*, saw the id in llama-swap, through
  the same connection and with the same Open WebUI or the same llama-swap;
- no other connection is on, Ollama included, and the id looks neither like
  Ollama's (_name_:_tag_) nor like a hosted model's (gpt-4o, claude-...);
- *--retire* names it.

An id that another connection, a function or the arena has is never touched.
Other rows are listed as orphans.

## Which connection is llama-swap

Open WebUI in a container has its own name for llama-swap. From the strongest
evidence to the weakest: the same address, or exactly the same models; a
container's name for its host, with the same port; a host called llama-swap;
models in common. In doubt *llamavet-sync* asks for *--connection*.

## API or database

With an admin's token in *LLAMAVET_WEBUI_TOKEN* and a URL it uses the API,
unless the command line has *--db* without *--webui-url*. Only the API shows
what the other connections serve. An apply that is cut short is completed by
the next one, and one *--undo* takes both back.

Otherwise it uses the database, while Open WebUI runs or not. SQLite is written
in one transaction, and only if the schema's revision and columns are known.
PostgreSQL is only read. The output says when Open WebUI must be restarted:
if it caches its model list, or before 0.10 after a change of settings.

# OPTIONS

*--apply*
	Write an undo file, then carry out the plan.

*--undo* [_file_]
	Take back the latest apply on this Open WebUI, or the one that wrote _file_.
	Repeat it to go further back. What was edited since is left and reported.

*--grant* _who_
	Who may use new models: *everyone*, *admins*, *group:*_name_, or
	*like:*_model_ for the grants of that model. Join several with commas.

*--share* _id_
	Make one of llama-swap's models available: switch its row on, add the access of
	*--grant*, and put it on the connection's list of ids if there is one.

*--replace* _old_=_new_
	Move presets and settings from _old_ to _new_. Grants do not move; for a new
	model, *--grant like:*_old_ copies them.

*--retire* _id_
	Take this orphan for one of llama-swap's. Later runs remember that, unless the
	apply is undone.

*--prune*
	Delete retired rows, those of earlier runs too.

*--connection* _n_|_url_|_prefix_
	The connection that is llama-swap, counted from 0.

*--db* _path_, *--webui-url* _url_, *--webui-token-file* _file_
	Open WebUI's database, address and token.

*--config* _file_, *--swap-url* _url_, *--swap-key-file* _file_
	llama-swap's config, address and API key.

*--state-dir* _dir_
	Where the files below are kept.

*--discovery* on|off
	Whether to look on this machine for sources that are not named.

*--json*, *-h*, *--help*, *-V*, *--version*
	One JSON document; the help; the version.

*--share*, *--replace* and *--retire* may be repeated, and take ids with or
without the connection's prefix. *--grant*, *--connection* and the sources can
also be set in *llamavet.conf*(5).

# JSON

Besides _status_, _findings_ and _unread_:

_plan_, _done_
	What is still to do, and what was done or undone: _action_, _id_, _detail_.

_hidden_
	Models that some or all users cannot see: _id_, _detail_, and the first _reason_
	of connection-off, unreachable, shared-id, bad-id, id-list, inactive, cache,
	no-row, hidden, no-grant and limited. A preset whose users may not use its base
	is base-closed.

_left_
	What is left alone, in the same form. A _dangling_ preset or setting names a
	model that cannot be used; an _orphan_ may be another connection's.

_webui_, _swap_url_, _connection_, _undo_file_, _restart_needed_
	What was compared, and what follows from an apply.

_ledger_error_
	Why the ledger could not be read or written, or null.

# EXIT STATUS

0
	In step. Orphans and models that are hidden on purpose are no drift.

1
	Changes are pending, something is dangling, the connection is off or fails, or
	an undo left something alone.

3
	A source cannot be read or written, or an option cannot be followed.

# FILES

_sync/ledger.json_ in the state folder
	The models seen so far, and the rows that *llamavet-sync* switched off in each
	database or at each URL. It is the only thing that a run without *--apply*
	writes, and such a run works without it: more is then left alone.

_sync/undo-N.json_
	The old and new values of one apply, readable by the owner alone. It holds
	system prompts, and no keys. An undo renames it to _undo-N.undone_.

# LIMITS

- An undo file may have 256 MiB, the ledger 64 MiB.
- A row deleted through the API comes back with its contents and grants, but as
  the token's user's and without its version history. Through *--db* it comes
  back exactly.
- A parameter of more than 15 digits stops an apply through the API that would
  rewrite or delete its row.
- Users' own default and pinned models are not changed.
- Variables of Open WebUI's environment are not seen: with
  BYPASS_MODEL_ACCESS_CONTROL users see more than is reported, and with
  ENABLE_PERSISTENT_CONFIG=false only the API has the settings in force.

# EXAMPLES

Three models in, three out, with the presets of one moved to its successor:

```
llamavet sync --grant everyone --replace coder-14b=coder-30b
llamavet sync --grant everyone --replace coder-14b=coder-30b --apply
```

Open a model that was added for admins only:

```
llamavet sync --share coder-30b --grant group:developers --apply
```

# SEE ALSO

*llamavet*(1), *llamavet-check*(1), *llamavet.conf*(5)
