"""Runs a crawler on a fixture: the engine's own run, with the fixture in place of the network."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

from ijf_crawl.authoring.fixture import Fixture
from ijf_crawl.engine import run, signals
from ijf_crawl.engine.model import Task
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.publishing.outcome import Outcome
from ijf_crawl.engine.recording.responses import ReplaySource
from ijf_crawl.engine.recording.workspace import Workspace, temporary
from ijf_crawl.engine.verdict.completeness import Origin
from ijf_crawl.fetch.response import Response
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol import Settings
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.locate import open_root
from ijf_crawl.store.root import Root

_SHOWN = ["rid", "depth", "label", "url", "rdate", "parent_rid", "fields"]


@dataclass
class Run:
    """A crawl that was stored in a root of its own, which is gone."""

    outcome: Outcome
    #: The saved nodes, by record and then by depth.
    pages: list[dict[str, Any]]

    @property
    def errors(self) -> list[dict[str, Any]]:
        return [problem for problem in self.outcome.problems if problem["is_error"]]


@dataclass
class Replay(Run):
    #: Requests that the fixture has no response for.
    unanswered: list[str]


@contextmanager
def scratch_root() -> Iterator[Root]:
    with TemporaryDirectory(prefix="ijf-") as folder:
        yield open_root(folder)


def pages_of(root: Root, outcome: Outcome) -> list[dict[str, Any]]:
    rows = Archive(root, outcome.db, outcome.s).rows("pages", outcome.crawl_id, _SHOWN)
    pages = [{name: row[name] for name in _SHOWN} | {"rdate": row["rdate"] and str(row["rdate"])} for row in rows]
    pages.sort(key=lambda page: [page[name] or (0 if name == "depth" else "") for name in _SHOWN])
    return [page | {"fields": json.loads(page["fields"] or "{}")} for page in pages]


def replay(crawler: Crawler, fixture: Fixture) -> Replay:
    settings = crawler.settings.overridden({"no_text": True, "concurrency": 1})
    with scratch_root() as root:
        with temporary(Archive(root, crawler.source.db, crawler.source.s), "replay", fixture.plan) as workspace:
            responses = FixtureSource(workspace, settings, fixture)
            outcome = signals.run(run.Run(crawler, settings, workspace, responses, Origin.SOUND_RECORDING).finish())
        return Replay(outcome, pages_of(root, outcome), responses.unanswered)


class FixtureSource(ReplaySource):
    """Gives each request the first response that fits and is unused, or else the last used one again."""

    def __init__(self, workspace: Workspace, settings: Settings, fixture: Fixture) -> None:
        super().__init__(workspace, settings, Progress())
        self.unanswered: list[str] = []
        self._fixture, self._used = fixture, set[int]()

    async def get(self, task: Task) -> Fetch | None:
        return await super().get(task) or self._answer(task)

    def _answer(self, task: Task) -> Fetch | None:
        call, answers = task.call, self._fixture.responses
        url, sent = redacted(call.url), redacted((call.body or b"").decode(errors="replace"))
        fitting = [number for number, answer in enumerate(answers) if answer.fits(call.method, url, sent)]
        if self._fixture.mode == "import" and task.lineage is None:
            fitting = [0]
        if not fitting:
            self.unanswered += [] if task.is_tentative else [f"{call.method} {url} {sent}".strip()]
            return None
        number = next((number for number in fitting if number not in self._used), fitting[-1])
        self._used.add(number)
        answer = answers[number]
        body = (self._fixture.folder / answer.file).read_bytes() if answer.file else b""
        response = Response(answer.final_url or call.url, answer.status, answer.all_headers, body)
        response.redirects, response.rendered = [call.url] if answer.final_url else [], call.render is not None
        request = (str(task.edge.label), call.method, url, sent or None)
        fetch = Fetch(
            str(self._slot(task)), 0, task.role, *request, response, hashlib.sha256(body).hexdigest(), len(body)
        )
        self._workspace.log(fetch)
        return fetch
