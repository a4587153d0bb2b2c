"""llamavet-fetch beside curl, against the hub's mock: throttled, unthrottled, and under abuse."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CLI = Path(__file__).resolve().parents[1] / "cli"
sys.path.append(str(CLI))
import ggufmaker  # noqa: E402
from hubmock import sha256  # noqa: E402

NAME, MIB, KILLS = "model-Q8_0.gguf", 1 << 20, 100


class Race:
    def __init__(self, bench, scratch, model):
        self.bench, self.model = bench, model
        self.mock, self.folder = scratch / "mock", scratch / "models"
        (scratch / "hub/org/repo").mkdir(parents=True)
        (scratch / "hub/org/repo" / NAME).symlink_to(model.resolve())
        start = [sys.executable, CLI / "hubmock.py", self.mock, scratch / "hub"]
        url = subprocess.check_output(start, text=True).strip()
        fetch = bench.tool("fetch", "org/repo:Q8_0", "--dir", self.folder)
        self.fetch = ["env", f"HF_ENDPOINT={url}", *fetch]
        self.curl = f"curl -sfL -o '{self.folder / NAME}' {url}/org/repo/resolve/main/{NAME}"

    def close(self):
        os.kill(int((self.mock / "pid").read_text()), signal.SIGTERM)

    def faults(self, **faults):
        (self.mock / "faults.new").write_text(json.dumps(faults))
        (self.mock / "faults.new").replace(self.mock / "faults.json")

    def clear(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()

    def against(self, what, peer_name, peer, at_least):
        if self.bench.has("curl", what):
            self.bench.ratio(what, self.download, peer_name, peer, at_least, before=self.clear)

    def download(self):
        subprocess.run(self.fetch, check=True, stdout=subprocess.DEVNULL)

    def abuse(self):
        """Kills downloads whose answers keep breaking off. Returns the kills that it survived."""
        rng, wanted, kills = random.Random(1), sha256(self.model), 0
        self.clear()
        while kills < KILLS:
            process = subprocess.Popen(self.fetch, stdout=subprocess.DEVNULL)
            time.sleep(rng.uniform(0, 0.3))
            process.kill()
            kills += process.wait() == -signal.SIGKILL
            if (self.folder / NAME).exists():
                if sha256(self.folder / NAME) != wanted:
                    return 0
                self.clear()
        self.faults()
        self.download()
        return kills if sha256(self.folder / NAME) == wanted else 0

    def peak_mb(self):
        """Resident memory, from GNU time: a child of Python would start with Python's."""
        self.clear()
        done = subprocess.run(["time", "-f%M", *self.fetch], check=True, capture_output=True)
        return int(done.stderr.split()[-1]) * 1024 / 1e6


@contextlib.contextmanager
def race_for(bench, mib):
    model = bench.input(f"weights-{mib}.gguf", lambda path: ggufmaker.make(path, kib=mib * 1024))
    with (
        tempfile.TemporaryDirectory(dir=bench.data) as scratch,
        contextlib.closing(Race(bench, Path(scratch), model)) as race,
    ):
        yield race


def run(bench):
    with race_for(bench, 256 * bench.scale) as race:
        hashed = f"{race.curl} && openssl dgst -sha256 '{race.folder / NAME}'"
        race.against("fetch: 256 MiB, unthrottled", "curl, then openssl", hashed, 1)
        if bench.has("time", "fetch: resident memory"):
            bench.figure("fetch: resident memory", race.peak_mb(), "MB", under=30)
    with race_for(bench, 16 * bench.scale) as race:
        race.faults(rate=16 * MIB)
        race.against("fetch: 16 MiB at 16 MiB/s a connection", "curl -L", race.curl, 3)
        if bench.scale == 1:
            race.faults(rate=MIB, cut=[0, MIB // 4])
            bench.figure("fetch: kills survived amid cuts", race.abuse(), "kills", at_least=KILLS)
