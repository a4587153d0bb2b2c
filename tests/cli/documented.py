"""Finds the examples in the manual.

documented.py commands FILE...   prints each llamavet command line
documented.py sessions FILE...   runs each console block here, and fails if it prints otherwise
documented.py update FILE...     runs them, and writes what they print into the files
"""

import difflib
import re
import subprocess
import sys
from pathlib import Path

SESSION = re.compile(r"(?<=```console\n)\$ (.*)\n((?:.*\n)*?)(?=```\n)")
COMMAND = re.compile(
    r"(?:^\s*|`|root |\$ |&& |'\s\| )(llamavet[ -][a-z]+ [^`|&#\n]*)", re.MULTILINE
)


def commands(path: Path):
    text = path.read_text()
    if path.suffix == ".scd":
        text = "".join(re.findall(r"^# EXAMPLES\n(.*?)^# ", text, re.MULTILINE | re.DOTALL))
        text = re.sub(r"\\\\\+\+\n", "", text).replace("\\_", "_").replace("\\*", "*")
    else:
        # Code blocks and the cells of tables; prose only mentions commands.
        text = "\n".join(re.findall(r"^```.*?^```|^\|[^\n]*", text, re.MULTILINE | re.DOTALL))
    return [line.strip() for line in COMMAND.findall(text.replace("\\\n", ""))]


def rerun(session: re.Match) -> str:
    done = subprocess.run(session[1], shell=True, stdout=subprocess.PIPE, text=True)
    return f"$ {session[1]}\n{done.stdout}"


def main() -> int:
    action, stale = sys.argv[1], []
    for path in map(Path, sys.argv[2:]):
        if action == "commands":
            print(*commands(path), sep="\n")
            continue
        old = path.read_text()
        new = SESSION.sub(rerun, old)
        if action == "update":
            path.write_text(new)
        else:
            stale += difflib.unified_diff(
                old.splitlines(), new.splitlines(), str(path), lineterm=""
            )
    print(*stale, sep="\n")
    return bool(stale)


if __name__ == "__main__":
    sys.exit(main())
