llamavet.conf(5)

# NAME

llamavet.conf - settings of the llamavet programs

# DESCRIPTION

A setting such as *swap-url* comes from the first of these that gives it:

. the flag *--swap-url*
. the variable *LLAMAVET_SWAP_URL*
. _~/.config/llamavet.conf_, or that name under *XDG_CONFIG_HOME*
. _/etc/llamavet.conf_
. discovery

If *LLAMAVET_CONF* names a file, only that file is read.

A file has one _name_ *=* _value_ on each line. A value may be in quotes. Blank
lines and comments, which begin with *#*, are skipped. An unknown name is an
error. The limit is 1 MiB.

# SETTINGS

## Open WebUI

*db*
	The path of _webui.db_, or a *postgresql://* URL.

*webui-url*
	Where Open WebUI answers.

*webui-token*, *webui-token-file*
	An API key or a session token, or a file that holds one.

*connection*
	Which of Open WebUI's connections is llama-swap, by number or URL.

*grant*
	Who gets the models that *llamavet-sync*(1) adds: *everyone*,
	*group:*_NAME_ or *like:*_MODEL_.

## llama-swap

*config*
	Its config file.

*swap-url*
	Where it answers.

*swap-key*, *swap-key-file*
	One of its _apiKeys_, or a file that holds one.

*unit*
	Its systemd unit.

## Memory

*gpu*
	A card to plan for in place of this machine's, such as *RTX 3090*. Several
	are separated by commas.

*gpu-memory*
	The MiB free on each card before a server starts.

*margin*
	The MiB to keep free on each card. The default is 256.

*build*
	llama.cpp's build number, where it cannot be detected.

## Others

*server*
	The llama-server program that *llamavet-bench*(1) starts.

*models-dir*
	Where *llamavet-fetch*(1) downloads to.

*hf-token*, *hf-token-file*
	A Hugging Face token, or a file that holds one. *HF_TOKEN* works too.

*notify*
	A webhook for *llamavet-check*(1).

*state-dir*
	Where state, benchmark history and undo files are kept. The default is
	_llamavet_ under *XDG_STATE_HOME*, or _~/.local/state/llamavet_.

*discovery*
	*on* or *off*. With *off*, no process, unit or data folder of this machine
	is used unless a setting names it.

*webui-token*, *swap-key* and *hf-token* have no flag, because other users can
read a command line.

# DISCOVERY

llama-swap's config, address and unit come from the arguments of its running
process, or from the unit that would start it. Open WebUI's database comes from
its running process, its usual data folders and its Docker volume. No port is
ever probed on a guess. *llamavet*(1) shows the result.

# EXAMPLE

```
db = /var/lib/docker/volumes/open-webui/_data/webui.db
swap-url = http://127.0.0.1:8080
webui-token-file = /etc/llamavet/webui-token
```

# SEE ALSO

*llamavet*(1)
