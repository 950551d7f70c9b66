"""A real HTTP server on loopback that keeps a log of what it was asked."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Hit:
    method: str
    target: str
    headers: object
    body: bytes
    at: float

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))


@dataclass
class Reply:
    """A str is sent as HTML, a dict or list as JSON, and bytes with no Content-Type."""

    body: object = ""
    status: int = 200
    headers: object = field(default_factory=dict)


@dataclass
class Raw:
    """Bytes for the wire as they are. The connection is closed after them."""

    wire: bytes = b""


class Server:
    """`routes` maps a path, or a prefix that ends in `*`, to a reply or to a function of the `Hit`."""

    def __init__(self, host="127.0.0.1", tls=None):
        self.routes, self.log = {}, []
        self._server = _Listener((host, 0), _Handler)
        self._server.owner = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def hits(self, prefix="/"):
        """The requests under `prefix`, less those for robots.txt."""
        return [hit for hit in self.log if hit.target.startswith(prefix) and hit.path != "/robots.txt"]

    def answer(self, hit):
        prefixes = (path for path in self.routes if path.endswith("*") and hit.path.startswith(path[:-1]))
        route = hit.path if hit.path in self.routes else max(prefixes, key=len, default=None)
        if route is None or (hit.path == "/robots.txt" and route != hit.path):
            return Reply("Not found", 404)
        reply = self.routes[route]
        reply = reply(hit) if callable(reply) else reply
        return reply if isinstance(reply, Reply | Raw) else Reply(reply)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def in_turn(*replies):
    """A route that gives each reply once, and then the last for good."""
    waiting = list(replies)

    def route(hit):
        reply = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return reply(hit) if callable(reply) else reply

    return route


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # Tests kill their clients.

    def serve(self):
        at = time.monotonic()
        hit = Hit(self.command, self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)), at)
        self.server.owner.log.append(hit)
        reply = self.server.owner.answer(hit)
        if isinstance(reply, Raw):
            self.wfile.write(reply.wire)
            self.close_connection = True
            return
        body = reply.body
        headers = list(reply.headers.items() if isinstance(reply.headers, dict) else reply.headers)
        if not isinstance(body, bytes):
            kind = "text/html; charset=utf-8" if isinstance(body, str) else "application/json"
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
            headers += [] if "content-type" in (name.lower() for name, _ in headers) else [("Content-Type", kind)]
        self.send_response(reply.status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_POST = do_PUT = do_HEAD = do_CONNECT = serve

    def log_message(self, *_):
        pass
