"""run.py BUILD [NAME...]: runs bench_NAME.py, or all of them, and prints one Markdown table.

Generated inputs are kept in $BENCH_DATA, by default BUILD/bench-data. BENCH_SCALES=1 leaves out
the runs at ten times the usual size.
"""

import importlib
import os
import sys
from pathlib import Path

from measure import HERE, Bench

HEADER = ("What", "Size", "llamavet", "Peer", "Ratio", "Target", "Met")


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    names = sys.argv[2:] or [p.stem.removeprefix("bench_") for p in sorted(HERE.glob("bench_*.py"))]
    scales = [int(scale) for scale in os.environ.get("BENCH_SCALES", "1 10").split()]
    data = Path(os.environ.get("BENCH_DATA", build / "bench-data"))
    data.mkdir(parents=True, exist_ok=True)
    os.environ.update(LLAMAVET_CONF="/dev/null", LLAMAVET_DISCOVERY="off", LC_ALL="C.UTF-8")
    rows = []

    def report(what, scale, ours, peer, ratio, target, met):
        verdict = {True: "yes", False: "NO", None: "not run"}[met]
        rows.append((what, f"{scale}x", ours, peer.replace("|", "\\|"), ratio, target, verdict))
        print("  ".join(rows[-1]), file=sys.stderr)

    for name in names:
        module = importlib.import_module(f"bench_{name}")
        for scale in scales:
            if scale in getattr(module, "SCALES", scales):
                module.run(Bench(build, data, scale, report))

    widths = [max(len(row[i]) for row in (HEADER, *rows)) for i in range(len(HEADER))]
    for row in (HEADER, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
    return any(row[-1] == "NO" for row in rows)


if __name__ == "__main__":
    sys.exit(main())
