"""The sites of the proof: hosts on loopback that note who asked for what, and when."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

RECORDS = 40


class Hit(NamedTuple):
    at: float
    path: str
    #: Each worker sends its name as its User-Agent.
    worker: str


def record_ids(source: str) -> list[str]:
    return [f"{source}-{number:02}" for number in range(RECORDS)]


def record(rid: str) -> str:
    return json.dumps({"id": rid, "name": f"Société fictive {rid}"})


class Host(ThreadingHTTPServer):
    """Lists the records of a source at /<source>/, and has each at /<source>/<id>."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.hits: list[Hit] = []
        #: The request for this path is not answered until `release` is set.
        self.held_path: str | None = None
        self.release = threading.Event()
        #: What to do, once, when a path is asked for.
        self.on_path: dict[str, Callable[[], None]] = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.release.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Host

    def do_GET(self) -> None:
        self.server.hits.append(Hit(time.monotonic(), self.path, self.headers["User-Agent"]))
        if action := self.server.on_path.pop(self.path, None):
            action()
        if self.path == self.server.held_path:
            self.server.release.wait()
        with suppress(ConnectionError):  # One client is killed while it waits.
            self._answer()

    def _answer(self) -> None:
        if self.path == "/robots.txt":
            self.send_error(404)
            return
        _, source, rid = self.path.split("/")
        body = (record(rid) if rid else json.dumps({"total": RECORDS, "ids": record_ids(source)})).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """`hits` is the log."""
