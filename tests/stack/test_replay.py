"""llamavet-replay on the real stack, with a fault planted at each hop in turn."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time

import pytest
from servers import PATIENCE, Server, free_port, llama_command, wait_until

ASK = ("--json", "--model", "tiny", "--prompt", "Hello")
SHORT = ("--set", "max_tokens=8")
READ_TIMEOUT = 5  # seconds


class Nginx(Server):
    """nginx in front of url. It gives up after READ_TIMEOUT of silence."""

    unit = "nginx"
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")

    def __init__(self, directory, url):
        super().__init__(directory)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (self.dir / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {}\n"
            f"http {{ access_log off; {''.join(f'{kind}_temp_path tmp;' for kind in kinds)}\n"
            f"server {{ listen 127.0.0.1:{self.port}; location /health {{ return 200 ok; }}\n"
            f"location / {{ proxy_pass {url}; proxy_http_version 1.1; proxy_buffering off;\n"
            f"proxy_read_timeout {READ_TIMEOUT}s; }} }} }}\n"
        )

    def start(self):
        self._spawn([self.program, "-e", "stderr", "-p", self.dir, "-c", "nginx.conf"])


@pytest.fixture
def start_nginx(running, folders):
    if not Nginx.program:
        pytest.skip("nginx is not installed")
    return lambda url: running(Nginx(next(folders), url))


@pytest.fixture
def webui(each_sqlite_webui):
    return each_sqlite_webui


@pytest.fixture
def hops(llamavet, webui):
    """hops(swap, *args) runs --hops, and gives (outcomes, first failing hop, first cause)."""

    def run(swap, *args, ask=ASK + SHORT):
        where = ("--swap-url", swap.url, "--config", swap.config, "--webui-url", webui.url)
        env = {"LLAMAVET_WEBUI_TOKEN": webui.admin.token}
        run.last = llamavet("replay", "--hops", *ask, *where, "--log", swap.journal, *args, env=env)
        report = run.last.json
        cause = report["findings"][0]["cause"] if report["findings"] else None
        return [hop["outcome"] for hop in report["hops"]], report["first_failing_hop"], cause

    return run


def stored(webui):
    with sqlite3.connect(f"file:{webui.db}?mode=ro", uri=True) as db:
        return db.execute("SELECT * FROM chat").fetchall()


def act_in_mid_stream(llamavet, tmp_path, action, *args):
    """Runs a replay, calls action() once tokens are flowing, and returns the report."""
    saved = tmp_path / "saved"
    replay = llamavet.start("replay", *ASK, "--save", saved, *args, stdout=subprocess.PIPE)
    wait_until(lambda: saved.exists() and saved.stat().st_size, "the first tokens")
    action()
    return json.loads(replay.communicate(timeout=PATIENCE)[0])


@pytest.mark.parametrize("stream", ["true", "false"])
@pytest.mark.parametrize(
    ("path", "form", "limit"),
    [
        ("/v1/chat/completions", "chat", "max_tokens"),
        ("/v1/completions", "completions", "max_tokens"),
        ("/v1/responses", "responses", "max_output_tokens"),
        ("/v1/messages", "messages", "max_tokens"),
        ("/completion", "native", "n_predict"),
    ],
)
def test_every_form(llamavet, llama_server, path, form, limit, stream):
    sets = ("--set", f"{limit}=8", "--set", f"stream={stream}")
    run = llamavet("replay", *ASK, "--server-url", llama_server.url, "--path", path, *sets)
    (hop,) = run.json["hops"]
    assert (hop["outcome"], hop["form"]) == ("complete", form)
    assert hop["usage"]["completion_tokens"] == 8
    assert hop["content_events"] == (8 if stream == "true" else 1)


def test_healthy_hops_store_nothing(hops, webui, start_swap, model):
    swap = start_swap({"tiny": llama_command(model)}, sendLoadingState=True)
    webui.connect((swap.url, {"prefix_id": "box"}))
    asks_to_store = ("--set", "parent_id=null", "--set", "id=x")
    assert hops(swap, *asks_to_store) == (["complete"] * 3, None, None)
    assert not hops.last.json["hops"][0]["url"].startswith(swap.url)
    assert stored(webui) == []


def test_a_chat_link_is_replayed_and_left_as_it_was(hops, webui, start_swap, model):
    swap = start_swap({"tiny": llama_command(model, "-c", 256)})
    webui.connect(swap.url)
    link = webui.admin.chat("tiny", "many words " * 400).share()
    before = stored(webui)
    ask = ("--json", "--db", webui.db, link)
    assert hops(swap, ask=ask) == (["http-error"] * 3, "server", "context-overflow")
    assert stored(webui) == before


def test_fault_at_llama_server(hops, webui, start_swap, model):
    swap = start_swap({"tiny": llama_command(model.with_name("missing.gguf"))})
    webui.connect(swap.url)
    outcomes, hop, cause = hops(swap)
    assert (outcomes, hop) == (["http-error"] * 3, "server")
    # llama-server sometimes loses its last lines when it fails to start.
    named = "failed to open GGUF" in swap.upstream_log()
    assert cause == "model-file-unreadable" or not named


def test_fault_at_llama_swap(hops, webui, start_swap, model):
    swap = start_swap({"tiny": llama_command(model, "--api-key", "inner-key-1")})
    webui.connect(swap.url)
    assert hops(swap) == (["complete", "http-error", "http-error"], "swap", "auth-rejected")
    assert "inner-key-1" not in hops.last.stdout
    assert "--api-key" in hops.last.json["findings"][0]["fix"]


def test_fault_at_open_webui(hops, webui, start_swap, model):
    swap = start_swap({"tiny": llama_command(model)})
    webui.connect((swap.url, {"model_ids": ["another"]}))
    assert hops(swap) == (["complete", "complete", "http-error"], "webui", "unknown-model")


def test_open_webui_lacks_the_key(hops, webui, start_swap, model):
    swap = start_swap({"tiny": llama_command(model)}, apiKeys=["swap-key-1"])
    webui.connect((swap.url, {"model_ids": ["tiny"]}))
    assert hops(swap) == (["complete", "complete", "http-error"], "webui", "auth-rejected")
    assert "connection" in hops.last.json["findings"][0]["fix"]


def test_fault_at_nginx(hops, webui, start_swap, start_tap, start_nginx, model):
    def be_slow(request):
        time.sleep(READ_TIMEOUT + 1 if request.method == "POST" else 0)

    swap = start_swap({"tiny": llama_command(model)})
    webui.connect(start_tap(swap.url, be_slow).url)
    front = ("--front-url", start_nginx(webui.url).url)
    outcomes = ["complete"] * 3 + ["http-error"]
    assert hops(swap, *front) == (outcomes, "front", "reverse-proxy-timeout")


def test_nginx_drops_a_silent_stream(
    llamavet, tmp_path, start_llama_server, start_nginx, slow_model
):
    server = start_llama_server(slow_model)
    nginx = start_nginx(server.url)
    report = act_in_mid_stream(
        llamavet,
        tmp_path,
        lambda: server.process.send_signal(signal.SIGSTOP),
        "--swap-url",
        nginx.url,
    )
    assert (report["hops"][0]["outcome"], report["hops"][0]["ending"]) == ("cut", "broken")
    assert report["findings"][0]["cause"] == "reverse-proxy-timeout"


@pytest.mark.parametrize("with_log", [True, False])
def test_a_crash_behind_a_clean_200(llamavet, tmp_path, start_swap, slow_model, with_log):
    swap = start_swap({"tiny": llama_command(slow_model)})
    pid, _ = swap.load("tiny")
    where = ("--swap-url", swap.url, *(("--log", swap.journal) if with_log else ()))
    report = act_in_mid_stream(llamavet, tmp_path, lambda: os.kill(pid, signal.SIGKILL), *where)
    (hop,), (finding,) = report["hops"], report["findings"]
    assert (hop["outcome"], hop["http_status"], hop["ending"]) == ("cut", 200, "closed")
    assert finding["cause"] == "upstream-crash"
    assert any("exited unexpectedly" in line["text"] for line in finding["evidence"])


def test_loading_messages_evictions_and_captures(llamavet, start_swap, model):
    swap = start_swap(dict.fromkeys(["tiny", "old"], llama_command(model)), sendLoadingState=True)
    swap.load("old")
    where = ("--swap-url", swap.url, "--config", swap.config)
    run = llamavet("replay", *ASK, *SHORT, *where)
    (hop,) = run.json["hops"]
    assert "will evict old" in run.stderr
    assert hop["loading_events"] > 0
    assert (hop["reasoning_events"], hop["content_events"]) == (0, 8)
    again = llamavet("replay", "--json", "--capture", "last", *where).json
    assert (again["evicts"], again["hops"][0]["content_events"]) == ([], 8)


def test_fill_reaches_its_share(llamavet, start_swap, model):
    swap = start_swap({"tiny": llama_command(model, "-c", 4096, "-np", 2)})
    report = llamavet("replay", *ASK, *SHORT, "--fill", "90%", "--swap-url", swap.url).json
    assert report["request"]["context"] == 2048
    assert report["hops"][0]["usage"]["prompt_tokens"] == report["request"]["filled_tokens"]
    assert report["request"]["filled_tokens"] == pytest.approx(0.9 * 2048, abs=10)


def test_shrink_finds_the_size_of_the_context(llamavet, start_llama_server, model):
    server = start_llama_server(model, "-c", 1024)
    ask = (*ASK, *SHORT, "--fill", "200%", "--shrink", "--server-url", server.url)
    report = llamavet("replay", *ask).json
    assert report["findings"][0]["cause"] == "context-overflow"
    assert 980 < report["shrink"]["tokens_passing"] < 1024 <= report["shrink"]["tokens"] < 1070


def test_shrink_outlives_the_crashes_that_it_causes(llamavet, start_swap, start_tap, model):
    def die_on_long_chat(request):
        if request.path.endswith("/chat/completions") and len(request.body) > 1000:
            os.kill(*swap.children(), signal.SIGKILL)

    port = free_port()
    tap = start_tap(f"http://127.0.0.1:{port}", die_on_long_chat)
    swap = start_swap({"tiny": {"cmd": llama_command(model, port=port), "proxy": tap.url}})
    ask = (*ASK, *SHORT, "--swap-url", swap.url)
    assert llamavet("replay", *ask).returncode == 0
    report = llamavet("replay", *ask, "--fill", "90%", "--shrink").json
    assert report["findings"][0]["cause"] == "upstream-crash"
    assert 0 < report["shrink"]["tokens_passing"] < report["shrink"]["tokens"] < 1100


def test_parallel_meets_the_concurrency_limit(llamavet, start_swap, slow_model):
    swap = start_swap({"tiny": {"cmd": llama_command(slow_model), "concurrencyLimit": 1}})
    report = llamavet("replay", *ASK, *SHORT, "--parallel", 4, "--swap-url", swap.url).json
    assert {run["outcome"] for run in report["hops"][0]["runs"]} == {"complete", "http-error"}
    assert report["findings"][0]["cause"] == "concurrency-limit"
