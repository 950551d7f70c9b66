"""Kills `pipe watch run` at random moments while its receiver fails at random. WATCH_KILLS sets how many times."""

import json
import multiprocessing.forkserver
import os
import random
import re
import shutil
import signal
import sys
import threading
import time
import urllib.request
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.ledger import Ledger

from ijf_crawl import api, watches
from ijf_crawl.cli.main import main
from ijf_crawl.outbox.destinations import Destination
from ijf_crawl.outbox.ledger import Channel, Outbox

KILLS = int(os.environ.get("WATCH_KILLS", "6"))
PATHS = ("/one", "/two")
#: Enough for a digest of three messages.
EVENTS_A_CRAWL = 70


class Receiver(HTTPServer):
    """It has one thread, so once it has answered a GET it has read all that a killed run sent."""

    def __init__(self, dice):
        super().__init__(("127.0.0.1", 0), Handler)
        self.dice, self.failing_share, self.failures = dice, 0.25, 0
        #: Each message that it took, as pairs of a path and an event's id.
        self.taken = []
        self.before_answer = lambda: None

    def drain(self):
        urllib.request.urlopen(f"http://127.0.0.1:{self.server_port}").close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = self.rfile.read(size := int(self.headers["Content-Length"] or 0)), self.server
        if not body or len(body) < size:
            return
        status = server.dice.choice([500, 429, 302, None]) if server.dice.random() < server.failing_share else 200
        if status == 200:
            server.taken.append([(self.path, key) for key in re.findall(r"Event (\w+),", json.loads(body)["message"])])
        server.failures += status != 200
        server.before_answer()
        if status:
            self.do_GET(status)

    def do_GET(self, status=200):
        try:
            self.wfile.write(f"HTTP/1.0 {status} -\r\nLocation: /\r\n\r\n".encode())
        except ConnectionError:
            return  # The run was killed.

    def log_message(self, *_):
        pass


def watch_run(environment, folder):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.argv = ["pipe", "watch", "run"]
    main()


@pytest.fixture(scope="module")
def processes():
    """Forking spares each run its imports. The server's socket must outlast each test's temporary folder."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["ijf_crawl.cli.main", "ijf_crawl.watches", "pytest"])
    multiprocessing.forkserver.ensure_running()
    return context


@pytest.fixture
def receiver():
    with Receiver(random.Random(1)) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.01], daemon=True).start()
        yield receiver
        receiver.shutdown()


@pytest.mark.parametrize("place", ["disk", "S3"] if "WATCH_KILLS" in os.environ else ["disk"])
def test_nothing_is_lost_and_only_a_message_in_flight_is_repeated(processes, request, project, server, receiver, place):
    if place == "S3":
        request.getfixturevalue("bucket")
    dice = random.Random(2)
    site, root = Ledger(server, project, count=1, has_pages=False), api.open_root()
    project.crawl()
    urls = {path: f"json://127.0.0.1:{receiver.server_port}{path}" for path in PATHS}
    paths = {Destination(url).key: path for path, url in urls.items()}
    watch = watches.add(root, "all", words="open", to=urls.values())
    repeats, landed, seconds = Counter(), Counter(), 1.0

    def recorded():
        outbox = Outbox(root, Channel.WATCHES)
        return {(paths[to], key) for to in outbox.destinations(watch.id) for key in outbox.states(watch.id, to)}

    def run(aim):
        """Gives how long it took, unless it was killed."""
        process = processes.Process(target=watch_run, args=(dict(os.environ), project.folder))
        before, first, due = recorded(), len(receiver.taken), threading.Event()
        answers, pause = iter(range(dice.randrange(4), -99, -1)), dice.choice([0, 0.003, 0.01, 0.05]) * dice.random()

        def before_answer():
            if aim == "an answer" and next(answers) == 0:
                due.set()

        receiver.before_answer = before_answer
        process.start()
        began, limit = time.monotonic(), dice.uniform(0, seconds) if aim == "any time" else 120
        while process.is_alive() and time.monotonic() < began + limit and not due.wait(0.005):
            pass
        time.sleep(pause)
        process.kill()
        process.join()
        receiver.drain()
        messages = receiver.taken[first:]
        sent, now = {pair for message in messages for pair in message}, recorded()
        assert now - before <= sent and not sent & before
        if process.exitcode != -signal.SIGKILL:
            assert now - before == sent and (process.exitcode == 0) == (len(now) == expected)
            return time.monotonic() - began
        assert aim
        if unrecorded := sent - now:
            assert unrecorded == set(messages[-1])
        repeats.update(unrecorded)
        landed["between sending and recording" if unrecorded else "after a message" if sent else "before any"] += 1
        return None

    expected = 0
    while landed.total() < KILLS:
        if len(recorded()) == expected:
            for _ in range(EVENTS_A_CRAWL):
                site.add(rid := f"N{len(site.rows)}")
                site.rows[rid]["fields"] |= dict.fromkeys("abcde", "x" * 150)
            project.crawl()
            expected += EVENTS_A_CRAWL * len(PATHS)
        if KILLS > 20 and dice.random() < 0.05:
            shutil.rmtree(root.home / "warehouse", ignore_errors=True)
        seconds = max(run(dice.choice(["any time", "an answer"])) or 0, 0.9 * seconds, 1)
    receiver.failing_share = 0
    run(None)

    received = Counter(pair for message in receiver.taken for pair in message)
    events = project.sql("SELECT event_id FROM record_changes WHERE rid LIKE 'N%'")
    assert received == Counter((path, key) for path in PATHS for (key,) in events) + repeats
    assert len(received) == expected
    print(f"\n{place}: {dict(landed)}; {receiver.failures} failures; {expected} deliveries, {repeats.total()} repeated")
