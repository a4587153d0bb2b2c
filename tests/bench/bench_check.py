"""llamavet-check on a healthy stack, and llamavet-vram on a whole config.

Every model has a file of its own, with a real header. The services answer from memory.
"""

import contextlib
import json
import lzma
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import journal_data
import webui_data

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from mockserver import Server

HEADERS = Path(__file__).parents[1] / "fixtures/headers"


def write_models(folder, count):
    sizes = [line.split() for line in (HEADERS / "sizes.tsv").read_text().splitlines()[1:]]
    headers = [lzma.decompress((HEADERS / f"{name}.gguf.xz").read_bytes()) for name, _ in sizes]
    folder.mkdir()
    for i in range(count):
        kind, path = i % len(sizes), folder / f"{i}.gguf"
        if i >= 50:
            path.hardlink_to(folder / f"{i % 50}.gguf")
            continue
        path.write_bytes(headers[kind])
        os.truncate(path, int(sizes[kind][1]))


def write_config(path, models, ids, flags):
    entry = "  {}:\n    cmd: /bin/true --port ${{PORT}} -m {}/{}.gguf {}\n"
    entries = (entry.format(name, models, i, flags) for i, name in enumerate(ids))
    path.write_text("models:\n" + "".join(entries))


def names(count):
    return [*webui_data.MODELS, *(f"model-{i}" for i in range(count))][:count]


def register(db, ids):
    """Gives each model a row that everyone may use, so that the registry has not drifted."""
    with contextlib.closing(sqlite3.connect(db)) as connection, connection:
        for sql in (
            "INSERT OR IGNORE INTO model VALUES (?1, 'u', NULL, ?1, '{}', '{}', 1, 1, 1)",
            "INSERT OR IGNORE INTO access_grant VALUES (?1, 'model', ?1, 'user', '*', 'read', 1)",
        ):
            connection.executemany(sql, [[name] for name in ids])
    return db


def run(bench):
    count = 50 * bench.scale
    models = bench.input(f"fleet-{count}", lambda path: write_models(path, count))
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "config.yaml")
        write_config(config, models, names(count), "-ngl 99 -c 65536")
        vram = bench.tool("vram", "--config", config, "--gpu", "1080 Ti")
        bench.limit("vram: 50 models with fixes", vram, 150)

        ids = names(30 * bench.scale)
        write_config(config, models, ids, "-ngl 99 -c 8192")
        listing = Path(scratch, "models.json")
        listing.write_text(json.dumps({"data": [{"id": name} for name in ids]}))
        routes = [f"GET /v1/models file={listing}", """GET * 'body={"running": []}'"""]
        server = Server(routes).start()
        entries = 1_000_000 * bench.scale
        journal = bench.input(
            f"journal-{bench.scale}m", lambda path: journal_data.write_journal(path, entries)
        )
        check = bench.tool("check", "--config", config, "--gpu", "H100", "--state-dir", scratch)
        check += ["--swap-url", server.url, "--webui-url", server.url, "--log", str(journal)]
        check += ["--db", str(register(webui_data.database(bench), ids))]
        # The first run may have the last day's incidents to report. The second must be healthy.
        subprocess.run([*check, "--timeout", "10min"], stdout=subprocess.DEVNULL)
        subprocess.run(check, check=True, stdout=subprocess.DEVNULL)
        bench.limit("check: 30 models, 1M journal, 1 GB db", check, 50)
        server.shutdown()
