"""llamavet-vram against a real llama-server on the CPU: its flags, its build and its buffers."""

import re
import subprocess

import pytest
from servers import LLAMA_SERVER


@pytest.mark.parametrize(
    "flags",
    [
        "-c 5000 -np 3",
        "-c 8192 -np 2 -kvu -ub 128",
        "-c 4096 -fa off",
        "-c 16384 -b 256 --ctx_size 2048",
    ],
)
def test_the_buffers_are_those_that_the_server_logs(llamavet, start_llama_server, model, flags):
    server = start_llama_server(model, "-lv", 4, "--fit", "off", "--no-op-offload", *flags.split())
    server.wait_for_line("graph splits")
    log = server.dir / "server.log"
    log.write_text("\n".join(server.lines))

    result = llamavet("vram", "--json", "--gpu", "none", "--log", log, "--", *server.argv).json

    assert result["assumptions"] == []
    for part in "model_mib", "kv_mib", "compute_mib":
        measured = result["measured"]["host"][part]
        assert result["estimate"]["host"][part] == pytest.approx(measured, abs=1), part


def test_every_flag_in_the_help_is_known(llamavet, model):
    text = subprocess.run([LLAMA_SERVER, "--help"], capture_output=True, text=True).stdout
    entries = re.findall(r"^((?:-[\w.-]+,\s+)*-[\w.-]+)(?: (\S+(?: END)?))?", text, re.MULTILINE)
    words = [
        word
        for names, values in entries
        for name in re.findall(r"[\w.-]+", names)
        if name.strip("-") and not re.search(r"hf|-md|model|mmproj$|-mm$|lora|draft$", name)
        for word in (name, *["1"] * len(values.split()))
    ]
    assert len(words) > 400

    result = llamavet("vram", "--json", "--gpu", "none", "--", *words, "-m", model).json

    unknown = set(re.findall(r"(?<= )-[\w-]+(?=[,.])", " ".join(result["assumptions"])))
    assert unknown <= {
        "--override-kv",
        "--control-vector",
        "--control-vector-scaled",
        "-mmu",
        "--mmproj-url",
        "-mv",
    }
