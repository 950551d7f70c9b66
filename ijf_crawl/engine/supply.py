"""Answers a visit from the checkpoint if it can, and else from the site, logging what arrives."""

import asyncio
import hashlib
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.unchanged import Unchanged
from ijf_crawl.engine.visit import Visit
from ijf_crawl.fetch.body import IN_MEMORY_BYTES
from ijf_crawl.fetch.call import redacted
from ijf_crawl.fetch.network import Network
from ijf_crawl.fetch.response import BUSY, GONE, Fault, Response
from ijf_crawl.protocol import Settings
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.checkpoint import Checkpoint
from ijf_crawl.store.fetch import Fetch, Role
from ijf_crawl.store.schemas import folder

log = logging.getLogger(__name__)

BUSY_TRIES = 4
_NEVER_SENT = (Fault.DISALLOWED, Fault.NO_ROBOTS, Fault.REFUSED, Fault.HOST_DOWN)
_REQUEST_BODY_KEPT = 100_000


class Supply:
    """Has only what is stored. It serves re-parsing, and the replay of a crawl's earlier walks."""

    is_live = False

    def __init__(self, checkpoint: Checkpoint, archive: Archive, scratch: Path, progress: Progress) -> None:
        self.checkpoint, self.progress = checkpoint, progress
        self._archive, self._scratch = archive, scratch

    async def get(self, visit: Visit) -> Fetch | None:
        """None if there is no answer to be had: it is not stored, or the crawl may send no more."""
        fetch = self._stored(visit)
        self.progress.replayed += fetch is not None
        return fetch

    async def again(self, visit: Visit) -> Fetch | None:
        return None

    def reject(self, fetch: Fetch) -> None:
        """Keeps a response from being used by a later run."""

    def keep(self, visit: Visit, fetch: Fetch) -> None:
        """Lets later walks use this answer to a seed, as it is one record's page and no listing."""

    def halt(self) -> None:
        """Sends nothing more."""

    def may_have_skipped(self, visit: Visit, fetch: Fetch, is_same_page: bool) -> bool:
        """Whether a cursor held by the server may have moved past a page that never arrived."""
        return False

    def file_of(self, fetch: Fetch) -> Path:
        if fetch.body_path:
            return self._archive.root.local(fetch.body_path)
        file = self._scratch / "stream"
        file.write_bytes(fetch.response.body)
        return file

    def _stored(self, visit: Visit) -> Fetch | None:
        fetch = self.checkpoint.find(visit.slot)
        if fetch is None and visit.role is Role.PROBE:
            fetch = self.checkpoint.find(self.checkpoint.records.get(seed_name(visit.slot), ""))
        return fetch


