"""llamavet-check on a real Open WebUI, llama-swap and llama-server, and promtool on its metrics."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import faults
import pytest
from servers import STACK_DIR, llama_command, wait_until

RULES = Path(__file__).parents[2] / "contrib/llamavet.rules.yml"


def causes(result):
    return sorted((f["cause"], f["model"]) for f in result.json["findings"])


def named(swap):
    return ["--config", swap.config, "--swap-url", swap.url]


@pytest.fixture
def promtool():
    program = shutil.which("promtool") or shutil.which(
        "promtool", path=STACK_DIR / "prometheus/bin"
    )
    if not program:
        pytest.skip("promtool is not installed")
    return lambda *args, **options: subprocess.run([program, *args], check=True, **options)


def test_a_crash_is_told_once_and_an_outage_twice(llamavet, webui, start_swap, slow_model):
    swap = start_swap(
        {faults.MODEL: llama_command(slow_model, "-c", faults.CONTEXT)}, apiKeys=["stack-key-123"]
    )
    webui.connect((swap.url, {}, swap.key))
    webui.add_model(faults.MODEL)
    sources = [*named(swap), "--log", swap.journal, "--db", webui.db]
    sources += ["--webui-url", webui.url, "--gpu", "none"]

    healthy = llamavet("check", "--json", *sources)
    assert (healthy.returncode, healthy.json["unread"]) == (0, [])
    assert llamavet("check", "--cron", *sources).stdout == ""
    assert swap.get("/running")["running"] == []

    scene = faults.Scene(webui.add_user(), swap)
    faults.signal_at(faults.Scene.midstream, signal.SIGKILL)(scene)
    swap.wait_for_line("exited unexpectedly")
    news = llamavet("check", "--cron", "--json", *sources)
    assert causes(news) == [("upstream-crash", faults.MODEL)]
    assert faults.PROMPT not in news.stdout
    assert llamavet("check", "--cron", *sources).stdout == ""

    swap.stop()
    assert "service-down" in llamavet("check", "--cron", *sources).stdout
    assert llamavet("check", "--cron", *sources).stdout == ""
    swap.start()
    assert "RECOVERED: service-down (llama-swap)" in llamavet("check", "--cron", *sources).stdout

    webui.add_model("preset", base="retired")
    assert "registry-drift" in llamavet("check", "--cron", *sources).stdout


def test_a_failed_start_is_explained_by_the_models_own_output(llamavet, start_swap, model):
    swap = start_swap({"tiny": llama_command(model, "--no-such-flag")})
    assert llamavet("check", *named(swap), "--probe", "tiny").returncode == 2
    swap.wait_for_line("starting tiny failed")
    result = llamavet("check", "--json", *named(swap), "--log", swap.journal)
    assert ("bad-flag", "tiny") in causes(result)


def test_it_keeps_no_model_loaded(llamavet, start_swap, model):
    swap = start_swap({"tiny": {"cmd": llama_command(model), "ttl": 2}})
    probed = llamavet("check", "--json", *named(swap), "--probe", "tiny", "--gpu", "none")
    assert probed.returncode == 0
    assert "probe_first_token_seconds" in [metric["name"] for metric in probed.json["metrics"]]

    def unloaded():
        metrics = llamavet("check", "--json", *named(swap)).json["metrics"]
        return {"name": "models_loaded", "value": 0} in metrics

    wait_until(unloaded, "the model's ttl to run out while checks go on")


def test_promtool_accepts_the_metrics_and_the_rules_fire(llamavet, promtool, model, tmp_path):
    config, metrics = tmp_path / "config.yaml", tmp_path / "llamavet.prom"
    entries = {'odd "name"\\': {"cmd": "/absent ${PORT}"}, "tiny": {"cmd": llama_command(model)}}
    config.write_text(json.dumps({"models": entries}))
    llamavet("check", "--config", config, "--gpu", "3090", "--prometheus", metrics)
    promtool("check", "metrics", input=metrics.read_bytes())
    promtool("check", "rules", RULES)

    samples = [line.rsplit(" ", 1) for line in metrics.read_text().splitlines() if line[0] != "#"]
    series = [{"series": name, "values": value} for name, value in samples]
    firing = 'count by (alertname, severity) (ALERTS{alertstate="firing"})'
    expected = [{"labels": '{alertname="LlamavetProblem",severity="critical"}', "value": 1}]
    case = {"expr": firing, "eval_time": "1m", "exp_samples": expected}
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [case]}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")
