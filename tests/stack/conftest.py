"""Fixtures for tests against real servers. tests/stack/setup installs the servers.

Open WebUI is slow to start, so each kind is started once and emptied before
every test. The other servers start in a moment and last for one test.
"""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import tiny_model
from openwebui import NEWEST, OpenWebUI
from servers import PATIENCE, LlamaServer, LlamaSwap, Postgres, postgres_programs
from wire import Tap

BIN = Path(os.environ.get("LLAMAVET_BIN") or Path(__file__).parents[2] / "build/bin").resolve()
OLD_WEBUIS = os.environ.get("LLAMAVET_STACK_OLD_WEBUI", "").split()


def pytest_addoption(parser):
    parser.addoption("--captures", type=Path, help="save what each fault left, in this folder")


@pytest.fixture
def llamavet(tmp_path):
    """llamavet("chat", "--json", ...) runs llamavet-chat, blind to this user's own settings.

    It returns the finished process, whose .json is the output of a --json run.
    env adds variables; other keywords go to subprocess.run. llamavet.start gives a Popen.
    """
    home = tmp_path / "home"
    blind = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LLAMAVET_CONF": os.devnull,
        "LLAMAVET_DISCOVERY": "off",
        "LLAMAVET_STATE_DIR": str(home / "state"),
    }

    def command(name, *args, env=None, **options):
        argv = [str(word) for word in (BIN / f"llamavet-{name}", *args)]
        return {"args": argv, "env": blind | (env or {}), "text": True, **options}

    def run(name, *args, **options):
        options = {"capture_output": True, "timeout": PATIENCE, **options}
        result = subprocess.run(**command(name, *args, **options), check=False)
        print("$", *result.args, f"\n{result.stdout}{result.stderr}exit {result.returncode}")
        result.json = json.loads(result.stdout) if "--json" in args else None
        return result

    run.start = lambda *args, **options: subprocess.Popen(**command(*args, **options))
    return run


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The path of a chat model that gives thousands of tokens a second."""
    path = tmp_path_factory.mktemp("models") / "tiny.gguf"
    tiny_model.write(path)
    return path


@pytest.fixture(scope="session")
def slow_model(model):
    """The path of a chat model that is slow enough to be interrupted."""
    path = model.with_name("slow.gguf")
    tiny_model.write(path, name="Slow", layers=8, width=512)
    return path


@pytest.fixture
def running():
    """Enters a context manager and leaves it when the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def folders(tmp_path):
    return (tmp_path / f"server{number}" for number in itertools.count())


@pytest.fixture
def start_llama_server(running, folders):
    """start_llama_server(model, *flags, name="tiny") gives a running LlamaServer."""
    return lambda *args, **options: running(LlamaServer(next(folders), *args, **options))


@pytest.fixture
def llama_server(start_llama_server, model):
    """A llama-server whose model is called "tiny"."""
    return start_llama_server(model)


@pytest.fixture
def start_swap(running, folders):
    """start_swap({"id": llama_command(model)}, **settings) gives a running LlamaSwap."""
    if not shutil.which("llama-swap"):
        pytest.skip("llama-swap is not on PATH")
    return lambda *args, **options: running(LlamaSwap(next(folders), *args, **options))


@pytest.fixture
def start_tap(running):
    """start_tap(url) gives a Tap that records the requests sent through it to url."""
    return lambda *args, **options: running(Tap(*args, **options))


@pytest.fixture(scope="session")
def shared_webui(tmp_path_factory):
    """shared_webui(kind, VARIABLE=value, ...) gives the emptied Open WebUI of that kind.

    kind is "sqlite", "postgres" or the number of an older release, which uses SQLite.
    """
    started = {}

    def start(kind, env):
        url = None
        if kind == "postgres":
            if not postgres_programs():
                pytest.skip("the PostgreSQL server is not installed")
            url = stack.enter_context(Postgres()).url
        version = NEWEST if kind in ("sqlite", "postgres") else kind
        return stack.enter_context(OpenWebUI(tmp_path_factory.mktemp("webui"), version, url, env))

    def get(kind="sqlite", **env):
        key = (kind, *sorted(env.items()))
        if key not in started:
            started[key] = start(kind, env)
        started[key].reset()
        return started[key]

    with contextlib.ExitStack() as stack:
        yield get


@pytest.fixture
def webui(shared_webui):
    """The newest Open WebUI, on SQLite."""
    return shared_webui("sqlite")


@pytest.fixture
def postgres_webui(shared_webui):
    """The newest Open WebUI, on PostgreSQL."""
    return shared_webui("postgres")


@pytest.fixture(params=["sqlite", *OLD_WEBUIS])
def each_sqlite_webui(request, shared_webui):
    """The newest Open WebUI, then each release in LLAMAVET_STACK_OLD_WEBUI."""
    return shared_webui(request.param)


@pytest.fixture(params=["sqlite", "postgres", *OLD_WEBUIS])
def each_webui(request, shared_webui):
    """Like each_sqlite_webui, and the newest on PostgreSQL too."""
    return shared_webui(request.param)
