"""Triage with a journal of a million entries and a database of a gigabyte."""

import sqlite3
from contextlib import closing

import journal_data
import webui_data


def run(bench):
    db = webui_data.database(bench)
    entries = 1_000_000 * bench.scale
    journal = bench.input(
        f"journal-{bench.scale}m", lambda path: journal_data.write_journal(path, entries)
    )
    # A failure from the journal's third week. The two inputs are unrelated, so no request
    # matches it, and triage has to read its widest window.
    with closing(sqlite3.connect(f"file:{db}?mode=ro", uri=True)) as connection:
        (chat,) = connection.execute(
            "SELECT chat_id FROM chat_message WHERE error LIKE '{%' AND created_at > ? LIMIT 1",
            (journal_data.START + 14 * 86400,),
        ).fetchone()
    triage = bench.tool("triage", "--db", db, "--log", journal)
    bench.limit("triage: one chat", [*triage, chat], under_ms=100)
    bench.limit("triage: latest failed chat", triage, under_ms=100)
    bench.heap("triage: heap", [*triage, chat], under_mb=30)
