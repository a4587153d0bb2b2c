"""llamavet-chat on what a real Open WebUI stored, and beside what it put on the wire."""

import base64
import json
import subprocess
import urllib.request

import pytest
from servers import postgres_programs, wait_until

# A PNG of one pixel.
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
NO_BUILTIN_TOOLS = {"capabilities": {"builtin_tools": False}}


@pytest.fixture(params=["database", "api"])
def chat(request, each_webui, llamavet):
    """Runs llamavet-chat on that Open WebUI's database, or with nothing but a token."""
    webui = each_webui

    def run(*args):
        if request.param == "database":
            postgres = "://" in str(webui.db)
            env = {"DATABASE_URL": webui.db} if postgres else {"LLAMAVET_DB": str(webui.db)}
        else:
            env = {"LLAMAVET_WEBUI_TOKEN": webui.admin.token}
            env |= {"LLAMAVET_WEBUI_URL": webui.url} if "--failed" in args else {}
        return llamavet("chat", *args, env=env | {"LLAMAVET_DISCOVERY": "off"})

    return run


def states(result):
    return {m["id"]: m["state"] for m in result.json["messages"] if m["role"] == "assistant"}


def rebuilt_and_sent(chat, turn, tap):
    result = chat("--request", "--message", turn.id, turn.link())
    assert result.returncode == 0
    return json.loads(result.stdout), tap.chats()[-1], result.stderr


def test_states_snapshots_and_failures(chat, each_webui, start_llama_server, model):
    each_webui.connect(start_llama_server(model, "-c", "512").url)
    each_webui.add_model("tiny", params={"max_tokens": 16}, meta=NO_BUILTIN_TOOLS)
    user = each_webui.add_user()
    first = user.chat("tiny")
    shared = first.share()
    overflow = user.chat("tiny", "llama " * 2000, after=first)

    snapshot = chat("--json", shared)
    assert snapshot.returncode == 0
    assert list(states(snapshot)) == [first.id]
    assert snapshot.json["messages"][1]["text"] == first.text().strip()
    # Before 0.8 only the browser saves the usage.
    counted = each_webui.version >= (0, 8)
    assert snapshot.json["messages"][1].get("usage", {}).get("output_tokens", 0) == 16 * counted
    assert snapshot.json["chat"]["id"] == first.chat_id
    assert snapshot.json["chat"]["live"]["added"] == 2

    live = chat("--json", first.link())
    ended = "truncated-length" if counted else "ok"
    assert states(live) == {first.id: ended, overflow.id: "http-error"}
    assert (live.returncode, live.json["findings"][0]["cause"]) == (2, "context-overflow")

    failed = chat("--json", "--failed", "--since", "1h")
    assert [(m["chat_id"], m["id"]) for m in failed.json["messages"]] == [
        (first.chat_id, overflow.id)
    ]
    assert failed.json["replies"] == 2


def test_postgres_with_many_rows_a_nul_and_a_schema(
    postgres_webui, start_llama_server, model, llamavet
):
    webui = postgres_webui
    webui.connect(start_llama_server(model, "-c", "512").url)
    webui.add_model("tiny", meta=NO_BUILTIN_TOOLS)
    turn = webui.admin.chat("tiny", "llama " * 2000, after=webui.admin.chat("tiny"))
    copy = f"""
        CREATE SCHEMA "Moved"; SET search_path = "Moved";
        CREATE TABLE shared_chat AS TABLE public.shared_chat;
        CREATE TABLE chat AS TABLE public.chat;
        CREATE TABLE chat_message AS TABLE public.chat_message;
        UPDATE chat SET chat = replace(chat::text, 'request (', '\\u0000request (')::json;
        INSERT INTO chat_message (id, chat_id, role, model_id, done, content, created_at)
        SELECT n, '{turn.chat_id}', 'assistant', 'other', true, '"Yes."', 1
        FROM generate_series(1, 2200) n
    """
    subprocess.run([postgres_programs() / "psql", webui.db, "-qc", copy], check=True)
    env = {"DATABASE_URL": webui.db, "DATABASE_SCHEMA": "Moved"}

    for period, replies in ([], 2202), (["--since", "1h"], 2):
        failed = llamavet("chat", "--json", "--failed", *period, env=env).json
        assert (failed["replies"], [m["id"] for m in failed["messages"]]) == (replies, [turn.id])
        assert [f["cause"] for f in failed["findings"]] == ["context-overflow", "chat-damaged"]


def test_stop_is_no_failure(chat, each_webui, start_llama_server, slow_model):
    if each_webui.version < (0, 8):
        pytest.skip("before 0.8, Stop leaves what a dying server leaves")
    server = start_llama_server(slow_model)
    each_webui.connect(server.url)
    each_webui.add_model("tiny", meta=NO_BUILTIN_TOOLS)
    turn = each_webui.admin.send("tiny", "Go on for ever.")
    wait_until(lambda: decoded_tokens(server) > 20, "the first tokens")
    turn.stop()
    wait_until(lambda: turn.stored().get("output"), "the partial reply")

    result = chat("--json", turn.link())
    assert (result.returncode, result.json["messages"][1]["fate"]) == (0, "stopped")


def decoded_tokens(server):
    with urllib.request.urlopen(server.url + "/slots") as answer:
        tokens = [slot.get("next_token") or [{}] for slot in json.load(answer)]
    return max(token[0].get("n_decoded", 0) for token in tokens)


