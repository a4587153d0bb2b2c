"""From a shared link to the root cause, with a fault injected into real servers."""

import os
import signal

import capture
import pytest
from faults import CLIENT_TIMEOUT, CONTEXT, FAULTS, MODEL, PROMPT, Scene
from servers import llama_command, wait_until

# These leave no line in llama-server's log, and without llama-swap there is no other.
# Triage should then name what the chat shows.
UNWITNESSED = {
    "kill-midstream": "reply-cut",
    "kill-before-token": "reply-refused",
    "hang-before-token": "reply-refused",
}


def stage(webui, backend):
    webui.connect(backend.url)
    webui.add_model(MODEL)
    return Scene(webui.add_user(), backend)


def webui_for(fault, shared_webui):
    env = {"AIOHTTP_CLIENT_TIMEOUT": str(CLIENT_TIMEOUT)} if fault.impatient else {}
    return shared_webui("sqlite", **env)


def suffer(fault, scene):
    """Inject the fault behind llama-swap, and return the turn once the logs have caught up."""
    swap = scene.backend
    turn = fault.inject(scene)
    # llama-server now and then loses its last lines when it fails to start.
    for _ in range(10):
        if not fault.breaks_start or fault.says in swap.upstream_log():
            break
        turn = fault.inject(scene)
    wait_until(lambda: fault.says in swap.upstream_log(), f"llama-server to say {fault.says!r}")
    swap.wait_for_line("POST /v1/chat/completions")
    print("stored:", turn.stored(), *swap.lines, sep="\n")
    return turn


@pytest.fixture
def triage(llamavet):
    def run(webui, swap, *args):
        sources = ["--db", webui.db, "--config", swap.config, "--swap-url", swap.url]
        return llamavet("triage", "--json", *sources, "--log", swap.journal, *args)

    return run


def assert_verdict(result, cause):
    """The true cause comes first, with evidence and a fix, and no other is called critical."""
    findings = result.json["findings"]
    if cause is None:
        assert (result.returncode, findings) == (0, [])
        return
    assert result.returncode in (1, 2)
    assert findings[0]["cause"] == cause
    assert findings[0]["evidence"] and findings[0]["fix"]
    assert [f["cause"] for f in findings[1:] if f["severity"] == "critical"] == []


@pytest.mark.parametrize("name", FAULTS)
def test_behind_llama_swap(name, start_swap, shared_webui, slow_model, triage, pytestconfig):
    fault = FAULTS[name]
    swap = start_swap({MODEL: llama_command(slow_model, "-c", CONTEXT, *fault.breaks_start)})
    webui = webui_for(fault, shared_webui)
    turn = suffer(fault, stage(webui, swap))
    link = turn.share()
    if folder := pytestconfig.getoption("captures"):
        capture.save(folder, name, fault.cause, turn, link, swap, slow_model)

    assert_verdict(triage(webui, swap, link), fault.cause)


@pytest.mark.parametrize("name", [name for name in FAULTS if not FAULTS[name].breaks_start])
def test_without_llama_swap(name, start_llama_server, shared_webui, slow_model, llamavet):
    fault = FAULTS[name]
    server = start_llama_server(slow_model, "-c", CONTEXT, name=MODEL)
    webui = webui_for(fault, shared_webui)
    turn = fault.inject(stage(webui, server))
    server.wait_for_line(fault.says)
    print("stored:", turn.stored(), *server.lines[-10:], sep="\n")

    result = llamavet("triage", "--json", "--db", webui.db, "--log", server.journal, turn.share())
    assert_verdict(result, UNWITNESSED.get(name, fault.cause))


@pytest.mark.parametrize("name", ["user-stop", "kill-midstream", "kill-before-token", "bad-flag"])
def test_on_other_databases_and_releases(name, start_swap, each_webui, slow_model, triage):
    fault = FAULTS[name]
    swap = start_swap({MODEL: llama_command(slow_model, "-c", CONTEXT, *fault.breaks_start)})
    turn = suffer(fault, stage(each_webui, swap))

    assert_verdict(triage(each_webui, swap, turn.share()), fault.cause)


def test_through_a_preset_a_prefix_and_an_alias(start_swap, webui, model, triage):
    entry = {"cmd": llama_command(model, "-c", 256), "aliases": ["nick"]}
    swap = start_swap({MODEL: entry, "other": llama_command(model)}, includeAliasesInList=True)
    webui.connect((swap.url, {"prefix_id": "gpu"}))
    webui.add_model("reviewer", base="gpu.nick", params={"system": "0123456789" * 50})
    webui.admin.chat("reviewer")
    swap.wait_for_line("POST /v1/chat/completions")

    result = triage(webui, swap)  # no link: the latest failed chat

    assert_verdict(result, "context-overflow")
    assert result.json["findings"][0]["model"] == MODEL


def test_one_crash_among_chats_in_flight(start_swap, webui, slow_model, triage):
    models = {name: llama_command(slow_model, "-c", CONTEXT) for name in (MODEL, "other")}
    swap = start_swap(models, groups={"both": {"swap": False, "members": list(models)}})
    scene = stage(webui, swap)
    swap.load("other")
    bystander = webui.admin.send("other", PROMPT)
    victim, pid = scene.midstream()
    os.kill(pid, signal.SIGKILL)
    victim.wait()
    bystander.stop()
    wait_until(lambda: sum("POST /v1/chat" in line for line in swap.lines) == 2, "both requests")

    assert_verdict(triage(webui, swap, victim.share()), "upstream-crash")
    assert_verdict(triage(webui, swap, bystander.share()), None)


def test_an_earlier_failed_start_is_not_this_turns_cause(
    start_swap, webui, slow_model, triage, tmp_path
):
    path = tmp_path / "late.gguf"
    swap = start_swap({MODEL: llama_command(path, "-c", CONTEXT)})
    scene = stage(webui, swap)
    suffer(FAULTS["missing-model"], scene)
    path.symlink_to(slow_model)
    turn = FAULTS["kill-midstream"].inject(scene)
    swap.wait_for_line('"POST /v1/chat/completions HTTP/1.1" 200')

    assert_verdict(triage(webui, swap, turn.share()), "upstream-crash")
