"""llamavet-journal beside the ways in which operators search these logs today."""

import journal_data

PATTERN = "disconnect|no valid JSON|connection refused|502"


def run(bench):
    count = 1_000_000 * bench.scale
    name = f"journal-{bench.scale}m"
    folder = bench.input(name, lambda path: journal_data.write_journal(path, count))
    text = bench.input(f"{name}.txt", lambda path: journal_data.write_text(path, count))
    on_journal, on_text = bench.tool("journal", folder), bench.tool("journal", text)

    pipeline = f"journalctl -D '{folder}' -u llama-swap | grep -E '{PATTERN}'"
    bench.ratio("journal: 1M entries", on_journal, "journalctl | grep -E", pipeline, 4)
    bench.ratio("journal: 1M lines of text", on_text, "grep -E", ["grep", "-E", PATTERN, text], 1)

    if bench.has("lnav", "journal: 1M lines of text"):
        lnav = f"HOME='{bench.data}' lnav -n -c ':filter-in {PATTERN}' '{text}'"
        bench.ratio("journal: 1M lines of text", on_text, "lnav", lnav, 10)
    bench.heap("journal: heap, 1M entries", on_journal, 20)
    bench.heap("journal: heap, 1M lines of text", on_text, 20)
