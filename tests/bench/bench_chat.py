"""llamavet-chat beside a lean Python script, on one shared chat and on all failed replies."""

import json
import subprocess
import sys

import webui_data
from measure import HERE

PEER = "Python sqlite3 script"


def run(bench):
    db = webui_data.database(bench)
    peer = [sys.executable, str(HERE / "chat_peer.py"), str(db)]
    one = bench.tool("chat", "--db", db, "--json", webui_data.SHARE_ID)
    failed = bench.tool("chat", "--db", db, "--json", "--failed")

    ours = json.loads(subprocess.run(failed, capture_output=True, check=False).stdout)["messages"]
    theirs = subprocess.run(peer, capture_output=True, text=True, check=True).stdout.splitlines()
    assert {f"{m['chat_id']}-{m['id']}" for m in ours} == {line.split()[0] for line in theirs}

    bench.ratio("chat: one shared chat", one, PEER, [*peer, webui_data.SHARE_ID], at_least=4)
    bench.ratio("chat --failed: 1 GB database", failed, PEER, peer, at_least=2)
    # The failures are sorted before they are printed, so the heap grows with their number.
    bench.heap("chat --failed: heap", failed, under_mb=30 * bench.scale)
