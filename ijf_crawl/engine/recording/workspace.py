"""What a run holds while it works: its claim, a scratch folder, a checkpoint, and the `fetches` file."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ijf_crawl.engine.plan import Plan
from ijf_crawl.engine.recording.withheld import Withheld
from ijf_crawl.fetch.parts import Parts
from ijf_crawl.history.reuse import Reuse
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.checkpoint import Checkpoint
from ijf_crawl.store.fetch import Fetch
from ijf_crawl.store.parquet import ParquetFile
from ijf_crawl.store.schemas import FETCHES, PARTS, folder, utc
from ijf_crawl.store.storage import CheckpointStorage, LocalStorage


@dataclass
class Workspace:
    archive: Archive
    scratch: Path
    checkpoint: Checkpoint
    #: The whole log again, so it only grows. None for a run that fetches nothing of its own.
    fetches: ParquetFile | None = None
    reuse: Reuse = field(default_factory=Reuse)

    def __post_init__(self) -> None:
        # The ledger is read under the claim, so a purge either waits for this run or is known to it.
        self.withheld = Withheld(self.archive)

    @cached_property
    def parts(self) -> Parts:
        return Parts(self.archive.root.home / folder(PARTS, self.archive.db, self.archive.s), self.scratch)

    @property
    def crawl_id(self) -> str:
        return str(self.checkpoint.header["crawl_id"])

    @property
    def plan(self) -> Plan:
        return Plan(**self.checkpoint.header["plan"])

    def begin(self, plan: Plan) -> None:
        now = time.time()
        crawl_id = f"{utc(now):%Y%m%dT%H%M%S}-{os.urandom(4).hex()}"
        self.checkpoint.begin({"crawl_id": crawl_id, "started_at": now, "plan": plan.pinned()})

    def log(self, fetch: Fetch) -> None:
        self.checkpoint.add(fetch)
        self.add_to_fetches(fetch)

    def add_to_fetches(self, fetch: Fetch) -> None:
        if self.fetches:
            self.fetches.add(fetch.row(self.crawl_id), len(fetch.response.body))


@contextmanager
def resumable(
    archive: Archive, name: str, fresh: bool = False, storage: CheckpointStorage | None = None
) -> Iterator[Workspace]:
    """Claims the checkpoint `name`, and loads it if there is one."""
    with ExitStack() as stack:
        scratch = stack.enter_context(archive.root.claim(name))
        storage = stack.enter_context(closing(storage or archive.root.checkpoint_storage(name)))
        if fresh:
            storage.delete()
        fetches = stack.enter_context(closing(ParquetFile(scratch / "fetches", FETCHES)))
        workspace = Workspace(archive, scratch, Checkpoint(storage, f"{archive.root.uri}/{name}"), fetches)
        if storage.exists():
            workspace.checkpoint.load(workspace.add_to_fetches)
        yield workspace


@contextmanager
def temporary(archive: Archive, name: str, plan: Plan) -> Iterator[Workspace]:
    """For a replay, whose checkpoint ends with it."""
    with archive.root.claim(name) as scratch, closing(LocalStorage(scratch / "log")) as storage:
        workspace = Workspace(archive, scratch, Checkpoint(storage, name))
        workspace.begin(plan)
        yield workspace
