"""A proxy on loopback in front of the S3 server, which can be made to fail as S3 does."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

_CODES = {403: "AccessDenied", 409: "ConditionalRequestConflict", 503: "SlowDown"}


class FlakyS3(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, upstream: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.upstream = f"http://127.0.0.1:{self.server_port}", urlsplit(upstream).netloc
        #: Given a request's method and path, the status with which to refuse it, if any.
        self.refuse: Callable[[str, str], int | None] = lambda method, path: None
        #: Whether a request that S3 has carried out goes unanswered.
        self.lose_answer: Callable[[str, str], bool] = lambda method, path: False
        self.refused: list[tuple[str, str]] = []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def go_down(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        self.refuse = lambda method, path: 503 if time.monotonic() < until else None

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: FlakyS3
    protocol_version = "HTTP/1.1"  # With 1.0, boto3 waits a second for "100 Continue" before each put.

    def _relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.close_connection = True
        if status := self.server.refuse(self.command, self.path):
            self.server.refused.append((self.command, self.path))
            error = f"<Error><Code>{_CODES[status]}</Code><Message>Made to fail.</Message></Error>".encode()
            self._answer(status, [("Content-Length", str(len(error)))], error)
            return
        with closing(HTTPConnection(self.server.upstream)) as upstream:
            headers = {name: value for name, value in self.headers.items() if name.lower() != "expect"}
            upstream.request(self.command, self.path, body, headers)
            answer = upstream.getresponse()
            content = answer.read()
        if not self.server.lose_answer(self.command, self.path):
            self._answer(answer.status, answer.getheaders(), content)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = _relay

    def _answer(self, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
        with suppress(ConnectionError):  # One client is killed while it waits.
            self.send_response_only(status)
            for name, value in headers:
                if name.lower() not in ("connection", "transfer-encoding"):
                    self.send_header(name, value)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

    def log_message(self, *_: Any) -> None:
        """`refused` is the log."""
