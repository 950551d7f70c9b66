"""Times a watch with a long list of names."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from benchmarks import awards
from benchmarks.harness import PIPE, Folder, Measure, folder, median, require

_ROWS, _NAMES, _A_DAY = 100_000, 30_000, 1000
_WATCHED = 5000


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def watches(rounds: int) -> None:
    """A watch of 5,000 names, half of them in no record, on 100,000 contracts and days that bring 1,000 more."""
    with folder("") as place, HTTPServer(("127.0.0.1", 0), _Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        _import(place, _ROWS)
        held = range(0, _NAMES, 2 * _NAMES // _WATCHED)
        unheld = range(2 * _NAMES, 2 * _NAMES + 3 * _WATCHED // 2, 3)
        (place.path / "names.txt").write_text("\n".join(map(awards.supplier, [*held, *unheld])), encoding="utf-8")
        add = [PIPE, "watch", "add", "beat", "--names", "names.txt", "--to", f"json://127.0.0.1:{receiver.server_port}"]
        adds = [place.run(*add)]
        for _ in range(rounds - 1):
            place.run(PIPE, "watch", "remove", "beat")
            adds.append(place.run(*add))
        _report("add", median(adds))
        runs = []
        for day in range(1, rounds + 1):
            _import(place, _ROWS + day * _A_DAY)
            runs.append(place.run(PIPE, "watch", "run"))
            require("told of" in runs[-1].output, f"Nothing was told: {runs[-1].output}")
        _report("run on a day's events", median(runs))
        print(f"  {runs[-1].output.strip()}")
        _report("run with nothing new", place.run(PIPE, "watch", "run"))
        receiver.shutdown()


def _import(place: Folder, rows: int) -> None:
    """It builds the warehouse too, as a crawl does."""
    awards.write(place.path / "awards.csv", range(rows), range(_NAMES))
    place.run(PIPE, "pro", "bench", "import", "awards.csv", "--no-text")


def _report(title: str, measure: Measure) -> None:
    print(f"  {title:<34}{measure}, {measure.cpu:.1f} s of CPU", flush=True)
