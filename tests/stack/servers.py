"""Real servers on loopback: llama-server, llama-swap and PostgreSQL.

Each is a context manager that ends only the processes it started. What a
server prints is kept in Journal Export Format, stamped as it arrives, which is
what journald would have made of it.
"""

import contextlib
import glob
import json
import os
import random
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.request
import uuid
from pathlib import Path

STACK_DIR = Path(os.environ.get("LLAMAVET_STACK_DIR") or Path.home() / ".cache/llamavet-stack")
LLAMA_SERVER = STACK_DIR / "llama.cpp/bin/llama-server"
PATIENCE = 300  # seconds; a first start of Open WebUI on a busy machine takes minutes
BOOT_ID = uuid.uuid4().hex

_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class HttpError(Exception):
    """A reply with a status of 400 or more."""

    def __init__(self, url, status, body):
        super().__init__(f"{url}: {status} {body[:500]!r}")
        self.status = status


def http(url, body=None, token=None, method=None):
    """GET url, or POST body as JSON. Returns the parsed reply, or its text if it is no JSON."""
    headers = {"Content-Type": "application/json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, headers, method=method)
    try:
        with _opener.open(request, timeout=PATIENCE) as reply:
            is_json = reply.headers.get_content_type() == "application/json"
            return json.load(reply) if is_json else reply.read().decode()
    except urllib.error.HTTPError as error:
        raise HttpError(url, error.code, error.read()) from None


def wait_until(condition, what):
    """Poll condition() and return its first true result."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


def free_port(count=1):
    """Return the first of count unused ports, below those the kernel gives to clients."""
    while True:
        first = random.SystemRandom().randrange(10000, 32000)
        with contextlib.ExitStack() as sockets, contextlib.suppress(OSError):
            for port in range(first, first + count):
                sockets.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return first


class Server:
    """A process that listens on self.port, with its output in self.journal."""

    unit = None
    stop_signal = signal.SIGTERM

    def __init__(self, directory):
        self.dir = Path(directory)
        self.dir.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.journal = self.dir / "journal.export"
        self.lines = []
        self.process = None
        self._reader = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Start the server and wait until it answers. A stopped one can be started again."""
        raise NotImplementedError

    def stop(self):
        if not self.process:
            return
        self.process.send_signal(self.stop_signal)
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._reader.join(20)

    def wait_for_line(self, text):
        """Wait until a line with text in it is in the journal."""
        wait_until(lambda: any(text in line for line in self.lines), f"{text!r} from {self.unit}")

    def _spawn(self, argv, **options):
        self.process = subprocess.Popen(
            [str(word) for word in argv],
            cwd=self.dir,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            **options,
        )
        self._reader = threading.Thread(target=self._record, args=[self.process], daemon=True)
        self._reader.start()
        wait_until(self._started, f"{self.unit} to start")

    def _answers(self):
        with contextlib.suppress(OSError, HttpError):
            return http(self.url + "/health")
        return False

    def _started(self):
        if self.process.poll() is not None:
            self._reader.join(5)
            raise RuntimeError("\n".join([f"{self.unit} exited:", *self.lines[-30:]]))
        return self._answers()

    def _record(self, process):
        with process.stdout, open(self.journal, "a", encoding="utf-8") as journal:
            for raw in process.stdout:
                if not (line := raw.decode(errors="replace").rstrip()):
                    continue
                journal.write(
                    f"__REALTIME_TIMESTAMP={time.time_ns() // 1000}\n"
                    f"__MONOTONIC_TIMESTAMP={time.monotonic_ns() // 1000}\n"
                    f"_BOOT_ID={BOOT_ID}\n_SYSTEMD_UNIT={self.unit}.service\n"
                    f"SYSLOG_IDENTIFIER={self.unit}\n_PID={process.pid}\nPRIORITY=6\n"
                    f"MESSAGE={line}\n\n"
                )
                journal.flush()
                self.lines.append(line)


def llama_command(model, *flags, port="${PORT}"):
    """Return a llama-server command line for a llama-swap config. Later flags win."""
    words = [LLAMA_SERVER, "-m", model, "-np", 1, "-t", 1, *flags]
    if "-c" not in flags:
        words += ["-c", 4096]
    return f"{shlex.join(map(str, words))} --host 127.0.0.1 --port {port}"


class LlamaServer(Server):
    """llama-server on its own, serving model under the id name."""

    unit = "llama-server"
    stop_signal = signal.SIGKILL  # it has nothing to save, and a test may have paused it

    def __init__(self, directory, model, *flags, name="tiny"):
        super().__init__(directory)
        self.argv = shlex.split(llama_command(model, "--alias", name, *flags, port=self.port))

    def start(self):
        self._spawn(self.argv)

    def load(self, _name):
        """Return (pid, url) of the llama-server, as LlamaSwap.load does."""
        return self.process.pid, self.url


class LlamaSwap(Server):
    """llama-swap. models maps an id to a command line or to a model's whole settings."""

    unit = "llama-swap"

    def __init__(self, directory, models, **settings):
        super().__init__(directory)
        self.config = self.dir / "config.yaml"
        self._start_port = free_port(16)
        self.configure(models, **settings)

    def configure(self, models, **settings):
        """Write the config, and restart llama-swap if it runs."""
        models = {k: {"cmd": v} if isinstance(v, str) else v for k, v in models.items()}
        self.key = next(iter(settings.get("apiKeys", [])), None)
        self.config.write_text(yaml({"startPort": self._start_port, **settings, "models": models}))
        if self.process:
            self.stop()
            self.start()

    def start(self):
        self._spawn(["llama-swap", "-config", self.config, "-listen", f"127.0.0.1:{self.port}"])

    def stop(self):
        # A paused llama-server would keep llama-swap waiting, or outlive it.
        for pid in self.children():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        super().stop()

    def get(self, path):
        return http(self.url + path, token=self.key)

    def children(self):
        """Return the ids of the processes that llama-swap runs now."""
        pids = []
        if self.process and self.process.poll() is None:
            for path in glob.glob(f"/proc/{self.process.pid}/task/*/children"):
                with contextlib.suppress(OSError):
                    pids += map(int, Path(path).read_text().split())
        return pids

    def load(self, name):
        """Load a model and return (pid, url) of its llama-server."""
        self.get(f"/upstream/{name}/health")
        proxy = next(m["proxy"] for m in self.get("/running")["running"] if m["model"] == name)
        port = proxy.rsplit(":", 1)[1]
        for pid in self.children():
            if port in Path(f"/proc/{pid}/cmdline").read_text().split("\0"):
                return pid, f"http://127.0.0.1:{port}"
        raise LookupError(f"no child of llama-swap serves {name}")

    def upstream_log(self):
        """Return what the llama-servers have printed. The endpoint itself never ends."""
        request = urllib.request.Request(self.url + "/logs/stream/upstream")
        if self.key:
            request.add_header("Authorization", f"Bearer {self.key}")
        history = b""
        with contextlib.suppress(TimeoutError), _opener.open(request, timeout=1) as stream:
            while chunk := stream.read1():
                history += chunk
        return history.decode(errors="replace")


def yaml(mapping, indent=""):
    """Return nested dicts as block YAML; other values are written as JSON, which is YAML."""
    lines = []
    for key, value in mapping.items():
        if isinstance(value, dict) and value:
            lines.append(f"{indent}{json.dumps(key)}:\n{yaml(value, indent + '  ')}")
        else:
            lines.append(f"{indent}{json.dumps(key)}: {json.dumps(value)}\n")
    return "".join(lines)


def postgres_programs():
    """Return the folder of PostgreSQL's server programs, or None."""
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default="")
    return Path(found).resolve().parent if found else None


class Postgres(Server):
    """A throw-away PostgreSQL cluster; self.url names its one database."""

    unit = "postgresql"
    stop_signal = signal.SIGQUIT

    def __init__(self):
        # PostgreSQL refuses to run as root, and pytest's folders are closed to others.
        super().__init__(tempfile.mkdtemp(prefix="llamavet-postgres-"))
        self.url = f"postgresql://webui@127.0.0.1:{self.port}/postgres"
        self._programs = postgres_programs()
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.dir, self._user)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.dir)

    def start(self):
        if not (self.dir / "data").exists():
            initdb = [self._programs / "initdb", *"-N -A trust -E UTF8 -U webui data".split()]
            subprocess.run(initdb, cwd=self.dir, user=self._user, check=True, capture_output=True)
        options = f"-D data -F -k . -h 127.0.0.1 -p {self.port}".split()
        self._spawn([self._programs / "postgres", *options], user=self._user)

    def _answers(self):
        probe = [self._programs / "pg_isready", "-q", "-d", self.url]
        return subprocess.run(probe, check=False).returncode == 0
