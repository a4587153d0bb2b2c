"""llamavet-bench on a real llama-server, and through a real llama-swap."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from servers import llama_command, wait_until

TIMING = re.compile(r"(prompt )?eval time = +([\d.]+) ms / +(\d+) tokens")
SMALL = ["-c", "2048", "-t", "1"]


@pytest.fixture
def server(model):
    return ["--server", str(llama_command(model)).split()[0]]


def measured(result):
    """The first result. On a busy machine a sag is possible; nothing else may be wrong."""
    assert {finding["cause"] for finding in result.json["findings"]} <= {"speed-sag"}
    assert result.json["results"][0]["state"] == "measured"
    return result.json["results"][0]


def logged_speeds(log, skip):
    """Tokens over time in the server's own lines, after the first `skip` replies."""
    speeds = {}
    for name, label in (("prompt", "prompt "), ("generation", "")):
        lines = [line for line in TIMING.findall(log) if line[0] == label][skip:]
        speeds[name] = 1000 * sum(int(n) for *_, n in lines) / sum(float(ms) for _, ms, _ in lines)
    return speeds


def servers_of(path):
    """The live processes that have this model file on their command line."""
    found = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True, check=True)
    return [line for line in found.stdout.splitlines() if f"-m {path}" in line]


def running(swap):
    return sorted(process["model"] for process in swap.get("/running")["running"])


def test_its_figures_are_the_servers_own(llamavet, server, model, tmp_path):
    log = tmp_path / "server.log"
    options = ["--json", "--rounds", "2", "--save-log", log]
    result = measured(llamavet("bench", *server, *options, model, "--", *SMALL))

    assert [run["generation"]["tokens"] for run in result["runs"]] == [150, 300, 150, 300]
    # With the prompt cache, later runs would read a single token.
    assert len({run["prompt"]["tokens"] for run in result["runs"]}) == 1
    assert result["runs"][0]["prompt"]["tokens"] > 150
    for name, speed in logged_speeds(log.read_text(), skip=1).items():
        assert result[name]["tokens_per_second"] == pytest.approx(speed, rel=0.001)
    assert not servers_of(model)

    (saved,) = llamavet("bench", "--json", "--log", log).json["results"]
    assert saved["replies"] == 5
    for name, speed in logged_speeds(log.read_text(), skip=0).items():
        assert saved[name]["tokens_per_second"] == pytest.approx(speed, rel=0.001)


def test_a_small_context_still_holds_the_long_run(llamavet, server, model):
    result = llamavet("bench", *server, "--json", "--rounds", "1", model, "--", "-c", "512")
    assert measured(result)["runs"][1]["generation"]["tokens"] == 300


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--no-such-flag"], "bad-flag"), (["-ctk", "turbo4"], "unsupported-cache-type")],
)
def test_a_failed_start_is_explained(llamavet, server, model, flags, cause):
    result = llamavet("bench", *server, "--json", model, "--", *SMALL, *flags)
    assert result.returncode == 2
    assert result.json["findings"][0]["cause"] == cause


def test_the_entry_of_a_sweep_serves_when_pasted(llamavet, server, model, start_swap):
    options = ["--json", "--rounds", "1", "--sweep", "ub=128,256", "--name", "new:model"]
    result = llamavet("bench", *server, *options, model, "--", *SMALL)
    assert [row["state"] for row in result.json["results"]] == ["measured", "measured"]

    swap = start_swap({"other": llama_command(model)})
    swap.stop()
    swap.config.write_text("models:\n" + result.json["entry"])
    swap.start()
    pid, _ = swap.load("new:model")
    words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    assert words[words.index("-ub") + 1] == result.json["sweep"]["winner"]


def test_a_served_model_is_measured_in_place(llamavet, start_swap, model):
    swap = start_swap({"chat": llama_command(model, *SMALL)})
    options = ["--json", "--rounds", "1", "--swap-url", swap.url]
    result = measured(llamavet("bench", *options, "chat"))

    assert result["load_ms"] > 0
    assert "-c 2048" in result["flags"]
    assert result["build"]
    wait_until(lambda: len(TIMING.findall(swap.upstream_log())) == 6, "the timing lines")
    for name, speed in logged_speeds(swap.upstream_log(), skip=1).items():
        assert result[name]["tokens_per_second"] == pytest.approx(speed, rel=0.001)
    assert running(swap) == ["chat"]
    assert llamavet("bench", *options, "nobody").json["findings"][0]["cause"] == "unknown-model"


def test_an_alias_is_measured_under_its_models_id(llamavet, start_swap, model):
    swap = start_swap({"chat": {"cmd": llama_command(model), "aliases": ["gpt"]}})
    options = ["--json", "--rounds", "1", "--swap-url", swap.url, "--discovery", "off"]
    assert measured(llamavet("bench", *options, "gpt"))["model"] == "chat"


def test_a_llama_server_on_its_own_can_be_measured_in_place(llamavet, llama_server):
    result = llamavet("bench", "--json", "--rounds", "1", "--swap-url", llama_server.url, "tiny")
    assert measured(result)["load_ms"] is None


def test_a_served_model_that_does_not_start_is_explained(llamavet, start_swap, model):
    swap = start_swap({"chat": llama_command(model, "--no-such-flag")})
    result = llamavet("bench", "--json", "--swap-url", swap.url, "chat")
    assert result.json["findings"][0]["cause"] == "bad-flag"


def test_an_entry_with_a_key_runs_as_a_copy_beside_the_served_one(llamavet, start_swap, model):
    swap = start_swap({"chat": llama_command(model, *SMALL, "--api-key", "sesame-open-1234")})
    pid, _ = swap.load("chat")
    result = llamavet("bench", "--json", "--rounds", "1", "--config", swap.config, "chat")
    assert measured(result)["model"] == "chat"
    assert "sesame" not in result.stdout
    assert swap.children() == [pid]


def test_unload_releases_the_models_and_loads_them_again(
    llamavet, server, start_swap, model, slow_model
):
    swap = start_swap({"chat": llama_command(model, *SMALL)})
    before, _ = swap.load("chat")
    options = [*server, "--unload", "--swap-url", swap.url, "--rounds", "100"]
    with llamavet.start("bench", *options, slow_model, "--", *SMALL) as bench:
        wait_until(lambda: servers_of(slow_model), "the benchmark's server")
        assert running(swap) == []
        bench.send_signal(signal.SIGINT)
    assert bench.returncode == 3
    assert running(swap) == ["chat"]
    assert swap.children() != [before]
    assert not servers_of(slow_model)
