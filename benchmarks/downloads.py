"""A large download that keeps breaking, behind a signed address that works once."""

import hashlib
import random
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.harness import crawl_command, folder, require

BREAKS = 10
_BLOCK = random.Random(1).randbytes(1_000_000)
_ETAG = '"generated"'


def _bytes(start: int, end: int) -> Iterator[bytes]:
    """Each block begins with its number, so that a piece in the wrong place changes the digest."""
    while start < end:
        number, offset = divmod(start, len(_BLOCK))
        yield (piece := (number.to_bytes(8) + _BLOCK[8:])[offset : offset + end - start])
        start += len(piece)


class _Host(ThreadingHTTPServer):
    def __init__(self, size: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.size, self.sent, self.transfers = size, 0, 0
        self.breaks = sorted(random.Random(2).sample(range(size), BREAKS))
        self.signed: set[str] = set()


class _Handler(BaseHTTPRequestHandler):
    server: _Host

    def do_GET(self) -> None:
        host = self.server
        if self.path == "/download":
            host.signed.add(target := f"/stored?se=2030-01-01&sig={time.monotonic_ns()}")
            self._begin(302, {"Location": target, "Content-Length": 0})
        elif self.path in host.signed:
            host.signed.remove(self.path)
            with suppress(ConnectionError):  # The crawl is killed.
                self._send_file()
        else:
            self._begin(404, {"Content-Length": 0})

    def _send_file(self) -> None:
        host = self.server
        start = int(self.headers["Range"][6:-1]) if self.headers["If-Range"] == _ETAG else 0
        span = {"Content-Range": f"bytes {start}-{host.size - 1}/{host.size}"} if start else {}
        self._begin(206 if start else 200, {"ETag": _ETAG, "Content-Length": host.size - start, **span})
        host.transfers += 1
        for piece in _bytes(start, host.breaks[0] if host.breaks else host.size):
            host.sent += len(piece)
            self.wfile.write(piece)
        if host.breaks and host.breaks.pop(0) and len(host.breaks) % 2:
            # Every other break is a reset, which also loses what is on its way.
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()

    def _begin(self, status: int, headers: dict[str, object]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def download(rounds: int) -> None:
    """Generated files that break ten times, once with a kill -9 half way as well. Each is fetched once."""
    for size, is_killed in [(200_000_000, False), (2_000_000_000, False), (2_000_000_000, True)]:
        with _Host(size) as host, folder(f"http://127.0.0.1:{host.server_port}") as here:
            threading.Thread(target=host.serve_forever, daemon=True).start()
            command = crawl_command("download", "--no-text")
            if is_killed:
                with here.start(*command) as process:
                    while host.sent < size / 2 and process.poll() is None:
                        time.sleep(0.01)
                    process.kill()
                require(process.returncode == -9 and host.sent < size, "The kill did not fall within the download.")
            measure = here.run(*command)
            host.shutdown()
            digest = hashlib.sha256()
            for piece in _bytes(0, size):
                digest.update(piece)
            stored = here.sql("SELECT rid, sha256 FROM pages JOIN fetches USING (fetch_id)")
            require(stored == [(digest.hexdigest(),) * 2] and not host.breaks, "The stored file is not the one sent.")
            repeated = host.sent - size
            require(repeated < size / 10 or size < 1e9, "A tenth of the bytes or more were sent again.")
            case = f"{size / 1e9:g} GB{', killed' * is_killed}"
            print(f"  {case:<14}{host.transfers} transfers, {repeated / 1e6:.1f} MB repeated", end=" ")
            print(f"({repeated / size:.2%}), {measure}", flush=True)