class LiveSupply(Supply):
    is_live = True

    def __init__(
        self,
        stored: Supply,
        settings: Settings,
        network: Network,
        on_fetch: Callable[[Fetch], None],
        unchanged: Unchanged | None,
        file: Path | None,
    ) -> None:
        super().__init__(stored.checkpoint, stored._archive, stored._scratch, stored.progress)
        self._settings, self._network, self._on_fetch = settings, network, on_fetch
        self._unchanged, self._file = unchanged, file
        self._budget = settings.max_requests or float("inf")
        self._in_flight: dict[str, asyncio.Event | None] = {}
        self._halted = False
        self.begin_walk()

    def begin_walk(self) -> None:
        self._network.client.cookies.clear()
        #: Fetches from this number on were made by the walk in hand.
        self._own_from = self.checkpoint.fetches
        self._replayed_listings: set[str] = set()

    async def get(self, visit: Visit) -> Fetch | None:
        if visit.lineage is None:
            self._network.client.trust(visit.call.url)
        if visit.slot in self._in_flight:
            arrival = self._in_flight[visit.slot] = self._in_flight[visit.slot] or asyncio.Event()
            await arrival.wait()
        if fetch := self._stored(visit):
            if self._is_own(fetch):
                return fetch
            if self._is_reusable(fetch):
                # A page kept from an earlier walk must not bring back that walk's session.
                self._network.client.cookies.accept(fetch.response.cookies, fetch.walk == self.checkpoint.walk)
                self.progress.replayed += 1
                if visit.role is Role.LISTING:
                    self._replayed_listings.add(visit.call.key)
                return fetch
        self._in_flight.setdefault(visit.slot)
        try:
            return await self.again(visit)
        finally:
            if awaited := self._in_flight.pop(visit.slot, None):
                awaited.set()

    async def again(self, visit: Visit) -> Fetch | None:
        """Asks the site. While it is busy, the visit goes to the back of that host's line."""
        for attempt in range(BUSY_TRIES):
            cost = self._cost(visit)
            if self._halted or self._budget < cost:
                return None
            self._budget -= cost
            fetch = await self._ask(visit)
            response = fetch.response
            response.retried |= attempt > 0
            if response.fault in _NEVER_SENT:
                self._budget += cost
            if response.fault is Fault.HOST_DOWN:  # Nothing was sent, so there is nothing to archive.
                return None if self._halted else fetch
            self.checkpoint.add(fetch)
            self._on_fetch(fetch)
            self.progress.fetched += 1
            log.debug("%s %s %s", fetch.method, fetch.url, response.fault or response.status)
            if response.status not in BUSY or response.fault or not self._network.client.may_repeat(visit.call):
                break
        return fetch

    def reject(self, fetch: Fetch) -> None:
        if fetch.slot not in self.checkpoint.rejected:
            self.checkpoint.note({"kind": "rejected", "slot": fetch.slot})

    def keep(self, visit: Visit, fetch: Fetch) -> None:
        if self.checkpoint.records.get(seed_name(visit.slot)) != fetch.slot:
            self.checkpoint.note({"kind": "record", "seed": seed_name(visit.slot), "slot": fetch.slot})

    def halt(self) -> None:
        self._halted = True
        self._network.client.halt()

    def may_have_skipped(self, visit: Visit, fetch: Fetch, is_same_page: bool) -> bool:
        if not self._is_own(fetch):
            return False
        is_resumed = visit.call.key in self._replayed_listings
        self._replayed_listings.discard(visit.call.key)
        # The same page again is an ordinary last page, unless a lost session has begun at the top.
        return is_resumed and not (is_same_page and not self._network.client.cookies.any_set)

    def _is_own(self, fetch: Fetch) -> bool:
        return int(str(fetch.fetch_id).rpartition("/")[2]) >= self._own_from

    def _is_reusable(self, fetch: Fetch) -> bool:
        if fetch.slot in self.checkpoint.rejected or fetch.response.fault:
            return False
        return fetch.response.ok or (fetch.response.status in GONE and fetch.walk == self.checkpoint.walk)

    def _cost(self, visit: Visit) -> int:
        """Listings walked again are free, or a small `max_requests` could never get past them."""
        if not self._settings.max_requests or visit.role is Role.PAGE:
            return 1
        walk, listings = self.checkpoint.walk, self.checkpoint.listings
        return int(listings[walk] >= max((listings[earlier] for earlier in range(walk)), default=0))

    async def _ask(self, visit: Visit) -> Fetch:
        call = visit.call
        earlier = self._unchanged.earlier(call) if self._unchanged else None
        if self._file and visit.lineage is None:
            response = Response(call.url, 200, file=Path(shutil.copyfile(self._file, self._scratch / "import")))
        else:
            response = await self._network.fetch(earlier.conditional(call) if earlier else call)
        body = call.body and redacted(call.body.decode(errors="replace"))[:_REQUEST_BODY_KEPT]
        request = (str(visit.edge.label), call.method, redacted(call.url), body or None)
        fetch = Fetch(visit.slot, self.checkpoint.walk, visit.role, *request, response)
        if earlier and response.status == 304:
            earlier.fill(fetch, self._archive)
        elif response.file:
            await asyncio.to_thread(self._store_large, fetch, response.file)
        elif response.status is not None:
            fetch.sha256, fetch.size = hashlib.sha256(response.body).hexdigest(), len(response.body)
        return fetch

    def _store_large(self, fetch: Fetch, file: Path) -> None:
        with file.open("rb") as opened:
            fetch.sha256, fetch.size = hashlib.file_digest(opened, "sha256").hexdigest(), file.stat().st_size
        fetch.response.file = None
        if fetch.size <= IN_MEMORY_BYTES:
            fetch.response.body = file.read_bytes()
            return
        # Named by content, so that a bulk file that has not changed is kept once.
        fetch.body_path = f"{folder('bodies', self._archive.db, self._archive.s)}/{fetch.sha256}"
        file.chmod(0o644)
        self._archive.root.publish(file, fetch.body_path)


def slot_of(visit: Visit, walk: int, server_state: bool) -> str:
    if visit.role is not Role.PAGE or visit.is_like_listing:
        return f"{visit.call.key}:{visit.occurrence}@{walk}"
    # Where the server holds state, one request may mean a different page under each record.
    return f"{visit.call.key}:{visit.edge.p_rid}" if server_state else visit.call.key


def seed_name(slot: str) -> str:
    """A seed's slot, in whichever walk."""
    return slot.partition("@")[0]
