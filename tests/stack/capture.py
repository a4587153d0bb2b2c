"""Saves what a fault left behind, as a fixture that needs no server.

tests/stack/run tests/stack/test_triage.py --captures tests/fixtures/stack
"""

import contextlib
import re
import sqlite3

from servers import LLAMA_SERVER

TABLES = ["alembic_version", "chat", "chat_message", "shared_chat", "model", "access_grant"]
SETTINGS = ["openai.enable", "openai.api_base_urls", "openai.api_configs", "task.model.external"]
COLUMNS = ["fault", "cause", "link", "message"]


def dump(path):
    """Return SQL for the chats, models and connections; nothing of accounts or keys."""
    marks = ", ".join("?" * len(SETTINGS))
    with contextlib.closing(sqlite3.connect(":memory:", uri=True)) as db:
        db.execute("ATTACH ? AS live", [f"file:{path}?mode=ro"])
        for table in [*TABLES, "config", "user"]:
            schema = "SELECT sql FROM live.sqlite_master WHERE tbl_name = ? AND sql NOT NULL"
            for (statement,) in db.execute(schema + " ORDER BY type DESC", [table]).fetchall():
                db.execute(statement)
        for table in TABLES:
            db.execute(f"INSERT INTO main.{table} SELECT * FROM live.{table}")
        db.execute(f"INSERT INTO config SELECT * FROM live.config WHERE key IN ({marks})", SETTINGS)
        db.commit()
        return "\n".join(db.iterdump()) + "\n"


def neutral(text, model):
    """Replace this machine's paths, and shorten the long prompts."""
    text = text.replace(str(LLAMA_SERVER.parents[1]), "/opt/llama.cpp")
    text = text.replace(str(model.parent), "/models")
    return re.sub(r"(0123456789){4,}", "0123456789...", text)


def save(folder, name, cause, turn, link, swap, model):
    files = {
        "webui.sql": dump(turn.user.webui.db),
        "upstream.log": swap.upstream_log(),
        "journal.export": swap.journal.read_text(),
        "config.yaml": swap.config.read_text(),
    }
    (folder / name).mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        (folder / name / file).write_text(neutral(text, model))

    index = folder / "index.tsv"
    rows = index.read_text().splitlines()[1:] if index.exists() else []
    rows = [row for row in rows if not row.startswith(name + "\t")]
    rows.append("\t".join([name, cause or "none", link, turn.id]))
    index.write_text("\n".join(["\t".join(COLUMNS), *sorted(rows)]) + "\n")
