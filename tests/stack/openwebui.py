"""A real Open WebUI, and clients that use it as its web page does.

The clients make the calls of a browser whose tab is closed once the prompt is
sent: whatever the database holds of a reply, Open WebUI's server put there.
"""

import os
import time
import urllib.parse
import uuid

from servers import STACK_DIR, Server, http, wait_until

PASSWORD = "Stack-test-password-1"
NOWHERE = "http://127.0.0.1:0/v1"  # in place of defaults that name a cloud service
ENVIRONMENT = {
    "ANONYMIZED_TELEMETRY": "false",
    "ENABLE_EVALUATION_ARENA_MODELS": "false",
    "ENABLE_OLLAMA_API": "false",
    "ENABLE_OPENAI_API": "false",
    "ENABLE_VERSION_UPDATE_CHECK": "false",
    "OFFLINE_MODE": "true",
    "OPENAI_API_BASE_URL": NOWHERE,
    "RAG_EMBEDDING_ENGINE": "openai",
    "RAG_OPENAI_API_BASE_URL": NOWHERE,
    "WEBUI_SECRET_KEY": "a key that signs nothing but test sessions",
}
NEWEST = "0.12.4"


def program(version):
    return STACK_DIR / f"open-webui-{version}/bin/open-webui"


class OpenWebUI(Server):
    """Open WebUI with one administrator, self.admin. self.db is what --db takes."""

    unit = "open-webui"

    def __init__(self, directory, version=NEWEST, database_url=None, env=None):
        super().__init__(directory)
        self.release = version
        self.version = tuple(map(int, version.split(".")))
        self.db = database_url or self.dir / "data/webui.db"
        self.admin = None
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.dir),
            "DATA_DIR": str(self.dir / "data"),
            **ENVIRONMENT,
            **({"DATABASE_URL": database_url} if database_url else {}),
            **(env or {}),
        }
        (self.dir / "data").mkdir(exist_ok=True)

    def start(self):
        argv = [program(self.release), "serve", "--host", "127.0.0.1", "--port", self.port]
        self._spawn(argv, env=self._env)
        if not self.admin:
            form = {"name": "admin", "email": "admin@example.com", "password": PASSWORD}
            self.admin = User(self, http(self.url + "/api/v1/auths/signup", form))

    def connect(self, *connections):
        """Replace the connections. Each is a server's URL, or (URL, settings[, API key])."""
        urls, settings, keys = [], {}, []
        for index, connection in enumerate(connections):
            url, config, *key = (connection, {}) if isinstance(connection, str) else connection
            urls.append(url + "/v1")
            settings[str(index)] = {"enable": True, **config}
            keys += key or [""]
        form = {
            "ENABLE_OPENAI_API": bool(urls),
            "OPENAI_API_BASE_URLS": urls,
            "OPENAI_API_CONFIGS": settings,
            "OPENAI_API_KEYS": keys,
        }
        self.admin.post("/openai/config/update", form)
        self.refresh()

    def refresh(self):
        """Make Open WebUI ask its connections for their models again."""
        if self.release != NEWEST:
            time.sleep(1.1)  # older releases keep the answers for a second, whatever they are told
        self.admin.models()

    def add_user(self, name="user", role="user"):
        email = f"{name}-{uuid.uuid4().hex[:8]}@example.com"
        form = {"name": name, "email": email, "password": PASSWORD, "role": role}
        return User(self, self.admin.post("/api/v1/auths/add", form))

    def add_group(self, name, *users):
        """Create a group of users and return its id."""
        group = self.admin.post("/api/v1/groups/create", {"name": name, "description": ""})["id"]
        self.admin.post(f"/api/v1/groups/id/{group}/users/add", {"user_ids": [u.id for u in users]})
        return group

    def add_model(self, model, base=None, readers=("*",), **fields):
        """Create a model row, or with base a preset. readers holds "*" or group ids."""
        form = {"id": model, "name": model, "base_model_id": base, "meta": {}, "params": {}}
        if self.version >= (0, 8):
            form["access_grants"] = [
                {
                    "principal_type": "user" if reader == "*" else "group",
                    "principal_id": reader,
                    "permission": "read",
                }
                for reader in readers
            ]
        elif "*" not in readers:
            form["access_control"] = {"read": {"group_ids": list(readers), "user_ids": []}}
        self.admin.post("/api/v1/models/create", form | fields)
        self.admin.models()

    def model_settings(self, **changes):
        """Return the default, pinned and ordered models, after making the changes."""
        settings = self.admin.get("/api/v1/configs/models")
        return (
            self.admin.post("/api/v1/configs/models", settings | changes) if changes else settings
        )

    def task_settings(self, **changes):
        """Return the settings of titles, tags and follow-ups, after making the changes."""
        settings = self.admin.get("/api/v1/tasks/config")
        path = "/api/v1/tasks/config/update"
        return self.admin.post(path, settings | changes) if changes else settings

    def reset(self):
        """Forget every chat, model row, group and connection. Users stay."""
        for user in self.admin.get("/api/v1/users/all")["users"]:
            while chats := self.admin.get(f"/api/v1/chats/list/user/{user['id']}"):
                for chat in chats:
                    self.admin.delete(f"/api/v1/chats/{chat['id']}")
        for group in self.admin.get("/api/v1/groups/"):
            self.admin.delete(f"/api/v1/groups/id/{group['id']}/delete")
        self.admin.delete("/api/v1/models/delete/all")
        self.model_settings(DEFAULT_MODELS="", DEFAULT_PINNED_MODELS="", MODEL_ORDER_LIST=[])
        self.task_settings(TASK_MODEL="", TASK_MODEL_EXTERNAL="")
        self.connect()


