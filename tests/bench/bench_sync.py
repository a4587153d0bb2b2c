"""A plan for 500 models, of which a tenth are new and a tenth gone, with a preset on every fifth.

The servers answer from memory, and the times include theirs.
"""

import contextlib
import http.server
import json
import sqlite3
import tempfile
import threading
from pathlib import Path

SCHEMA = Path(__file__).parents[1] / "fixtures/registry/schema-0.12.sql"
GRANT = {"principal_type": "user", "principal_id": "*", "permission": "read"}
META = {"description": "A model. " * 20, "capabilities": {"vision": False, "usage": True}}


def row(name, base=None):
    params = {"system": "Be brief. " * 50, "temperature": 0.7}
    return {"id": name, "name": name, "base_model_id": base, "params": params, "meta": META}


@contextlib.contextmanager
def serve(answers):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = answers.get(self.path, b"{}")
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def write_database(path, rows, settings):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.executescript(SCHEMA.read_text())
        for key, value in settings.items():
            db.execute("INSERT INTO config VALUES (?, ?, 1)", [key, json.dumps(value)])
        for r in rows:
            texts = [r["base_model_id"], json.dumps(r["params"]), json.dumps(r["meta"])]
            db.execute(
                "INSERT INTO model VALUES (?1, 'u', ?2, ?1, ?3, ?4, 1, 1, 1, NULL)",
                [r["id"], *texts],
            )
            db.execute(
                "INSERT INTO access_grant VALUES (?1, 'model', ?1, 'user', '*', 'read', 1)",
                [r["id"]],
            )


def run(bench):
    count = 500 * bench.scale
    names = [f"vendor-model-{i:05}-q4_k_m" for i in range(count + count // 10)]
    served, known = names[-count:], names[:count]
    rows = [row(name) for name in known] + [row(f"preset-{name}", name) for name in known[::5]]
    answers = {}

    with tempfile.TemporaryDirectory() as scratch, serve(answers) as url:
        documents = {
            "/v1/models": {"data": [{"id": name} for name in served]},
            "/api/models/base": {"data": [{"id": name, "urlIdx": 0} for name in served]},
            "/api/v1/models/all": [r | {"access_grants": [GRANT]} for r in rows],
            "/openai/config": {"OPENAI_API_BASE_URLS": [url + "/v1"]},
        }
        answers.update({path: json.dumps(body).encode() for path, body in documents.items()})
        db, config, token = (Path(scratch, name) for name in ("webui.db", "config.yaml", "token"))
        write_database(db, rows, {"openai.api_base_urls": [url + "/v1"]})
        entry = "  %s:\n    cmd: llama-server --port ${PORT} -m /models/%s.gguf -c 8192\n"
        config.write_text("models:\n" + "".join(entry % (name, name) for name in served))
        token.write_text("a-token-for-the-benchmark")

        sync = bench.tool("sync", "--swap-url", url, "--config", config, "--state-dir", scratch)
        api = ["--webui-url", url, "--webui-token-file", str(token)]
        bench.limit("sync: plan for 500 models, database", [*sync, "--db", str(db)], 100)
        bench.limit("sync: plan for 500 models, API", [*sync, *api], 100)
