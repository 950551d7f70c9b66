"""Runs a crawler on a fixture: the engine's own walk, with the fixture in place of the network."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ijf_crawl.authoring.fixture import Fixture
from ijf_crawl.engine import signals
from ijf_crawl.engine.outcome import Outcome, judge
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.publication import Publication, new_header
from ijf_crawl.engine.supply import Supply
from ijf_crawl.engine.visit import Visit
from ijf_crawl.fetch.call import redacted
from ijf_crawl.fetch.response import Response
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.checkpoint import Checkpoint
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.locate import open_root
from ijf_crawl.store.root import Root
from ijf_crawl.store.storage import LocalStorage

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
    is_mode_unsupported: bool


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
    with scratch_root() as root, root.claim("replay") as scratch:
        return signals.run(_replay(crawler, fixture, Archive(root, crawler.source.db, crawler.source.s), scratch))


async def _replay(crawler: Crawler, fixture: Fixture, archive: Archive, scratch: Path) -> Replay:
    settings = crawler.settings.overridden({"no_text": True, "concurrency": 1})
    with (
        closing(LocalStorage(scratch / "log")) as storage,
        Publication(crawler, settings, new_header(fixture.plan), archive, scratch) as publication,
    ):
        supply = _FixtureSupply(fixture, Checkpoint(storage, "of this replay"), archive, scratch)
        findings = await publication.walk(supply, 0)
        verdict = judge(findings, publication.plan, settings, is_live=False, is_stable=True)
        outcome = publication.publish(findings, verdict, None, requests=supply.answered)
    return Replay(outcome, pages_of(archive.root, outcome), supply.unanswered, findings.is_mode_unsupported)


class _FixtureSupply(Supply):
    """Gives each request the first response that fits and is unused, or else the last used one again."""

    def __init__(self, fixture: Fixture, checkpoint: Checkpoint, archive: Archive, scratch: Path) -> None:
        super().__init__(checkpoint, archive, scratch, Progress())
        self.answered, self.unanswered = 0, list[str]()
        self._fixture, self._used = fixture, set[int]()
        self._by_slot: dict[str, Fetch] = {}

    async def get(self, visit: Visit) -> Fetch | None:
        if visit.slot not in self._by_slot and (fetch := self._answer(visit)):
            self._by_slot[visit.slot] = fetch
        return self._by_slot.get(visit.slot)

    def _answer(self, visit: Visit) -> Fetch | None:
        call, answers = visit.call, self._fixture.responses
        url, sent = redacted(call.url), redacted((call.body or b"").decode(errors="replace"))
        fitting = [number for number, answer in enumerate(answers) if answer.fits(call.method, url, sent)]
        if self._fixture.mode == "import" and visit.lineage is None:
            fitting = [0]
        if not fitting:
            self.unanswered.append(f"{call.method} {url} {sent}".strip())
            return None
        number = next((number for number in fitting if number not in self._used), fitting[-1])
        self._used.add(number)
        self.answered += 1
        answer = answers[number]
        body = (self._fixture.folder / answer.file).read_bytes() if answer.file else b""
        response = Response(answer.final_url or call.url, answer.status, answer.all_headers, body)
        response.redirects, response.rendered = [call.url] if answer.final_url else [], call.render is not None
        request = (visit.edge.label, call.method, url, sent or None)
        digest = hashlib.sha256(body).hexdigest()
        return Fetch(visit.slot, 0, visit.role, *request, response, digest, len(body), fetch_id=f"fixture/{number}")
