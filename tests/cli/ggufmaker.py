#!/usr/bin/env python3
"""Writes small, well-formed GGUF files with random weights. No server could run them."""

import argparse
import random
import struct
from pathlib import Path

U16, U32, I32, STRING, ARRAY = 2, 4, 5, 8, 9
ROW = 256  # f32 elements, so a row is 1 KiB
TEMPLATE = "{% for m in messages %}{{ m.content }}{% endfor %}{{ tools }}"


def string(text):
    data = text.encode()
    return struct.pack("<Q", len(data)) + data


def value(item):
    if isinstance(item, str):
        return struct.pack("<I", STRING) + string(item)
    if isinstance(item, list):
        return struct.pack("<IIQ", ARRAY, STRING, len(item)) + b"".join(map(string, item))
    kind, number = item if isinstance(item, tuple) else (U32, item)
    return struct.pack("<IH" if kind == U16 else "<II", kind, number)


def write(path, keys, names, kib, rng, tensor_type=0):
    """One file whose tensors are `kib` KiB each."""
    header = b"GGUF" + struct.pack("<IQQ", 3, len(names), len(keys))
    header += b"".join(string(name) + value(item) for name, item in keys.items())
    for i, name in enumerate(names):
        header += string(name) + struct.pack("<IQQIQ", 2, ROW, kib, tensor_type, i * kib * 1024)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(header + bytes(-len(header) % 32))
        for left in range(len(names) * kib, 0, -1024):
            file.write(rng.randbytes(min(left, 1024) * 1024))


def make(
    path, kib=8, shards=1, seed=0, tokens=10, architecture="llama", name="Demo", tensor_type=0
):
    """A model of `kib` KiB of weights a shard. Shards are named after `path`."""
    path, rng = Path(path), random.Random(seed)
    words = ["w" * rng.randint(2, 14) for _ in range(tokens)]
    keys = {
        "general.architecture": architecture,
        "general.name": name,
        f"{architecture}.block_count": 2 * shards,
        f"{architecture}.context_length": 4096,
        f"{architecture}.embedding_length": ROW,
        f"{architecture}.attention.head_count": 4,
        "tokenizer.ggml.tokens": words,
        "tokenizer.ggml.merges": words,
        "tokenizer.chat_template": TEMPLATE,
    }
    for shard in range(shards):
        names = [f"blk.{2 * shard + i}.attn_q.weight" for i in range(2)]
        if shards == 1:
            write(path, keys, names, kib // 2, rng, tensor_type)
            break
        split = {
            "split.no": (U16, shard),
            "split.count": (U16, shards),
            "split.tensors.count": (I32, 2 * shards),
        }
        own = path.with_name(f"{path.stem}-{shard + 1:05}-of-{shards:05}.gguf")
        write(own, split if shard else keys | split, names, kib // 2, rng, tensor_type)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("path")
    for option in ("kib", "shards", "seed", "tokens", "tensor-type"):
        parser.add_argument(f"--{option}", type=int)
    for option in ("architecture", "name"):
        parser.add_argument(f"--{option}")
    make(**vars(parser.parse_args()))
