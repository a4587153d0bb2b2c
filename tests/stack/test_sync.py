"""llamavet-sync against a real Open WebUI, through its API and through its database."""

import contextlib
import sqlite3
import time
from pathlib import Path

import pytest
from servers import llama_command

KEPT = ["coder-9b", "thinker-35b"]
OUT = ["coder-14b", "general-14b", "reasoner-8b"]
IN = ["coder-30b", "general-26b", "reasoner-35b"]
VOLATILE = ("created_at", "updated_at", "version_id", "user")


def snapshot(webui):
    """Return the model rows and the settings that name models, as the API shows them."""
    rows = webui.admin.get("/api/v1/models/base") + webui.admin.get("/api/v1/models/export")
    state = {}
    for row in rows:
        state[row["id"]] = {key: value for key, value in row.items() if key not in VOLATILE}
        state[row["id"]]["access_grants"] = sorted(
            (grant["principal_type"], grant["principal_id"], grant["permission"])
            for grant in row.get("access_grants", [])
        )
    settings = webui.model_settings() | webui.task_settings() | webui.admin.get("/openai/config")
    return state | {"settings": settings}


def tables(webui):
    """Return the tables that sync writes to, byte for byte."""
    with contextlib.closing(sqlite3.connect(f"file:{webui.db}?mode=ro", uri=True)) as db:
        names = [name for (name,) in db.execute("SELECT name FROM sqlite_master")]
        return {
            table: sorted(db.execute(f"SELECT * FROM {table}"), key=repr)
            for table in ("model", "access_grant", "model_history")
            if table in names
        }


class Site:
    """Open WebUI and llama-swap in step, with rows and settings that people have edited."""

    def __init__(self, webui, start_swap, model, llamavet):
        self.webui, self.model, self.llamavet = webui, model, llamavet
        self.swap = start_swap(self.config(KEPT + OUT))
        webui.connect(self.swap.url)
        self.user, self.member = webui.add_user(), webui.add_user("member")
        self.staff = webui.add_group("staff", self.member)
        webui.add_model("coder-9b", name="Kleiner Höllenhund", params={"temperature": 0.25})
        webui.add_model("thinker-35b", readers=[self.staff])
        for name in OUT:
            webui.add_model(name, params={"system": "Réponds en français.", "seed": 2**32 - 1})
        webui.add_model("reviewer", base="coder-14b", params={"system": "Hi", "top_p": 0.9})
        webui.add_model("poet", base="general-14b")
        webui.add_model("helper", base="coder-9b")
        webui.model_settings(
            DEFAULT_MODELS="coder-14b", DEFAULT_PINNED_MODELS="coder-9b,reasoner-8b,poet"
        )
        webui.task_settings(TASK_MODEL_EXTERNAL="reasoner-8b")

    def config(self, names):
        return {name: llama_command(self.model) for name in names}

    def change_fleet(self, refresh=True):
        self.swap.configure(self.config(KEPT + IN))
        if refresh:
            self.webui.refresh()

    def invocation(self, way, *args, webui_url=None):
        args = ["sync", "--swap-url", self.swap.url, "--config", self.swap.config, *args]
        if way == "db":
            return [*args, "--db", self.webui.db], {}
        token = {"LLAMAVET_WEBUI_TOKEN": self.webui.admin.token}
        return [*args, "--webui-url", webui_url or self.webui.url], token

    def sync(self, way, *args):
        args, env = self.invocation(way, "--json", *args)
        result = self.llamavet(*args, env=env)
        if result.json.get("restart_needed"):
            self.webui.stop()
            self.webui.start()
        return result


@pytest.fixture
def make_site(start_swap, model, llamavet):
    return lambda webui: Site(webui, start_swap, model, llamavet)


CHANGE = ["--grant", "everyone", "--replace", "coder-14b=coder-30b"]


def assert_changed(site, start):
    assert site.user.models() == sorted(["coder-9b", *IN, "helper", "reviewer"])
    assert site.member.models() == sorted([*KEPT, *IN, "helper", "reviewer"])
    now = snapshot(site.webui)
    for name in [*KEPT, "helper"]:
        assert now[name] == start[name]
    assert now["reviewer"] == start["reviewer"] | {"base_model_id": "coder-30b"}
    assert now["poet"] == start["poet"] | {"is_active": False}
    changes = {
        "DEFAULT_MODELS": "coder-30b",
        "DEFAULT_PINNED_MODELS": "coder-9b",  # early 0.6 has none
        "TASK_MODEL_EXTERNAL": "",
    }
    assert now["settings"] == {k: changes.get(k, v) for k, v in start["settings"].items()}
    return now


