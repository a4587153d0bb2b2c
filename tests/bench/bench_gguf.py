"""llamavet-gguf: a header check, and hashing beside openssl."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
import ggufmaker


def run(bench):
    tokens, mib = 250_000 * bench.scale, 256 * bench.scale
    wordy = bench.input(
        f"vocabulary-{tokens}.gguf", lambda path: ggufmaker.make(path, tokens=tokens)
    )
    bench.limit("gguf: header check, 250k tokens and merges", bench.tool("gguf", wordy), 5)
    bench.heap("gguf: heap of a header check", bench.tool("gguf", wordy), 5)

    large = bench.input(f"weights-{mib}.gguf", lambda path: ggufmaker.make(path, kib=mib * 1024))
    what = "gguf: --sha256 of 256 MiB"
    if bench.has("openssl", what):
        ours, peer = bench.tool("gguf", "--sha256", large), ["openssl", "dgst", "-sha256", large]
        bench.ratio(what, ours, "openssl dgst", peer, at_least=0.91)