def test_request_has_the_precedence_on_the_wire(chat, each_webui, llama_server, start_tap):
    tap = start_tap(llama_server.url)
    each_webui.connect((tap.url, {"prefix_id": "box"}))
    each_webui.add_model("box.tiny", params={"top_k": 5, "system": "Not the preset's."})
    preset = {"system": "Be brief.", "temperature": 0.1, "seed": 7, "stop": ["\\n\\n"]}
    preset["custom_params"] = {"chat_template_kwargs": '{"enable_thinking": false}'}
    each_webui.add_model("helper", base="box.tiny", params=preset, meta=NO_BUILTIN_TOOLS)
    if each_webui.version >= (0, 10):
        each_webui.model_settings(DEFAULT_MODEL_PARAMS={"min_p": 0.2, "seed": 1})
    user = each_webui.admin
    params = {"system": "In French.", "temperature": 0.9, "top_p": 0.5}
    if each_webui.version >= (0, 8):
        params["logit_bias"] = "5:-300"
    try:
        first = user.chat("helper", "Première question 🦙", params=params)
        user.chat("helper", "On another branch.", after=first, params=params)
        second = user.chat("helper", "Second question", after=first, params=params)
        rebuilt, sent, notes = rebuilt_and_sent(chat, second, tap)
    finally:
        if each_webui.version >= (0, 10):
            each_webui.model_settings(DEFAULT_MODEL_PARAMS={})
    assert [m["role"] for m in sent["messages"]] == ["system", "user", "assistant", "user"]
    assert (rebuilt, notes) == (sent, "")


def test_request_after_reasoning_and_a_failure(chat, each_webui, start_tap, llama_server):
    """From 0.8 the server builds the history, so its rules and not this test's are compared."""
    if each_webui.version < (0, 8):
        pytest.skip("before 0.8 the browser builds the history")
    tap = start_tap(llama_server.url, lambda request: b'"seed": 13' not in normal(request.body))
    each_webui.connect((tap.url, {"provider": "llama.cpp"}))
    each_webui.add_model("tiny", meta=NO_BUILTIN_TOOLS)
    user = each_webui.admin
    thought = user.chat("tiny", params={"grammar": 'root ::= "<think>Hm.</think>Yes."'})
    assert thought.stored()["output"][0]["type"] == "reasoning"
    failed = user.chat("tiny", "Drop this.", after=thought, params={"seed": 13})
    assert failed.stored()["error"]
    last = user.chat("tiny", "And now?", after=failed)

    rebuilt, sent, _ = rebuilt_and_sent(chat, last, tap)
    assert rebuilt == sent


def normal(body):
    return json.dumps(json.loads(body or "{}")).encode()


def upload(user, data):
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n'
    request = urllib.request.Request(
        user.webui.url + "/api/v1/files/?process=false",
        head + b"Content-Type: image/png\r\n\r\n" + data + b"\r\n--x--\r\n",
        {
            "Authorization": f"Bearer {user.token}",
            "Content-Type": "multipart/form-data; boundary=x",
        },
    )
    with urllib.request.urlopen(request) as answer:
        return json.load(answer)["id"]


@pytest.mark.parametrize("source", ["database", "api"])
def test_request_with_an_image_and_a_folder(source, webui, llama_server, start_tap, llamavet):
    tap = start_tap(llama_server.url)
    webui.connect(tap.url)
    meta = {"capabilities": {"builtin_tools": False, "usage": True}}
    webui.add_model("tiny", params={"system": "The model's."}, meta=meta)
    user = webui.admin
    folder = user.post("/api/v1/folders/", {"name": source, "data": {"system_prompt": "Folder's."}})
    image = {"type": "file", "url": upload(user, PIXEL), "content_type": "image/png"}
    prompt = {"id": "q", "parentId": None, "role": "user", "content": "What?", "files": [image]}
    turn = user.chat(
        "tiny", params={"system": "Chat's."}, user_message=prompt, folder_id=folder["id"]
    )

    env = {"LLAMAVET_WEBUI_TOKEN": user.token} if source == "api" else {"DATA_DIR": webui.db.parent}
    result = llamavet("chat", "--request", turn.link(), env=env | {"LLAMAVET_DISCOVERY": "off"})
    assert json.loads(result.stdout) == tap.chats()[-1]
    assert base64.b64encode(PIXEL).decode() in result.stdout
    assert "The model's.\\nFolder's.\\nChat's." in result.stdout


def test_built_in_tools_are_all_that_is_missing(webui, llama_server, start_tap, llamavet):
    tap = start_tap(llama_server.url)
    webui.connect(tap.url)
    turn = webui.admin.chat("tiny")

    result = llamavet("chat", "--db", webui.db, "--request", turn.link())
    sent = tap.chats()[-1]
    assert sent.pop("tools")
    assert json.loads(result.stdout) == sent
    assert "built-in tools" in result.stderr


def test_an_ordinary_users_token_reads_their_own(each_webui, llama_server, llamavet):
    each_webui.connect(llama_server.url)
    each_webui.add_model("tiny", meta=NO_BUILTIN_TOOLS)
    user = each_webui.add_user()
    own, other = user.chat("tiny"), each_webui.admin.chat("tiny")
    env = {"LLAMAVET_WEBUI_TOKEN": user.token, "LLAMAVET_WEBUI_URL": each_webui.url}

    assert llamavet("chat", own.link(), env=env).returncode == 0
    assert llamavet("chat", other.link(), env=env).returncode == 3
    as_admin = llamavet(
        "chat", "--request", own.link(), env=env | {"LLAMAVET_WEBUI_TOKEN": each_webui.admin.token}
    )
    hidden = each_webui.version >= (0, 12)
    assert ("max_tokens" not in as_admin.stdout) == ("its owner" in as_admin.stderr) == hidden
    failed = llamavet("chat", "--json", "--failed", env=env).json
    assert (failed["replies"], failed["unread"][0]["source"]) == (1, "other users' chats")