@pytest.mark.parametrize("prune", [[], ["--prune"]], ids=["keep", "prune"])
@pytest.mark.parametrize("way", ["api", "db"])
def test_three_in_three_out(each_webui, make_site, way, prune):
    on_sqlite = not str(each_webui.db).startswith("postgresql:")
    site = make_site(each_webui)
    site.change_fleet()
    start = snapshot(each_webui)
    raw = on_sqlite and tables(each_webui)

    assert site.sync(way, *CHANGE, *prune).returncode == 1
    assert snapshot(each_webui) == start

    applied = site.sync(way, "--apply", *CHANGE, *prune)
    if way == "db" and not on_sqlite:
        assert applied.returncode == 3
        assert "LLAMAVET_WEBUI_TOKEN" in applied.stdout
        assert snapshot(each_webui) == start
        return
    assert applied.returncode == 0
    changed = assert_changed(site, start)
    for name in OUT:
        assert changed.get(name) == (None if prune else start[name] | {"is_active": False})
    assert site.user.chat("reviewer").text()

    again = site.sync(way, "--apply", *CHANGE, *prune)
    assert (again.returncode, again.json["plan"]) == (0, [])
    assert snapshot(each_webui) == changed

    assert site.sync(way, "--undo").returncode == 0
    assert snapshot(each_webui) == start
    if way == "db":
        assert tables(each_webui) == raw


@pytest.mark.parametrize("then", ["undo", "finish"])
@pytest.mark.parametrize("writes", [2, 6, 9])
def test_killed_halfway_through_the_api(webui, make_site, start_tap, llamavet, writes, then):
    site = make_site(webui)
    site.change_fleet()
    start = snapshot(webui)

    def kill_at_write(_request):
        if sum(request.method != "GET" for request in tap.requests) == writes + 1:
            process.kill()
            tap.on_request = lambda request: None
            return False
        return True

    def run(*args):
        args, env = site.invocation("api", *args, webui_url=tap.url)
        return llamavet.start(*args, env=env)

    tap = start_tap(webui.url, kill_at_write)
    process = run("--apply", *CHANGE)
    assert process.wait() == -9
    assert snapshot(webui) != start

    if then == "finish":
        assert run("--apply", *CHANGE).wait() == 0
        assert_changed(site, start)
    assert run("--undo").wait() == 0
    assert snapshot(webui) == start


def test_killed_halfway_through_the_database(webui, make_site, llamavet):
    site = make_site(webui)
    site.change_fleet()
    start, raw = snapshot(webui), tables(webui)

    # This trigger holds sync inside its transaction, after it has added the new rows.
    with contextlib.closing(sqlite3.connect(webui.db)) as db:
        db.executescript("""
            CREATE VIEW forever AS
                WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;
            CREATE TRIGGER stall AFTER UPDATE ON config WHEN new.key = 'ui.default_models'
                BEGIN SELECT max(i) FROM forever; END;
        """)
        args, env = site.invocation("db", "--apply", *CHANGE)
        process = llamavet.start(*args, env=env)
        try:
            while process.poll() is None and cpu_seconds(process.pid) < 1:
                time.sleep(0.05)
        finally:
            process.kill()
            status = process.wait()
            db.executescript("DROP TRIGGER stall; DROP VIEW forever")

    assert status == -9
    assert tables(webui) == raw
    assert site.sync("db", "--apply", *CHANGE).returncode == 0
    assert_changed(site, start)
    assert site.sync("db", "--undo").returncode == 0
    assert (snapshot(webui), tables(webui)) == (start, raw)


def cpu_seconds(pid):
    with open(f"/proc/{pid}/schedstat") as stat:
        return int(stat.read().split()[0]) / 1e9


