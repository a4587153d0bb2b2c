#!/usr/bin/env python3
"""An HTTP server on loopback for the faults that real programs cannot give on demand.

    mockserver.py DIR ROUTE...

prints its base URL and goes on serving in the background. DIR/pid names the process, and
DIR/requests.jsonl gets {"method", "path", "headers", "body"} for each request before it is
answered. mock.bash wraps this for bats; Python code can use Server directly.

A ROUTE is "METHOD PATH WORD...", split as a shell would. METHOD and PATH are globs, and PATH
includes the query. The first route that matches answers; without one the answer is 404.

Words that narrow the match:
    times=N        only the first N requests that get this far
    every=N        only each Nth request that gets this far
    contains=TEXT  the request body holds TEXT
    longer=N       the request body has more than N bytes
    token=KEY      the request has "Authorization: Bearer KEY"

Words that shape the answer:
    status=N       default 200
    body=TEXT      the body, or
    file=PATH      the body, read anew for each request
    type=TYPE      default application/json
    header=K:V     one more header; may be repeated
    raw=PATH       the whole response, status line and framing included
    seed=N         send in pieces of random size
    delay=SECONDS  wait before the first byte
    hang           then keep the connection open in silence; alone, never answer
    endless=TEXT   then send TEXT for ever (\\n is a newline)
    pause=SECONDS  wait between those repeats
"""

import fnmatch
import json
import os
import random
import shlex
import socket
import socketserver
import sys
import threading
import time
from pathlib import Path

LIFETIME_S = 600  # a test that dies before its teardown leaves nothing for long


class Route:
    def __init__(self, text):
        self.method, self.path, *words = shlex.split(text)
        pairs = [word.partition("=")[::2] for word in words]
        self.words = dict(pairs)
        self.headers = [value for key, value in pairs if key == "header"]
        self.seen = 0

    def matches(self, request):
        words, body = self.words, request["body"]
        if not (
            fnmatch.fnmatchcase(request["method"], self.method)
            and fnmatch.fnmatchcase(request["path"], self.path)
            and words.get("contains", "") in body
            and len(body) > int(words.get("longer", -1))
        ):
            return False
        bearer = request["headers"].get("authorization")
        if "token" in words and bearer != "Bearer " + words["token"]:
            return False
        self.seen += 1
        on_time = self.seen % int(words.get("every", 1)) == 0
        return on_time and self.seen <= int(words.get("times", self.seen))

    def response(self):
        words = self.words
        if "raw" in words:
            return Path(words["raw"]).read_bytes()
        if "hang" in words and not words.keys() & {"status", "body", "file"}:
            return b""
        body = words.get("body", "").encode()
        if "file" in words:
            body = Path(words["file"]).read_bytes()
        head = [
            f"HTTP/1.1 {words.get('status', 200)} Mock",
            f"Content-Type: {words.get('type', 'application/json')}",
            "Connection: close",
            *self.headers,
        ]
        if not words.keys() & {"hang", "endless"}:
            head.append(f"Content-Length: {len(body)}")
        return "\r\n".join([*head, "", ""]).encode() + body


class Handler(socketserver.StreamRequestHandler):
    def read_request(self):
        method, path, _ = self.rfile.readline().decode("latin-1").split(" ")
        headers = {}
        while line := self.rfile.readline().decode("latin-1").strip():
            key, _, value = line.partition(":")
            headers[key.lower()] = value.strip()
        body = self.rfile.read(int(headers.get("content-length", 0))).decode(errors="replace")
        return {"method": method, "path": path, "headers": headers, "body": body}

    def send_in_pieces(self, data, seed):
        rng = random.Random(seed)
        while data:
            size = rng.randint(1, rng.choice([3, 40, 700]))
            self.request.sendall(data[:size])
            data = data[size:]
            time.sleep(0.0002)  # lets the client read each piece on its own

    def answer(self, route):
        words = route.words
        time.sleep(float(words.get("delay", 0)))
        if "seed" in words:
            self.send_in_pieces(route.response(), words["seed"])
        else:
            self.request.sendall(route.response())
        if "endless" in words:
            text, pause = words["endless"].replace("\\n", "\n"), float(words.get("pause", 0))
            block = text.encode() * (1 if pause else 1 + 65536 // len(text))
            while True:
                self.request.sendall(block)
                time.sleep(pause)
        if "hang" in words:
            self.rfile.read()

    def handle(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            self.answer(self.server.route_for(self.read_request()))
        except (ConnectionError, ValueError):
            pass  # the client left, which is often what a test is about


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, routes, log=os.devnull):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.routes = [Route(text) for text in [*routes, "* * status=404 body={}"]]
        self.log = log
        self.lock = threading.Lock()

    def route_for(self, request):
        with self.lock, open(self.log, "a") as log:
            print(json.dumps(request), file=log)
            return next(route for route in self.routes if route.matches(request))

    def start(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self


def main(directory, *routes):
    directory = Path(directory)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "requests.jsonl").touch()
    server = Server(routes, directory / "requests.jsonl")
    if pid := os.fork():
        (directory / "pid").write_text(f"{pid}\n")
        print(server.url)
        return
    errors = os.open(directory / "stderr", os.O_WRONLY | os.O_CREAT)
    os.dup2(errors, 1)
    os.dup2(errors, 2)
    server.start()
    time.sleep(LIFETIME_S)


if __name__ == "__main__":
    main(*sys.argv[1:])
