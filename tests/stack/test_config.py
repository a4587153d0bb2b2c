"""llamavet resolves a config to the very command lines that a real llama-swap starts."""

import contextlib
import json
import subprocess
import sys

import pytest
from servers import PATIENCE, HttpError, free_port, llama_command

RECORDER = "import json, sys; json.dump(sys.argv, open(sys.argv[1] + '.json', 'w'))"
CONFIG = r"""
macros:
  temp: 0.60
  big: 1000000.0
  ctx: 0x1000
  base: >
    PYTHON ${env.RECORDER} ${MODEL_ID}
    --port ${PORT} -c ${ctx}
x-common: &common
  cmd: |
    ${base} \
      # a comment with ${ctx}
      --temp ${temp} ${big} # no comment
models:
  m9: *common
  m10:
    <<: *common
    macros: {ctx: 512}
  Quotes:
    cmd: |
      ${base} 'a "b"' "c \"d\" \n" e\ f {"k":1} "" ~ $HOME ${env.SPACED} C:\dir "open
  folded:
    cmd: >
      ${base}
      # an argument
        --indented
"""
REJECTED = [
    "models: {a: {cmd: x --port 1}}",
    "models: {a: {cmd: 'x ${PORT}', ttl: '5'}}",
    "models: {a: {cmd: 'x ${PORT}', proxy: '127.0.0.1:${PORT}'}}",
    "models: {a: {cmd: 'x ${PORT}'}}\ngroups: {g: {members: [b]}}",
    "macros: {p: '${q}', q: '${p}'}\nmodels: {a: {cmd: 'x ${PORT} ${p}'}}",
    "logLevel: info\nlogLevel: debug",
]
ACCEPTED = [
    'models: {a: {cmd: "x ${PORT}"}}# a comment without a space',
    '# one\n\t# two\nmodels: {a: {cmd: "x ${PORT} it\\\'s", metadata: {b:}}}',
    "models: {a: {cmd: 'x ${PORT}'}, 3.5: {cmd: 'x ${PORT}'}}",
    " logLevel: info\nmodels: {a: {cmd: 'x ${PORT}'}}",
]


def test_command_lines_are_those_that_llama_swap_starts(
    llamavet, start_swap, tmp_path, monkeypatch
):
    (tmp_path / "record.py").write_text(RECORDER)
    monkeypatch.setenv("RECORDER", str(tmp_path / "record.py"))
    monkeypatch.setenv("SPACED", "two words")
    swap = start_swap({})
    swap.stop()
    swap.config.write_text(CONFIG.replace("PYTHON", sys.executable) + f"startPort: {free_port(4)}")
    swap.start()

    # Only the address is given: the config and the environment come from the process.
    models = llamavet("vram", "--json", "--swap-url", swap.url, "--discovery=on").json["models"]
    assert [model["id"] for model in models] == ["Quotes", "folded", "m10", "m9"]
    for model in models:
        with contextlib.suppress(HttpError):
            swap.get(f"/upstream/{model['id']}/health")
        assert model["argv"][1:] == json.loads((swap.dir / f"{model['id']}.json").read_text())


@pytest.mark.parametrize("text", REJECTED)
def test_what_llama_swap_rejects_is_a_config_error(llamavet, start_swap, tmp_path, text):
    config = tmp_path / "config.yaml"
    config.write_text(text)
    argv = ["llama-swap", "-config", config, "-listen", "127.0.0.1:0"]
    assert subprocess.run(argv, timeout=PATIENCE, check=False).returncode == 1
    result = llamavet("vram", "--json", "--config", config)
    assert [finding["cause"] for finding in result.json["findings"]] == ["config-error"]


@pytest.mark.parametrize("text", ACCEPTED)
def test_what_llama_swap_accepts_gives_the_same_models(llamavet, start_swap, text):
    swap = start_swap({})
    swap.stop()
    swap.config.write_text(text)
    swap.start()
    result = llamavet("vram", "--json", "--config", swap.config).json
    assert "config-error" not in [finding["cause"] for finding in result["findings"]]
    served = swap.get("/v1/models")["data"] or []
    assert [model["id"] for model in result["models"]] == [model["id"] for model in served]


def test_a_loaded_models_logged_sizes_stand_beside_the_predicted(llamavet, start_swap, slow_model):
    swap = start_swap({"org/slow:q": llama_command(slow_model, "-lv", 4)})
    swap.load("org/slow:q")
    options = ["--swap-url", swap.url, "--discovery=on", "--gpu=none"]
    (model,) = llamavet("vram", "--json", *options, "org/slow:q").json["models"]
    measured, predicted = model["measured"]["host"], model["estimate"]["host"]
    assert measured["kv_mib"] == pytest.approx(predicted["kv_mib"], abs=1)
