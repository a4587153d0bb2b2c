"""From a shared link to the root cause, with a fault injected into real servers."""

import capture
import pytest
from faults import CLIENT_TIMEOUT, CONTEXT, FAULTS, MODEL, Scene
from servers import llama_command


@pytest.fixture
def provoke(shared_webui):
    """provoke(fault, backend) has an ordinary user suffer the fault, and returns the turn."""

    def run(fault, backend, kind="sqlite"):
        env = {"AIOHTTP_CLIENT_TIMEOUT": str(CLIENT_TIMEOUT)} if fault.impatient else {}
        webui = shared_webui(kind, **env)
        webui.connect(backend.url)
        webui.add_model(MODEL)
        turn = fault.inject(Scene(webui.add_user(), backend))
        print("stored:", turn.stored())
        return turn

    return run


def causes(result):
    return [finding["cause"] for finding in result.json["findings"]]


@pytest.mark.parametrize("name", FAULTS)
def test_behind_llama_swap(name, provoke, start_swap, slow_model, llamavet, pytestconfig):
    fault = FAULTS[name]
    swap = start_swap({MODEL: llama_command(slow_model, "-c", CONTEXT, *fault.flags)})
    turn = provoke(fault, swap)
    swap.wait_for_line("POST /v1/chat/completions")
    link = turn.share()
    if folder := pytestconfig.getoption("captures"):
        capture.save(folder, name, fault.cause, turn, link, swap, slow_model)