class User:
    """A signed-in user."""

    def __init__(self, webui, session):
        self.webui = webui
        self.id = session["id"]
        self.token = session["token"]

    def get(self, path, **query):
        query = "?" + urllib.parse.urlencode(query) if query else ""
        return http(self.webui.url + path + query, token=self.token)

    def post(self, path, body=None):
        return http(self.webui.url + path, body or {}, self.token)

    def delete(self, path):
        return http(self.webui.url + path, token=self.token, method="DELETE")

    def models(self):
        """Return the sorted ids in this user's model selector."""
        listed = self.get("/api/models", refresh="true")["data"]
        hidden = [m for m in listed if ((m.get("info") or {}).get("meta") or {}).get("hidden")]
        return sorted(m["id"] for m in listed if m not in hidden)

    def send(self, model, prompt, after=None, params=None, **body):
        """Start a turn and return at once: in a new chat, or following the turn after.

        params are the chat's own (max_tokens, system); body overrides the request's keys.
        """
        return Turn(self, model, prompt, after, params or {}, body)

    def chat(self, model, prompt="Say something.", after=None, params=None, **body):
        """Like send, but wait for the end. The reply has 16 tokens unless params say otherwise."""
        return self.send(model, prompt, after, {"max_tokens": 16, **(params or {})}, **body).wait()


class Turn:
    """A prompt and its reply, whose message id is self.id."""

    def __init__(self, user, model, prompt, after, params, body):
        self.user = user
        self.id = str(uuid.uuid4())
        self.chat_id = after and after.chat_id
        self._unsaved_params = None
        earlier = after.messages + [{"role": "assistant", "content": after.text()}] if after else []
        self.messages = [*earlier, {"role": "user", "content": prompt}]
        system = [{"role": "system", "content": params["system"]}] if "system" in params else []
        question = {
            "id": str(uuid.uuid4()),
            "parentId": after and after.id,
            "childrenIds": [self.id],
            "role": "user",
            "content": prompt,
            "timestamp": int(time.time()),
            "models": [model],
        }
        request = {
            "model": model,
            "stream": True,
            "params": params,
            "id": self.id,
            "session_id": uuid.uuid4().hex,
        }
        if user.webui.version >= (0, 9):
            request |= {"messages": system, "parent_id": question["parentId"]}
            request |= {"user_message": question, "chat_id": self.chat_id}
            self.chat_id = user.post("/api/chat/completions", request | body)["chat_id"]
            self._unsaved_params = params
        else:
            self._store_placeholder(question, model, params)
            request |= {"messages": system + self.messages, "chat_id": self.chat_id}
            request |= {"parent_id": question["id"], "parent_message": question}
            user.post("/api/chat/completions", request | body)

    def _store_placeholder(self, question, model, params):
        """Before 0.9 the browser, not the server, stores the prompt and an empty reply."""
        messages = self.stored_chat()["history"]["messages"] if self.chat_id else {}
        if question["parentId"]:
            messages[question["parentId"]]["childrenIds"].append(question["id"])
        messages[question["id"]] = question
        messages[self.id] = {
            "id": self.id,
            "parentId": question["id"],
            "childrenIds": [],
            "role": "assistant",
            "content": "",
            "model": model,
            "timestamp": question["timestamp"],
        }
        chat = {"title": "New Chat", "models": [model], "params": params}
        chat["history"] = {"currentId": self.id, "messages": messages}
        self.chat_id = self.user.post(f"/api/v1/chats/{self.chat_id or 'new'}", {"chat": chat})[
            "id"
        ]

    def _tasks(self):
        return self.user.get(f"/api/tasks/chat/{self.chat_id}")["task_ids"]

    def wait(self):
        """Wait until Open WebUI is done with the turn, however it ends."""
        wait_until(lambda: not self._tasks(), "the end of the turn")
        # The browser saves these. Doing so any sooner would race with the server's writes.
        if params := self._unsaved_params:
            self.user.post(f"/api/v1/chats/{self.chat_id}", {"chat": {"params": params}})
            self._unsaved_params = None
        return self

    def stop(self):
        """Press Stop."""
        if self.user.webui.version >= (0, 9):
            self.user.post(f"/api/tasks/chat/{self.chat_id}/stop")
        else:
            self.user.webui.admin.post(f"/api/tasks/stop/{self._tasks()[0]}")
        return self.wait()

    def stored_chat(self):
        return self.user.get(f"/api/v1/chats/{self.chat_id}")["chat"]

    def stored(self):
        """Return the reply as Open WebUI has stored it."""
        return self.stored_chat()["history"]["messages"][self.id]

    def text(self):
        reply = self.stored()
        items = [item for item in reply.get("output") or [] if item["type"] == "message"]
        return "".join(part["text"] for i in items for part in i["content"]) or reply["content"]

    def link(self):
        return f"{self.user.webui.url}/c/{self.chat_id}"

    def share(self):
        """Share the chat as it is now and return the link."""
        self.user.post(f"/api/v1/chats/{self.chat_id}/share")
        token = self.user.get(f"/api/v1/chats/{self.chat_id}")["share_id"]
        return f"{self.user.webui.url}/s/{token}"
