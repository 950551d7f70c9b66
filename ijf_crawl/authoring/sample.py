"""A short live crawl that leaves the data root alone: to print, to check, or to keep as a fixture."""

import mimetypes
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from ijf_crawl import api
from ijf_crawl.authoring import fixture as fixtures
from ijf_crawl.authoring.check import described, first_statement_rows
from ijf_crawl.authoring.fixture import Answer, Fixture
from ijf_crawl.authoring.replay import Run, pages_of, scratch_root
from ijf_crawl.display import counted, one_line
from ijf_crawl.engine.model import Status
from ijf_crawl.engine.plan import local_now
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.loading.loader import Crawler
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.fetch import Fetch, Role
from ijf_crawl.store.slot import RenewalSlot

MAX_REQUESTS = 30
MAX_RECORDED_BYTES = 2_000_000
# Only these: any other header might identify the session.
_RECORDED_HEADERS = re.compile("content-type|content-range|link|x-total.*")


@dataclass
class Sample(Run):
    crawler: Crawler
    archive: Archive

    @property
    def faults(self) -> list[str]:
        found = [*map(described, self.errors)]
        return [f"{one_line(self.outcome.reason, 600)}.", *found] if self.outcome.is_failure else found

    @property
    def summary(self) -> str:
        outcome = self.outcome
        stopped = ", where it was stopped" if outcome.status == Status.STOPPED else ""
        made = f"{counted(outcome.records, 'record')} from {counted(outcome.requests, 'request')}"
        return f"{outcome.window} gave {made}{stopped}"


@contextmanager
def crawl(crawler: Crawler, **options: Any) -> Iterator[Sample]:
    """With no dates, the latest week that is older than the look-back, as the site has finished with it."""
    options = {name: value for name, value in options.items() if value is not None}
    if not any(options.get(name) for name in ("from_date", "to_date", "hist", "file")):
        last = crawler.settings.settled_by(local_now(crawler).date()) - timedelta(crawler.settings.lookback_days)
        options |= {"from_date": last - timedelta(6), "to_date": last}
    options = {"max_requests": MAX_REQUESTS, "concurrency": 1, "no_text": True} | options
    with scratch_root() as root:
        outcome = api.crawl(str(crawler.source), data=root, build=False, **options)
        yield Sample(outcome, pages_of(root, outcome), crawler, Archive(root, outcome.db, outcome.s))


def tree(run: Run) -> Iterator[str]:
    rid = None
    for page in run.pages:
        if page["rid"] != rid:
            rid = page["rid"]
            yield one_line(rid) + (f"  (beneath {one_line(page['parent_rid'])})" if page["parent_rid"] else "")
        indent = "  " * (page["depth"] + 1)
        yield f"{indent}{one_line(page['label'])}  {page['rdate'] or 'no date'}  {one_line(page['url'])}"
        yield from (f"{indent}  {one_line(name)}: {one_line(value, 100)}" for name, value in page["fields"].items())


def free_folder(crawler: Crawler, name: str) -> Path:
    """Where to record. Only the fixture that `pipe new` wrote is ever replaced."""
    if not re.fullmatch("[a-z0-9][a-z0-9_-]*", name):
        raise UsageError(f"{name!r} cannot name a fixture. Use lower case, digits, - and _.")
    folder = fixtures.folder_of(crawler.source) / name
    if folder.exists() and not fixtures.is_skeleton(folder):
        raise UsageError(f"{folder} exists. Delete it, or choose another with --name.")
    return folder


def record(sample: Sample, folder: Path) -> None:
    outcome = sample.outcome
    if sample.faults:
        raise IjfError("\n".join([f"Nothing was recorded, as the crawl is {outcome.status}:", *sample.faults]))
    fetches = _last_pass(sample)
    if large := next((fetch for fetch in fetches if fetch.size > MAX_RECORDED_BYTES), None):
        raise IjfError(
            f"Nothing was recorded: {large.url} has {large.size:,} bytes, over {MAX_RECORDED_BYTES:,}. "
            "Assemble a fixture from a few of its rows instead."
        )
    for earlier in fixtures.folders(sample.crawler.source):
        if fixtures.is_skeleton(earlier):
            shutil.rmtree(earlier)
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise IjfError(f"{folder} cannot be made: {error}. Copy the crawler to a folder of IJF_CRAWLERS.") from error
    answers = [_saved(sample, fetch, number, folder) for number, fetch in enumerate(fetches, 1)]
    days, rows = (str(outcome.from_date), str(outcome.to_date)), first_statement_rows(sample.crawler)
    Fixture(folder, *days, outcome.mode, outcome.status == Status.STOPPED, rows, answers).save()


def _last_pass(sample: Sample) -> list[Fetch]:
    fetches = list(sample.archive.fetches(sample.outcome.crawl_id))
    last = max((fetch.walk for fetch in fetches), default=0)
    # A later answer in a slot replaces one that was rejected or busy.
    kept = {f.slot: f for f in fetches if f.walk == last or f.role in (Role.PAGE, Role.PROBE)}
    return [fetch for fetch in kept.values() if fetch.slot != str(RenewalSlot(fetch.slot.partition(":")[0]))]


def _saved(sample: Sample, fetch: Fetch, number: int, folder: Path) -> Answer:
    response = fetch.response
    headers = {name: redacted(value) for name, value in response.headers.items() if _RECORDED_HEADERS.fullmatch(name)}
    # A page that robots.txt disallows has no status. Like one that is gone, it is only warned of.
    answer = Answer(fetch.url, fetch.method, fetch.request_body or "", response.status or 410)
    if response.ok or (sample.crawler.settings.parse_errors and response.status):
        body, kind = sample.archive.content(fetch), headers.get("content-type", "").partition(";")[0]
        if fetch.role == Role.PRIME and "json" in kind:  # Where a login's reply carries its token.
            body = redacted(body.decode("latin-1")).encode("latin-1")
        suffix = mimetypes.guess_extension(kind) or (Path(fetch.url).suffix if fetch.is_import else "")
        answer.file = f"{number:02}-{re.sub(r'[^a-z0-9]+', '-', fetch.label.lower())}{suffix or '.bin'}"
        answer.headers, answer.final_url = headers, response.url if response.redirects else ""
        (folder / answer.file).write_bytes(body)
    return answer
