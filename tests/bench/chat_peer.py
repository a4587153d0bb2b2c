"""chat_peer.py DB [SHARE_ID]: what an operator would write, as the peer of llamavet-chat.

It labels the rows of one shared chat, or reads every reply and prints those that failed.
"""

import json
import sqlite3
import sys

COLUMNS = "SELECT id, model_id, done, error, usage, content, output FROM chat_message"


def label(done, error, usage, content, output):
    if error := json.loads(error or "null"):
        return "error" if error["content"] else "timeout"
    if not done:
        return "unfinished"
    if content == '""' and '"type": "message"' not in output:
        return "empty"
    return "suspect-cut" if usage == "null" else "ok"


db = sqlite3.connect(f"file:{sys.argv[1]}?mode=ro", uri=True)
if share := sys.argv[2:]:
    chat = db.execute("SELECT chat_id FROM shared_chat WHERE id = ?", share).fetchone()
    for message, model, *stored in db.execute(f"{COLUMNS} WHERE chat_id = ?", chat):
        print(message, model, label(*stored))
else:
    for message, model, *stored in db.execute(f"{COLUMNS} WHERE role = 'assistant'"):
        if (state := label(*stored)) != "ok":
            print(message, model, state)