@pytest.mark.parametrize("way", ["api", "db"])
def test_new_models_get_only_the_access_asked_for(each_sqlite_webui, make_site, way):
    site = make_site(each_sqlite_webui)
    site.change_fleet()
    for grant, member_sees in [(None, False), ("group:staff", True), ("like:thinker-35b", True)]:
        assert site.sync(way, "--apply", *(["--grant", grant] if grant else [])).returncode == 0
        assert site.user.models() == ["coder-9b", "helper"]
        assert set(IN) & set(site.member.models()) == (set(IN) if member_sees else set())
        assert set(IN) <= set(site.webui.admin.models())
        assert site.sync(way, "--undo").returncode == 0


@pytest.mark.parametrize("way", ["api", "db"])
def test_a_prefix_and_another_connection(webui, make_site, llama_server, way):
    site = make_site(webui)
    webui.connect((llama_server.url, {}, "sk-other-key"), (site.swap.url, {"prefix_id": "gpu"}))
    for name in ["tiny", "llama3:latest", "gpu.coder-14b"]:
        webui.add_model(name)
    site.change_fleet()
    start = snapshot(webui)

    result = site.sync(way, "--apply", "--grant", "everyone")

    assert "sk-other-key" not in result.stdout
    now = snapshot(webui)
    assert [name for name in start if now[name] != start[name]] == ["gpu.coder-14b"]
    assert set(now) - set(start) == {"gpu." + name for name in KEPT + IN}
    assert {"tiny", "gpu.coder-30b"} <= set(site.user.models())
    assert site.user.chat("gpu.coder-30b").text()


@pytest.mark.parametrize("way", ["api", "db"])
def test_the_connections_id_list(webui, make_site, way):
    site = make_site(webui)
    webui.connect((site.swap.url, {"model_ids": KEPT + OUT}, "sk-swap-key"))
    site.change_fleet()
    start = snapshot(webui)

    result = site.sync(way, "--apply", "--grant", "everyone", "--share", "coder-30b")

    hidden = {model["id"]: model["reason"] for model in result.json["hidden"]}
    assert hidden["general-26b"] == hidden["reasoner-35b"] == "id-list"
    assert site.user.models() == ["coder-30b", "coder-9b", "helper"]
    assert snapshot(webui)["settings"]["OPENAI_API_KEYS"] == ["sk-swap-key"]
    assert site.sync(way, "--undo").returncode == 0
    assert snapshot(webui) == start


def test_the_cache_is_refreshed(webui, make_site):
    def visible():
        return {model["id"] for model in site.user.get("/api/models")["data"]}

    path = "/api/v1/configs/connections"
    site = make_site(webui)
    settings = webui.admin.get(path)
    webui.admin.post(path, settings | {"ENABLE_BASE_MODELS_CACHE": True})
    try:
        for name in IN:
            webui.add_model(name)
        site.change_fleet(refresh=False)
        assert not visible() & set(IN)
        hidden = {model["id"]: model["reason"] for model in site.sync("api").json["hidden"]}
        assert [hidden[name] for name in IN] == ["cache"] * 3
        assert site.sync("api", "--apply").returncode == 0
        assert visible() >= set(IN)
    finally:
        webui.admin.post(path, settings)


def test_an_ordinary_users_token_is_refused(webui, make_site, llamavet):
    site = make_site(webui)
    site.change_fleet()
    args, _ = site.invocation("api", "--apply")
    result = llamavet(*args, env={"LLAMAVET_WEBUI_TOKEN": site.user.token})
    assert result.returncode == 3
    assert "admin" in result.stdout + result.stderr


def test_unlisted_models_are_known_without_the_config(start_swap, model, llamavet, tmp_path):
    command = llama_command(model)
    swap = start_swap(
        {
            "coder-9b": {"cmd": command, "aliases": ["retired-14b"]},
            "thinker-35b": {"cmd": command, "unlisted": True},
        }
    )
    dump = Path(__file__).parents[1] / "fixtures/chats/webui-0.11.sql"
    with contextlib.closing(sqlite3.connect(tmp_path / "webui.db")) as db:
        db.executescript(dump.read_text())

    result = llamavet("sync", "--json", "--db", tmp_path / "webui.db", "--swap-url", swap.url)

    assert result.json["plan"] == result.json["unread"] == []
    assert [(m["id"], m["reason"]) for m in result.json["left"]] == [("old-preset", "dangling")]
