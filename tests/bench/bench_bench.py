"""llamavet-bench --fleet on a long history."""

import random
import sqlite3
from pathlib import Path

SQL = Path(__file__).parents[2] / "sql/bench"


def write_history(folder, results):
    folder.mkdir()
    dice = random.Random(1)
    db = sqlite3.connect(folder / "bench.db")
    db.executescript((SQL / "schema.sql").read_text())
    with db:
        for n in range(results):
            names = (f"model-{n % 50}", "RTX 3090", f"b{7000 + n // 200}", "-c 32768 -ngl 99")
            speeds = (900, 5, dice.gauss(10 + n % 50, 0.1), 0.2, 0.05)
            work = (8 << 30, 0, 936e9, 49, 0)
            row = (1_780_000_000_000_000 + n, *names, *speeds, 4_000_000, 0, 0, *work, False)
            db.execute((SQL / "add.sql").read_text(), row)
    db.close()


def run(bench):
    results = 2000 * bench.scale
    state = bench.input(f"bench-history-{results}", lambda path: write_history(path, results))
    fleet = bench.tool("bench", "--fleet", "--state-dir", state)
    bench.limit("bench --fleet, 2,000 results", fleet, under_ms=20)
