"""Ways to break a turn on real servers.

A fault takes a Scene, sends one prompt through Open WebUI, does its damage at
the right moment and returns the finished turn. The moment is found by asking
llama-server what it is doing, never by sleeping.
"""

import os
import signal
from collections.abc import Callable
from dataclasses import dataclass

from openwebui import User
from servers import LlamaServer, LlamaSwap, http, wait_until

MODEL = "coder"
CONTEXT = 32768
CLIENT_TIMEOUT = 10  # seconds, for the faults that wait it out
PROMPT = "Write a sorting function."
LONG_PROMPT = "0123456789" * 1500  # a token a digit: slow to read, but within the context


@dataclass
class Scene:
    user: User
    backend: LlamaSwap | LlamaServer

    def send_until(self, prompt, reached):
        """Load the model and start a turn. Returns (turn, pid) once reached(slot) is true."""
        pid, url = self.backend.load(MODEL)
        turn = self.user.send(MODEL, prompt)

        def poll():
            slot = http(url + "/slots")[0]
            return slot["is_processing"] and reached(slot)

        wait_until(poll, "llama-server to get to the turn")
        return turn, pid

    def midstream(self):
        return self.send_until(PROMPT, lambda slot: slot["next_token"][0]["n_decoded"] >= 40)

    def reading_prompt(self):
        return self.send_until(LONG_PROMPT, lambda slot: True)


def ask(scene):
    return scene.user.chat(MODEL, PROMPT, params={"max_tokens": 40})


def overflow(scene):
    return scene.user.chat(MODEL, LONG_PROMPT * 3)


def press_stop(scene):
    return scene.midstream()[0].stop()


def outlast(scene):
    return scene.midstream()[0].wait()


def signal_at(moment, number):
    def inject(scene):
        turn, pid = moment(scene)
        os.kill(pid, number)
        return turn.wait()

    return inject


def pause_first(scene):
    os.kill(scene.backend.load(MODEL)[0], signal.SIGSTOP)
    return ask(scene)


@dataclass
class Fault:
    inject: Callable
    cause: str | None  # the truth, as triage should name it
    says: str = ""  # what llama-server prints about it
    breaks_start: tuple = ()  # flags that keep llama-server from starting
    impatient: bool = False  # Open WebUI gives up after CLIENT_TIMEOUT


FAULTS = {
    "healthy": Fault(ask, None, "stop processing"),
    "user-stop": Fault(press_stop, None, "cancel task"),
    "kill-midstream": Fault(signal_at(Scene.midstream, signal.SIGKILL), "upstream-crash"),
    "kill-before-token": Fault(signal_at(Scene.reading_prompt, signal.SIGKILL), "upstream-crash"),
    "context-overflow": Fault(overflow, "context-overflow", "exceeds the available context"),
    "missing-model": Fault(
        ask, "model-file-unreadable", "failed to open GGUF", breaks_start=("-m", "gone.gguf")
    ),
    "bad-flag": Fault(ask, "bad-flag", "invalid argument", breaks_start=("--no-such-flag",)),
    "slow-reply": Fault(outlast, "client-timeout", "cancel task", impatient=True),
    "hang-midstream": Fault(
        signal_at(Scene.midstream, signal.SIGSTOP), "upstream-hang", impatient=True
    ),
    "hang-before-token": Fault(pause_first, "upstream-hang", impatient=True),
}
