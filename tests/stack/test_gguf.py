"""llamavet-gguf on files that llama.cpp's own programs wrote, and beside its own verdict."""

import os
import subprocess

import pytest
from servers import LLAMA_SERVER, PATIENCE


def llama(name, *args):
    argv = [LLAMA_SERVER.with_name(f"llama-{name}"), *args]
    return subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=PATIENCE)


@pytest.mark.parametrize("quant", ["Q2_K", "Q4_K_M", "Q5_1", "IQ4_XS", "TQ1_0", "BF16"])
def test_sizes_agree_with_llama_quantize(llamavet, slow_model, tmp_path, quant):
    path = tmp_path / "model.gguf"
    llama("quantize", slow_model, path, quant, "1").check_returncode()
    (file,) = llamavet("gguf", "--json", path).json["files"]
    assert (file["valid"], file["quant"], file["notes"]) == (True, quant, [])
    assert file["shards"][0]["whole_size"] == path.stat().st_size

    os.truncate(path, path.stat().st_size - 32)
    assert llamavet("gguf", "--json", path).json["files"][0]["missing_bytes"] == 32
    # On a busy machine llama-server can exit before its logging thread has written the reason.
    starts = (llama("server", "-m", path, "--host", "127.0.0.1", "--port", "0") for _ in range(10))
    assert any("not within the file bounds" in start.stderr for start in starts)


@pytest.mark.parametrize("layout", [[], ["--no-tensor-first-split"]])
def test_shards_of_llama_gguf_split(llamavet, model, tmp_path, layout):
    folder = tmp_path / "shards"
    folder.mkdir()
    llama("gguf-split", "--split-max-tensors", "8", *layout, model, folder / "m").check_returncode()
    whole, split = llamavet("gguf", "--json", model, folder).json["files"]
    assert split["valid"]
    assert len(split["shards"]) >= 3
    assert (split["parameters"], split["types"]) == (whole["parameters"], whole["types"])

    os.remove(split["shards"][1]["path"])
    assert llamavet("gguf", "--json", folder).json["files"][0]["problem"] == "missing-shard"
