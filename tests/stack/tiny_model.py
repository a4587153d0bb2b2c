#!/usr/bin/env python3
"""Write a GGUF file of random weights that llama-server can load and chat with.

The model answers with a few English words in random order and never stops by
itself, so max_tokens or the context size decides the length of a reply. Any
byte of a prompt is one token, give or take a space.
"""

import argparse
import math
import random
import struct

ALIGNMENT = 32
HEAD_SIZE = 64
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
TENSOR_TYPES = {"f": 0, "e": 1}  # struct format -> ggml's F32 and F16
NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6

WORDS = "wool hay herd graze valley andes fleece trail pack hum spit cria stone grass".split()
TOKENS = [
    ("<unk>", UNKNOWN),
    *((text, CONTROL) for text in ("<s>", "<|im_end|>", "<|im_start|>")),
    *((f"<0x{byte:02X}>", BYTE) for byte in range(256)),
    *(("\u2581" + word, NORMAL) for word in ["", *WORDS]),
]
TEMPLATE = (
    "{% for message in messages %}"
    "<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def encode(value):
    """Return the GGUF type and the bytes of a metadata value."""
    if isinstance(value, str):
        return STRING, struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, float):
        return FLOAT32, struct.pack("<f", value)
    if isinstance(value, int):
        return UINT32, struct.pack("<I", value)
    kinds, items = zip(*map(encode, value), strict=True)
    kind = INT32 if kinds[0] == UINT32 else kinds[0]
    return ARRAY, struct.pack("<IQ", kind, len(items)) + b"".join(items)


def metadata(name, layers, width, context):
    return {
        "general.architecture": "llama",
        "general.name": name,
        "general.file_type": 1,
        "llama.block_count": layers,
        "llama.context_length": context,
        "llama.embedding_length": width,
        "llama.feed_forward_length": 2 * width,
        "llama.attention.head_count": width // HEAD_SIZE,
        "llama.attention.head_count_kv": width // HEAD_SIZE,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
        "llama.rope.dimension_count": HEAD_SIZE,
        "tokenizer.chat_template": TEMPLATE,
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": [text for text, _ in TOKENS],
        "tokenizer.ggml.token_type": [kind for _, kind in TOKENS],
        "tokenizer.ggml.scores": [0.0] * len(TOKENS),
        "tokenizer.ggml.unknown_token_id": 0,
        "tokenizer.ggml.bos_token_id": 1,
        "tokenizer.ggml.eos_token_id": 2,
    }


def tensors(layers, width):
    """Yield (name, struct format, rows) for each tensor."""
    rng = random.Random(0)
    pool = [[rng.gauss(0, 0.02) for _ in range(2 * width)] for _ in range(64)]

    def noise(rows, columns):
        return [rng.choice(pool)[:columns] for _ in range(rows)]

    def with_first_column(values):
        return [[v, *row[1:]] for v, row in zip(values, noise(len(values), width), strict=True)]

    # Every embedding points the same way, and only the words' output rows agree with it.
    votes = [-1] * (len(TOKENS) - len(WORDS)) + [1] * len(WORDS)
    yield "token_embd", "e", with_first_column([100] * len(TOKENS))
    yield "output", "e", with_first_column(votes)
    yield "output_norm", "f", [[1] * width]
    for layer in range(layers):
        for name in ("attn_norm", "ffn_norm"):
            yield f"blk.{layer}.{name}", "f", [[1] * width]
        for name in ("attn_q", "attn_k", "attn_v", "attn_output"):
            yield f"blk.{layer}.{name}", "e", noise(width, width)
        for name in ("ffn_gate", "ffn_up"):
            yield f"blk.{layer}.{name}", "e", noise(2 * width, width)
        yield f"blk.{layer}.ffn_down", "e", noise(width, 2 * width)


def aligned(data):
    return data.ljust(math.ceil(len(data) / ALIGNMENT) * ALIGNMENT, b"\0")


def write(path, name="Tiny", layers=2, width=128, context=131072):
    """Write the model to path. More layers or width (a multiple of 64) make it slower."""
    keys = metadata(name, layers, width, context)
    infos, data = [], bytearray()
    for tensor, code, rows in tensors(layers, width):
        shape = [len(rows[0])] if len(rows) == 1 else [len(rows[0]), len(rows)]
        place = struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, TENSOR_TYPES[code], len(data))
        infos.append(encode(tensor + ".weight")[1] + place)
        data += aligned(b"".join(struct.pack(f"<{len(row)}{code}", *row) for row in rows))

    header = b"GGUF" + struct.pack("<IQQ", 3, len(infos), len(keys))
    for key, value in keys.items():
        kind, encoded = encode(value)
        header += encode(key)[1] + struct.pack("<I", kind) + encoded
    with open(path, "wb") as out:
        out.write(aligned(header + b"".join(infos)) + data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("path")
    parser.add_argument("--name")
    for option in ("--layers", "--width", "--context"):
        parser.add_argument(option, type=int)
    write(**vars(parser.parse_args()))
