"""llamavet-journal on what a real llama-swap logs, at each log level and by each way in."""

import os
import signal

import pytest
from servers import HttpError, http, llama_command

LOGGING = [
    {},
    {"logLevel": "warn"},
    {"logLevel": "debug", "logToStdout": "both", "logTimeFormat": "rfc850"},
]


def chat(swap, model, text="Hello"):
    body = {"model": model, "max_tokens": 8, "messages": [{"role": "user", "content": text}]}
    try:
        http(swap.url + "/v1/chat/completions", body)
    except HttpError as error:
        return error.status
    return 200


def causes(result):
    return sorted((f["cause"], f["model"] or "") for f in result.json["findings"])


@pytest.mark.parametrize("settings", LOGGING, ids=lambda s: s.get("logLevel", "default"))
def test_each_fault_is_named_once(llamavet, start_swap, model, tmp_path, settings):
    models = {
        "tiny": llama_command(model, "-c", 256),
        "other": llama_command(model),
        "typo": llama_command(model, "--no-such-flag"),
    }
    swap = start_swap(models, **settings)
    assert [chat(swap, "other"), chat(swap, "tiny")] == [200, 200]
    healthy = llamavet("journal", "--json", "--swap-url", swap.url)
    assert (healthy.returncode, causes(healthy)) == (0, [])

    assert chat(swap, "tiny", "word " * 400) == 400
    assert chat(swap, "typo") == 500
    assert chat(swap, "nobody") == 404
    os.kill(swap.load("other")[0], signal.SIGKILL)
    swap.wait_for_line("exited unexpectedly")
    output = tmp_path / "upstream.log"
    output.write_text(swap.upstream_log())

    for source in (["--swap-url", swap.url], [swap.journal, output]):
        result = llamavet("journal", "--json", *source)
        assert causes(result) == [
            ("bad-flag", "typo"),
            ("context-overflow", "tiny"),
            ("unknown-model", ""),
            ("upstream-crash", "other"),
        ]
        assert [f["count"] for f in result.json["findings"]] == [1] * 4


def test_summary_has_the_speeds_that_the_server_reports(llamavet, start_swap, model):
    swap = start_swap({"a": llama_command(model)})
    body = {"model": "a", "max_tokens": 64, "messages": [{"role": "user", "content": "Hello"}]}
    timings = http(swap.url + "/v1/chat/completions", body)["timings"]
    swap.wait_for_line("POST /v1/chat/completions")

    (row,) = llamavet("journal", "--json", "--summary", "--swap-url", swap.url).json["models"]
    assert (row["model"], row["requests"], row["loads"]) == ("a", 1, 1)
    assert row["prompt_tokens_per_s"] == pytest.approx(timings["prompt_per_second"], rel=0.02)
    assert row["generation_tokens_per_s"] == pytest.approx(
        timings["predicted_per_second"], rel=0.02
    )
