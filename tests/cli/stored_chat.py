"""stored_chat.py RECORDING RELEASE DB: writes the chat that Open WebUI would have stored.

RECORDING is a folder with client.txt, request.json and response.http. RELEASE is 0.6, 0.10 or
0.12, which store the same failure differently. The chat's id is "chat".
"""

import json
import re
import sqlite3
import sys
from datetime import datetime
from pathlib import Path

CANCELLED, TIMED_OUT, BROKEN = 130, 28, 18  # curl's exit codes
NO_CONNECTION = "Open WebUI: Server Connection Error"


def reply_of(folder: Path, release: str, curl_exit: int) -> dict:
    raw = (folder / "response.http").read_bytes().decode(errors="replace")
    status = int(raw.split()[1]) if raw else 0
    text = "".join(re.findall(r'"content":"([^"\\]*)"', raw))
    message = re.search(r'"(?:message|error)":"((?:[^"\\]|\\.)*)"', raw)
    tokens = re.search(r'"predicted_n":(\d+)', raw)
    failed = {"content": "", "done": release == "0.12"}

    if curl_exit == CANCELLED:
        item = {"type": "message", "status": "incomplete", "content": [{"text": text}]}
        return {"content": text, "done": True} | ({} if release == "0.6" else {"output": [item]})
    if not status:
        return failed | {"error": {"content": NO_CONNECTION}}
    if curl_exit == TIMED_OUT:
        return failed | {"error": {"content": ""}}
    if curl_exit == BROKEN:
        return failed | {"error": {"content": "Response payload is not completed"}}
    if message and (status >= 400 or release == "0.12"):
        return failed | {"error": {"content": json.loads(f'"{message[1]}"')}}
    if status >= 400:
        error = {"error": {"content": f"Provider returned HTTP {status}"}}
        return failed | (error if release == "0.12" else {})
    usage = {"usage": {"predicted_n": int(tokens[1])}} if tokens else {}
    return {"content": text, "done": True} | usage


def write(db: sqlite3.Connection, release: str, reply: dict, end: int):
    start = reply["timestamp"]
    messages = {
        "q": {"id": "q", "role": "user", "content": "Hello", "timestamp": start},
        "a": reply,
    }
    chat = {"models": [reply["model"]], "history": {"currentId": "a", "messages": messages}}
    schema = (Path(__file__).parents[2] / "demo/webui.sql").read_text()
    db.executescript(schema[: schema.index("INSERT")])
    db.execute(
        "INSERT INTO chat (id, user_id, title, chat, created_at, updated_at) VALUES (?,?,?,?,?,?)",
        ("chat", "user", "Chat", json.dumps(chat), start, end),
    )
    if release == "0.6":
        db.executescript(
            "DROP TABLE chat_message; DROP TABLE shared_chat; DROP TABLE config;"
            "CREATE TABLE config (id INTEGER, data JSON)"
        )
        return
    for m in messages.values():
        db.execute(
            "INSERT INTO chat_message (id, chat_id, role, parent_id, model_id, done, created_at,"
            " updated_at, content, output, error, usage) VALUES (?,?,?,?,?,?,?,?,?,?,?,?)",
            (f"chat-{m['id']}", "chat", m["role"], m.get("parentId"), m.get("model"))
            + (m.get("done", True), start, end if m is reply else start)
            + tuple(json.dumps(m.get(key)) for key in ("content", "output", "error", "usage")),
        )


def main():
    folder, release, path = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
    lines = (folder / "client.txt").read_text().splitlines()
    client = dict(line.split("=", 1) for line in lines if "=" in line)
    start = datetime.fromisoformat(client["started"].replace("Z", "+00:00")).timestamp()
    model = json.loads((folder / "request.json").read_text())["model"]
    reply = {"id": "a", "parentId": "q", "role": "assistant", "model": model}
    reply |= {"timestamp": int(start)} | reply_of(folder, release, int(client["curl_exit"]))
    with sqlite3.connect(path) as db:
        write(db, release, reply, int(start + float(client.get("time_total") or 1)))


if __name__ == "__main__":
    main()
