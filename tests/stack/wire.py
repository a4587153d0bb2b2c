"""A relay that passes TCP connections on unchanged and records the HTTP requests in them."""

import contextlib
import http.client
import json
import socket
import socketserver
import threading
import urllib.parse
from dataclasses import dataclass


@dataclass
class Request:
    method: str
    path: str
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Relay(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError), socket.create_connection(self.server.target) as target:
            threading.Thread(target=self._copy_replies, args=[target], daemon=True).start()
            try:
                self._copy_requests(target)
            finally:
                target.shutdown(socket.SHUT_RDWR)

    def _copy_requests(self, target):
        while line := self.rfile.readline():
            headers = http.client.parse_headers(self.rfile)
            body = self.rfile.read(int(headers.get("Content-Length", 0)))
            request = Request(*line.decode().split()[:2], headers, body)
            self.server.requests.append(request)
            if self.server.on_request(request) is False:
                return
            fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            target.sendall(line + fields.encode("latin-1") + b"\r\n" + body)

    def _copy_replies(self, target):
        with contextlib.suppress(OSError):
            while chunk := target.recv(65536):
                self.connection.sendall(chunk)
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)


class Tap(socketserver.ThreadingTCPServer):
    """Listens on self.url in front of url. self.requests holds what was sent, in order.

    on_request sees each request before it is passed on; by returning False it
    drops the connection instead.
    """

    daemon_threads = True

    def __init__(self, url, on_request=lambda request: None):
        super().__init__(("127.0.0.1", 0), Relay)
        parts = urllib.parse.urlsplit(url)
        self.target = (parts.hostname, parts.port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.on_request = on_request

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def chats(self):
        """Return the bodies of the chat completion requests."""
        return [r.json() for r in self.requests if r.path.endswith("/chat/completions")]
