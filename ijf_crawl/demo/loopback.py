"""Serves an invented site on this machine."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@contextmanager
def serving(text_at: Callable[[str], str]) -> Iterator[str]:
    """Gives its URL. `text_at` takes a path with its query, and raises `LookupError` or `ValueError` for a 404."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            try:
                status, body = 200, text_at(self.path).encode()
            except (LookupError, ValueError):
                status, body = 404, b"Not found"
            self.send_response(status)
            self.send_header("Content-Type", f"text/{'csv' if self.path.endswith('.csv') else 'html'}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """The crawl has its own log."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
