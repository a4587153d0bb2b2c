#!/usr/bin/env python3
"""Hugging Face's listings and downloads on loopback, with faults on demand.

    hubmock.py DIR ROOT

serves the repositories in ROOT/ORG/REPO, prints its base URL and goes on in the background. Like
the hub, it redirects downloads to a store on another origin, whose URL is in DIR/store. DIR/pid and
DIR/requests.jsonl are as in mockserver.py. DIR/faults.json is read for each request, and counting
starts anew when it is rewritten. It may hold:

    rate       bytes a second for each connection
    cut        [LEAST, MOST]: each answer of the store breaks off after so many bytes
    stall      the first N long answers fall silent halfway
    trickle    the first N long answers bring ten bytes a second
    down_after the store fails with 503 once it has sent so many bytes
    swap_after once the store has sent so many bytes, FILE.next replaces FILE
    busy       {"api" or "store": N}: the first N requests there, probes apart, get 429
    wait       the headers of a 429
    flip       the store sends the byte at this offset wrong
    plain      what the hub and its store lack, of "ranges", "etag", "linked-etag", "tree" (the
               listing by folder), "record" (the model's, with its siblings), "blobs" (the sizes
               and digests in that) and "keep-alive"
    page       entries on a page of the listing
    extra      more entries for the listing
    token      the repositories are gated, and this token opens them
"""

import collections
import functools
import hashlib
import json
import os
import random
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

LIFETIME_S = 900
PROBE_BYTES = 4096


@functools.cache
def digest(path, _inode, size, _changed):
    """Sparse stand-ins for large models are listed but never downloaded, so they are not hashed."""
    if size > 1 << 30 and path.stat().st_blocks * 512 < size:
        return "0" * 64
    with path.open("rb") as file:
        hashed = hashlib.sha256()
        while block := file.read(1 << 20):
            hashed.update(block)
        return hashed.hexdigest()


