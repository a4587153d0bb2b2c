"""What the benchmark modules share.

A module bench_NAME.py defines run(bench) and calls bench.ratio(), bench.limit() or bench.heap()
once for each row of the table. It is run at bench.scale 1 and then 10, unless it sets SCALES.
"""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
MIN_ROUNDS, MAX_ROUNDS, BUDGET_S = 3, 41, 4.0


class Bench:
    def __init__(self, build: Path, data: Path, scale: int, report):
        self.bin = build / "bin"
        self.data = data
        self.scale = scale
        self._build = build
        self._report = report

    def tool(self, name: str, *args) -> list[str]:
        """The command line of llamavet-NAME."""
        return [str(self.bin / f"llamavet-{name}"), *map(str, args)]

    def input(self, name: str, make) -> Path:
        """A generated file or folder. make(path) writes it, the first time only."""
        path = self.data / name
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=self.data) as scratch:
                make(Path(scratch) / name)
                (Path(scratch) / name).rename(path)
        return path

    def has(self, program: str, what: str) -> bool:
        """Whether a peer is installed. If not, the row says so."""
        if not shutil.which(program):
            self._report(what, self.scale, "", f"no {program}", "", "", None)
        return bool(shutil.which(program))

    def ratio(self, what: str, ours, peer_name: str, peer, at_least: float, before=None):
        """Times both in interleaved rounds. Each is an argv, a shell line or a callable."""
        mine, theirs = self.time(ours, peer, before=before)
        self._report(
            what,
            self.scale,
            show_time(mine),
            f"{peer_name}: {show_time(theirs)}",
            f"{theirs / mine:.2f}x",
            f">= {at_least:g}x",
            theirs / mine >= at_least,
        )

    def limit(self, what: str, ours, under_ms: float, before=None):
        """A time against a limit, which is set for the usual size and grows with the scale."""
        (mine,) = self.time(ours, before=before)
        self.figure(what, mine * 1000, "ms", under=under_ms * self.scale)

    def heap(self, what: str, argv: list[str], under_mb: float):
        """The peak of malloc'ed memory, against a limit that holds at any scale."""
        probe = self._build / "heap-peak.so"
        if not probe.exists():
            source = HERE / "heap-peak.c"
            subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", probe, source], check=True)
        with tempfile.NamedTemporaryFile("r") as peak:
            execute(argv, os.environ | {"LD_PRELOAD": str(probe), "HEAP_PEAK": peak.name})
            self.figure(what, int(peak.read()) / 1e6, "MB", under=under_mb)

    def figure(self, what: str, value: float, unit: str, under=None, at_least=None):
        """Any other measurement, with an upper or a lower bound."""
        bound = f"< {under:,g}" if under else f">= {at_least:,g}"
        margin = under / max(value, 1e-9) if under else value / at_least
        ours = f"{value:,.{0 if value >= 100 else 1 if value >= 1 else 2}f} {unit}"
        ratio = f"{margin:.2f}x" if value > 0 else ""
        self._report(what, self.scale, ours, "", ratio, f"{bound} {unit}", margin >= 1)

    @staticmethod
    def time(*commands, before=None) -> list[float]:
        """Median seconds of each command after a warm-up. before() runs untimed ahead of each."""
        samples = [[] for _ in commands]
        started = time.perf_counter()
        for done in range(MAX_ROUNDS + 1):
            if done > MIN_ROUNDS and time.perf_counter() - started > BUDGET_S:
                break
            for command, times in zip(commands, samples, strict=True):
                if before:
                    before()
                start = time.perf_counter()
                execute(command)
                times.append(time.perf_counter() - start)
        return [statistics.median(times[1:]) for times in samples]


def execute(command, env=None):
    """Runs a command with its output on a pipe, since grep stops early on /dev/null."""
    if callable(command):
        command()
        return
    done = subprocess.run(command, shell=isinstance(command, str), env=env, capture_output=True)
    if done.returncode not in (0, 1, 2):
        raise RuntimeError(f"{command} exited with {done.returncode}: {done.stderr.decode()}")


def show_time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"
