"""Writes a synthetic webui.db in the layout of Open WebUI 0.10, with that release's indexes.

Chats have 4 to 36 messages, each stored twice: in the chat's JSON and as a row. One reply in 25
has failed, in one of six ways. CHATS of them make a gigabyte.
"""

import json
import random
import sqlite3
import uuid
from pathlib import Path

CHATS = 17_000
START, END = 1_780_000_000, 1_790_000_000
MODELS = ["coder-9b", "chat-4b", "writer-14b", "moe-35b-q6"]
FAILURE_RATE = 0.04
# The last chat is shared. It has 30 messages, and its last reply timed out after 300 s.
CHAT_ID = "c0ffee00-0000-4000-8000-000000000001"
SHARE_ID = "c0ffee00-0000-4000-8000-000000000002"
SCHEMA = Path(__file__).with_name("webui_schema.sql")
WORDS = """the a of to in is that for it with as on be this are by function value return list
model memory cache server request "quoted" token error file line `code` {braces} naïve\n""".split(
    " "
)
CUT = "Response payload is not completed: <TransferEncodingError: 400, message='Not enough data'>"
OVERFLOW = "request (9100 tokens) exceeds the available context size (8192 tokens)"


class Writer:
    def __init__(self, db):
        self.db = db
        self.rng = random.Random(1)
        self.prose = " ".join(self.rng.choices(WORDS, k=200_000))

    def new_id(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def text(self, mean):
        start = self.rng.randrange(len(self.prose) // 2)
        return "So " + self.prose[start : start + int(self.rng.expovariate(1 / mean))]

    def item(self, kind, mean):
        content = [{"type": "output_text", "text": self.text(mean)}]
        return {"type": kind, "id": self.new_id()[:23], "status": "completed", "content": content}

    def outcome(self, fault):
        """What a reply holds besides its place in the chat."""
        if fault in ("timeout", "cut", "overflow"):
            words = {"timeout": "", "cut": CUT, "overflow": OVERFLOW}[fault]
            return {"done": False, "error": {"content": words}}
        if fault == "unfinished":
            return {"done": False}
        output = (
            [self.item("reasoning", 900)] if fault == "thinks" or self.rng.random() < 0.3 else []
        )
        output += [] if fault == "thinks" else [self.item("message", 1100)]
        n_in, n_out = self.rng.randrange(50, 8000), self.rng.randrange(20, 900)
        usage = {"cache_n": 0, "prompt_n": n_in, "prompt_ms": n_in * 1.7, "predicted_n": n_out}
        usage |= {"predicted_ms": n_out * 25.0, "predicted_per_second": 40.0}
        usage |= {"input_tokens": n_in, "output_tokens": n_out, "total_tokens": n_in + n_out}
        return {"done": True, "output": output} | ({} if fault == "crash" else {"usage": usage})

    def messages(self, when, faults):
        model, parent = self.rng.choice(MODELS), None
        for turn, fault in enumerate(faults):
            prompt, reply, now = self.new_id(), self.new_id(), when + 15 * turn
            common = {"timestamp": now, "childrenIds": []}
            asked = {"role": "user", "content": self.text(200), "models": [model]}
            yield {"id": prompt, "parentId": parent, **common, **asked, "childrenIds": [reply]}
            answered = {"role": "assistant", "content": "", "model": model, **self.outcome(fault)}
            yield {"id": reply, "parentId": prompt, **common, **answered}
            parent = reply

    def chat(self, chat_id, when, faults, share_id=None):
        messages = list(self.messages(when, faults))
        history = {"currentId": messages[-1]["id"], "messages": {m["id"]: m for m in messages}}
        chat = {"id": chat_id, "title": "A chat", "models": messages[0]["models"], "params": {}}
        document = json.dumps(chat | {"history": history, "messages": messages[:1]})
        rows = []
        for m in messages:
            written = m["timestamp"] + (300 if m.get("error") == {"content": ""} else 10)
            stored = [json.dumps(m.get(key)) for key in ("content", "output", "error", "usage")]
            known = (m["role"], m["parentId"], m.get("model"), m.get("done", True), m["timestamp"])
            rows.append((f"{chat_id}-{m['id']}", chat_id, *known, written, *stored))
        self.db.execute(
            "INSERT INTO chat (id, user_id, title, created_at, updated_at, share_id, chat)"
            " VALUES (?, 'user', 'A chat', ?, ?, ?, ?)",
            (chat_id, when, written, share_id, document),
        )
        self.db.executemany(
            "INSERT INTO chat_message (user_id, id, chat_id, role, parent_id, model_id, done,"
            " created_at, updated_at, content, output, error, usage)"
            " VALUES ('user', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            rows,
        )
        if share_id:
            values = (share_id, chat_id, document, written, written)
            self.db.execute(
                "INSERT INTO shared_chat VALUES (?, ?, 'user', 'A chat', ?, ?, ?)", values
            )

    def fault(self):
        kinds = ["timeout", "cut", "overflow", "unfinished", "thinks", "crash"]
        return self.rng.choice(kinds) if self.rng.random() < FAILURE_RATE else None


def write(path, chats=CHATS):
    db = sqlite3.connect(path)
    db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
    db.executescript("PRAGMA cache_size = -500000;" + SCHEMA.read_text())
    writer = Writer(db)
    for n in range(chats - 1):
        faults = [writer.fault() for _ in range(writer.rng.randrange(2, 19))]
        writer.chat(writer.new_id(), START + (END - 1000 - START) * n // chats, faults)
    writer.chat(CHAT_ID, END - 14 * 15, [None] * 14 + ["timeout"], SHARE_ID)
    db.commit()
    db.execute("PRAGMA journal_mode = WAL")
    db.close()


def database(bench) -> Path:
    """The database of 1 GB, or of 10 GB at ten times the size. Its last reply began at END."""
    return bench.input(f"webui-{bench.scale}g.db", lambda path: write(path, CHATS * bench.scale))