def sha256(path):
    status = path.stat()
    return digest(path, status.st_ino, status.st_size, status.st_mtime_ns)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.hub = self.server.hub
        self.faults = self.hub.faults()
        self.plain = self.faults.get("plain", [])
        if "keep-alive" in self.plain:
            self.protocol_version, self.close_connection = "HTTP/1.0", True
        url = urlsplit(self.path)
        path = unquote(url.path)
        self.hub.record(self, "store" if self.server is self.hub.store else "hub")
        if self.server is self.hub.store:
            self.send_file(self.hub.root / path.lstrip("/"))
        elif ("tree" if "/tree/" in path else "record") in self.plain and "/api/" in path:
            self.answer(404)
        elif found := re.fullmatch(r"/api/models/([^/]+/[^/]+)(/revision/main)?", path):
            self.send_record(found[1], "blobs" in parse_qs(url.query))
        elif found := re.fullmatch(r"/api/models/([^/]+/[^/]+)/tree/([^/]+)", path):
            self.send_listing(*found.groups(), int(parse_qs(url.query).get("cursor", [0])[0]))
        elif found := re.fullmatch(r"/([^/]+/[^/]+)/resolve/[^/]+/(.+)", path):
            self.send_redirect(*found.groups())
        else:
            self.answer(404)

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def is_busy(self, place):
        busy = self.hub.among_first(place, self.faults.get("busy", {}).get(place, 0))
        if busy:
            self.answer(429, self.faults.get("wait"), b"Too many requests")
        return busy

    def send_listing(self, repo, revision, cursor):
        folder = self.hub.root / repo
        if self.is_busy("api"):
            return
        if not folder.is_dir():
            self.answer(401, body=b'{"error":"Invalid username or password."}')
            return
        if revision != "main":
            self.answer(404, {"X-Error-Code": "RevisionNotFound"})
            return
        entries = [
            {"type": "directory", "size": 0, "path": str(path.relative_to(folder))}
            | ({} if path.is_dir() else self.describe(path))
            for path in sorted(folder.rglob("*"))
        ] + self.faults.get("extra", [])
        end = cursor + self.faults.get("page", 1000)
        link = f'<{self.hub.url}/api/models/{repo}/tree/{revision}?cursor={end}>; rel="next"'
        headers = {"Link": link} if end < len(entries) else {}
        self.answer(200, headers, json.dumps(entries[cursor:end]).encode())

    def send_record(self, repo, blobs):
        folder, siblings = self.hub.root / repo, []
        for path in filter(Path.is_file, sorted(folder.rglob("*"))):
            siblings.append({"rfilename": str(path.relative_to(folder))})
            if blobs and "blobs" not in self.plain:
                size = path.stat().st_size
                siblings[-1] |= {"size": size, "lfs": {"sha256": sha256(path), "size": size}}
        self.answer(200, body=json.dumps({"id": repo, "siblings": siblings}).encode())

    @staticmethod
    def describe(path):
        size = path.stat().st_size
        return {"type": "file", "size": size, "lfs": {"oid": sha256(path), "size": size}}

    def send_redirect(self, repo, name):
        path, token = self.hub.root / repo / name, self.faults.get("token")
        if token and self.headers["Authorization"] != f"Bearer {token}":
            self.answer(401, {"X-Error-Code": "GatedRepo"})
        elif not path.is_file():
            self.answer(404, {"X-Error-Code": "EntryNotFound"})
        else:
            location = f"{self.hub.store_url}/{repo}/{quote(name)}"
            linked = {} if "linked-etag" in self.plain else {"X-Linked-Etag": f'"{sha256(path)}"'}
            self.answer(302, {"Location": location} | linked)

    def send_file(self, path):
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        probe = asked and int(asked[2]) < PROBE_BYTES
        if self.hub.sent >= self.faults.get("down_after", float("inf")):
            self.answer(503)
            return
        if not path.is_file():
            self.answer(404)
            return
        if not probe and self.is_busy("store"):
            return
        self.hub.swap_if_due(path, self.faults)
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            start, end, headers = 0, status.st_size, {}
            if asked and "ranges" not in self.plain:
                start, end = int(asked[1]), min(int(asked[2]) + 1, end)
                headers["Content-Range"] = f"bytes {start}-{end - 1}/{status.st_size}"
            if start >= end:
                self.answer(416)
                return
            if "etag" not in self.plain:
                headers["ETag"] = f'"{status.st_ino}-{status.st_mtime_ns}"'
            code = 206 if "Content-Range" in headers else 200
            self.answer(code, headers | {"Content-Length": end - start})
            self.send_body(file, start, end, {} if probe else self.faults)

    def send_body(self, file, start, end, faults):
        rate, stop, stalls = faults.get("rate"), end, False
        if "cut" in faults:
            stop = min(end, start + self.hub.random.randint(*faults["cut"]))
        if faults and self.hub.among_first("stall", faults.get("stall", 0)):
            stop, stalls = (start + end) // 2, True
        elif faults and self.hub.among_first("trickle", faults.get("trickle", 0)):
            rate = 10
        self.close_connection |= stop < end
        at, began = start, time.monotonic()
        while at < stop:
            count = min(stop - at, max(rate // 50, 1) if rate else 8 << 20)
            if at <= faults.get("flip", -1) < at + count:
                data = bytearray(os.pread(file.fileno(), count, at))
                data[faults["flip"] - at] ^= 1
                self.wfile.write(data)
            else:
                self.connection.sendfile(file, at, count)
            at += count
            with self.hub.lock:
                self.hub.sent += count
            if rate:
                time.sleep(max(0, began + (at - start) / rate - time.monotonic()))
        if stalls:
            self.rfile.read(1)


class Listener(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)


class Hub:
    def __init__(self, folder, root):
        self.folder, self.root = Path(folder), Path(root)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.front, self.store = (Listener(("127.0.0.1", 0), Handler) for _ in range(2))
        self.front.hub = self.store.hub = self
        self.url = f"http://127.0.0.1:{self.front.server_port}"
        self.store_url = f"http://127.0.0.1:{self.store.server_port}"
        (self.folder / "store").write_text(self.store_url)
        self.lock, self.counts, self.sent = threading.Lock(), collections.Counter(), 0
        self.random, self.faults_written = random.Random(1), 0

    def faults(self):
        try:
            file = (self.folder / "faults.json").open()
        except FileNotFoundError:
            return {}
        with file, self.lock:
            written = os.fstat(file.fileno()).st_mtime_ns
            if written > self.faults_written:
                self.faults_written, self.sent = written, 0
                self.counts.clear()
            return json.load(file)

    def among_first(self, what, count):
        with self.lock:
            among = self.counts[what] < count
            self.counts[what] += among
            return among

    def swap_if_due(self, path, faults):
        successor = path.with_name(path.name + ".next")
        with self.lock:
            if self.sent >= faults.get("swap_after", float("inf")) and successor.exists():
                successor.replace(path)

    def record(self, request, origin):
        entry = {"origin": origin, "path": request.path, "headers": dict(request.headers)}
        with self.lock, (self.folder / "requests.jsonl").open("a") as log:
            print(json.dumps(entry | {"time": time.time()}), file=log)

    def serve(self):
        for listener in (self.front, self.store):
            threading.Thread(target=listener.serve_forever, daemon=True).start()
        time.sleep(LIFETIME_S)


def main():
    hub = Hub(*sys.argv[1:])
    if pid := os.fork():
        (hub.folder / "pid").write_text(str(pid))
        print(hub.url)
        return
    log = os.open(hub.folder / "log", os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    hub.serve()


if __name__ == "__main__":
    main()
