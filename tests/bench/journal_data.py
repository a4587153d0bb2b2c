"""Writes a synthetic system journal: months of a busy llama-swap, among other units' lines.

llama-swap runs with `logToStdout: both`, so about half of its entries are llama-server's.
One chat in 300 ends in a crash or an out-of-memory error, and one in 50 is cancelled.
"""

import itertools
import random
import subprocess
import time
from pathlib import Path

START = 1_780_000_000
MODELS = ["coder-9b", "chat-4b", "writer-14b", "moe-35b-q6"]
AGENT = "Python/3.11 aiohttp/3.12.15"
CHAT = "POST /v1/chat/completions"
OTHERS = [
    ("sshd", "Connection closed by 192.0.2.{} port 4{} [preauth]"),
    ("sshd", "Received disconnect from 192.0.2.{} port 5{}:11: Bye Bye"),
    ("cron", "pam_unix(cron:session): session opened for user u{} by (uid={})"),
    ("dockerd", 'level=info msg="ignoring event" container={}f{} module=libcontainerd'),
]
JOURNAL_REMOTE = "/lib/systemd/systemd-journal-remote"


class Stack:
    """Yields the messages of one llama-swap, and keeps its clock."""

    def __init__(self):
        self.rng = random.Random(1)
        self.now = float(START)
        self.model = None
        self.born = 0.0
        self.task = 0

    def server(self, text, level="I"):
        minutes, us = divmod(int((self.now - self.born) * 1e6), 60_000_000)
        return f"{minutes}.{us // 10**6:02}.{us // 1000 % 1000:03}.{us % 1000:03} {level} {text}"

    def slot(self, function, text):
        return self.server(f"slot {function:>12}: id  0 | task {self.task} | {text}")

    def request(self, what, status, took):
        took = f"{took * 1e6:.3f}µs" if took < 1e-3 else f"{took:.9f}s"
        size = self.rng.randint(300, 90000)
        return f'[INFO] Request 172.17.0.2 "{what} HTTP/1.1" {status} {size} "{AGENT}" {took}'

    def load(self):
        self.model = self.rng.choice([m for m in MODELS if m != self.model])
        self.born, self.task = self.now, 0
        port = 5800 + MODELS.index(self.model)
        yield self.server("log_info: verbosity = 3 (adjust with the `-lv N` CLI arg)")
        yield self.server(f"srv    load_model: loading model '/models/{self.model}.gguf'")
        self.now += self.rng.uniform(3, 9)
        yield self.server(f"srv          main: server is listening on http://127.0.0.1:{port}")
        yield f"[INFO] <{self.model}> Health check passed on http://localhost:{port}/health"

    def timing(self, name, tokens, rate):
        return (
            f"{name:>16} = {tokens / rate * 1e3:10.2f} ms / {tokens:5} tokens "
            f"({1e3 / rate:8.2f} ms per token, {rate:8.2f} tokens per second)"
        )

    def broken(self):
        yield f"[INFO] <{self.model}> recovered from upstream disconnection during streaming"
        yield (
            "[WARN] error processing streaming response: no valid JSON data found in stream, "
            "path=/v1/chat/completions, recording minimal metrics"
        )

    def crash(self):
        if self.rng.random() < 0.5:
            yield self.server("CUDA error: out of memory", "E")
        stamp = time.strftime("%Y/%m/%d %H:%M:%S", time.gmtime(self.now))
        yield f"{stamp} httputil: ReverseProxy read error during body copy: unexpected EOF"
        yield from self.broken()
        yield f"[WARN] <{self.model}> upstream process exited unexpectedly"
        self.model = None

    def chat(self):
        began = self.now
        if not self.model or (self.now - self.born > 900 and self.rng.random() < 0.02):
            yield from self.load()
        self.task += self.rng.randint(20, 900)
        yield self.server("srv  params_from_: Chat format: peg-native")
        yield self.slot("launch_slot_", "processing task, is_child = 0")
        self.now += self.rng.uniform(1, 20)
        luck = self.rng.random()
        if luck < 1 / 300:
            yield from self.crash()
            yield self.request(CHAT, 200, self.now - began)
            return
        if luck < 1 / 50:
            yield from self.broken()
            yield self.server(f"srv          stop: cancel task, id_task = {self.task}", "W")
        else:
            yield self.slot("print_timing", "").rstrip()
            yield self.timing("prompt eval time", self.rng.randint(20, 9000), 900)
            yield self.timing("eval time", self.rng.randint(20, 900), 45)
        yield self.request(CHAT, 200, self.now - began)
        yield self.slot("release", f"stop processing: n_tokens = {self.task % 9000}, truncated = 0")
        yield self.server("srv  update_slots: all slots are idle")

    def entries(self):
        """Yields (time, program, message) without end."""
        while True:
            for message in self.chat():
                yield self.now, "llama-swap", message
            for _ in range(self.rng.randint(2, 8)):
                self.now += self.rng.uniform(1, 10)
                poll = self.rng.choice(["GET /v1/models", "GET /running", "GET /health"])
                yield self.now, "llama-swap", self.request(poll, 200, self.rng.uniform(2e-5, 9e-4))
            for _ in range(self.rng.randint(1, 5)):
                program, text = self.rng.choice(OTHERS)
                numbers = self.rng.randint(1, 250), self.rng.randint(1000, 9999)
                yield self.now, program, text.format(*numbers)


def entries(count):
    return itertools.islice(Stack().entries(), count)


def write_text(path, count):
    """Writes `count` entries as `journalctl -o short-iso` prints them."""
    with open(path, "w", encoding="utf-8") as out:
        for when, program, message in entries(count):
            stamp = time.strftime("%Y-%m-%dT%H:%M:%S+0000", time.gmtime(when))
            out.write(f"{stamp} gpubox {program}[{len(program)}01]: {message}\n")


def write_journal(folder, count):
    """Writes `count` entries as native journal files in `folder`."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    command = [JOURNAL_REMOTE, "--output", f"{folder}/system.journal", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as remote:
        for when, program, message in entries(count):
            entry = (
                f"__REALTIME_TIMESTAMP={int(when * 1e6)}\n"
                f"__MONOTONIC_TIMESTAMP={int((when - START + 60) * 1e6)}\n"
                f"_BOOT_ID={'12' * 16}\n_SYSTEMD_UNIT={program}.service\n"
                f"SYSLOG_IDENTIFIER={program}\n_PID={len(program)}01\n"
                f"_HOSTNAME=gpubox\nPRIORITY=6\nMESSAGE={message}\n\n"
            )
            remote.stdin.write(entry.encode())
    if remote.returncode:
        raise subprocess.CalledProcessError(remote.returncode, command)
