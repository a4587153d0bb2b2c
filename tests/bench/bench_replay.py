"""llamavet-replay beside curl -N, against a server that has its answer ready."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from mockserver import Server

EVENTS = 100_000  # at ten times that, still under the limit on an answer's size
ROUNDS = 41
EVENT = (
    'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" loop"}}],'
    '"created":1798873104,"id":"chatcmpl-yHY22dUDWbKzcFn3AJvc4AQT87JosToD","model":"general-8b.gguf",'
    '"system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}\n\n'
)


def serve(bench, events):
    def write(path):
        path.write_text(f"HTTP/1.1 200 OK\r\n\r\n{EVENT * events}data: [DONE]\n\n")

    return Server([f"POST * raw={bench.input(f'stream-{events}.http', write)}"]).start()


def replay(bench, server):
    return bench.tool("replay", "--json", "--swap-url", server.url, "-m", "m", "-p", "Hi")


def figures(argv):
    return json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)


def first_token(bench):
    """Both count from the start of the connection."""
    with serve(bench, 1) as server:
        curl = ["curl", "-sN", "-o", "/dev/null", "-w", "%{time_starttransfer}", "-d", "{}"]
        added = [
            figures(replay(bench, server))["hops"][0]["first_token_ms"]
            - 1000 * figures([*curl, server.url])
            for _ in range(ROUNDS)
        ]
    bench.figure("replay: added to curl's first token", statistics.median(added), "ms", under=1)


def run(bench):
    if bench.scale == 1 and bench.has("curl", "replay: added to curl's first token"):
        first_token(bench)
    events = EVENTS * bench.scale
    with serve(bench, events) as server:
        assert figures(replay(bench, server))["hops"][0]["content_events"] == events
        (seconds,) = bench.time(replay(bench, server))
        bench.figure("replay: events read", events / seconds, "a second", at_least=200_000)
        bench.heap("replay: heap on a long stream", replay(bench, server), under_mb=30)
