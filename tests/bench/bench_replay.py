"""llamavet-replay beside curl -N, against a server that has its answer ready."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from mockserver import Server

EVENTS = 100_000  # at ten times that, still under the limit on an answer's size
ROUNDS = 101
EVENT = (
    'data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" loop"}}],'
    '"created":1798873104,"id":"chatcmpl-yHY22dUDWbKzcFn3AJvc4AQT87JosToD","model":"general-8b.gguf",'
    '"system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}\n\n'
)


class TimedServer(Server):
    def route_for(self, request):
        if request["method"] == "POST":
            self.posted = time.perf_counter()
        return super().route_for(request)


def serve(bench, events):
    def write(path):
        path.write_text(f"HTTP/1.1 200 OK\r\n\r\n{EVENT * events}data: [DONE]\n\n")

    return TimedServer([f"POST * raw={bench.input(f'stream-{events}.http', write)}"]).start()


def replay(bench, server):
    return bench.tool("replay", "--json", "--swap-url", server.url, "-m", "m", "-p", "Hi")


def figures(argv):
    return json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)


def launch_to_request(server, argv):
    """Milliseconds from starting the program until the server has its POST, and what it printed."""
    started = time.perf_counter()
    printed = figures(argv)
    return (server.posted - started) * 1000, printed


def first_token(bench):
    """What replay adds to the first token, counted from the connection and from the launch."""
    connected, launched = [], []
    with serve(bench, 1) as server:
        curl = ["curl", "-sN", "-o", "/dev/null", "-w", "%{time_starttransfer}", "-d", "{}"]
        for _ in range(ROUNDS):
            ours, report = launch_to_request(server, replay(bench, server))
            theirs, seconds = launch_to_request(server, [*curl, server.url])
            connected.append(report["hops"][0]["first_token_ms"] - 1000 * seconds)
            launched.append(ours - theirs + connected[-1])
    for since, added in (("connection", connected), ("launch", launched)):
        what = f"replay: first token over curl -N, from {since}"
        bench.figure(what, statistics.median(added), "ms", under=1)


def run(bench):
    if bench.scale == 1 and bench.has("curl", "replay: first token"):
        first_token(bench)
    events = EVENTS * bench.scale
    with serve(bench, events) as server:
        assert figures(replay(bench, server))["hops"][0]["content_events"] == events
        (seconds,) = bench.time(replay(bench, server))
        bench.figure("replay: events read", events / seconds, "a second", at_least=200_000)
        bench.heap("replay: heap on a long stream", replay(bench, server), under_mb=30)
