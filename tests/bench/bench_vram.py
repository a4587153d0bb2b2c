"""llamavet-vram on one command line, beside llama.cpp's own projection.

The peer is the one that `make test-stack` installs, unless PATH has one. A whole config is timed
in bench_check.py.
"""

import os
import shutil
from pathlib import Path

from bench_check import write_models

SCALES = (1,)
STACK = Path(os.environ.get("LLAMAVET_STACK_DIR", Path.home() / ".cache/llamavet-stack"))
MODELS = {"9B hybrid": 12, "35B with experts": 11}  # rows of sizes.tsv


def run(bench):
    folder = bench.input("vram-models", lambda path: write_models(path, 13))
    peer = shutil.which("llama-fit-params") or str(STACK / "llama.cpp/bin/llama-fit-params")
    for name, row in MODELS.items():
        flags = ["-m", str(folder / f"{row}.gguf"), "-c", "32768", "-ngl", "99"]
        ours = bench.tool("vram", "--json", "--gpu", "H100", "--", *flags)
        what = f"vram: one estimate, {name}"
        if bench.has(peer, what):
            bench.ratio(what, ours, "llama-fit-params", [peer, *flags], at_least=50)
    solving = bench.tool("vram", "--json", "--gpu", "2080 Ti", "--", *flags)
    bench.heap("vram: heap of an estimate with fixes", solving, under_mb=5)
