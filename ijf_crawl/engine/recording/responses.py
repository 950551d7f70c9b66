"""Where a response comes from: the checkpoint if it has one, and else, in a live crawl, the site."""

import asyncio
import dataclasses
import hashlib
import logging
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from ijf_crawl.engine.imported_files import imported_name
from ijf_crawl.engine.model import Task
from ijf_crawl.engine.progress import Progress
from ijf_crawl.engine.recording.budget import Budget
from ijf_crawl.engine.recording.unchanged import Earlier, Unchanged
from ijf_crawl.engine.recording.workspace import Workspace
from ijf_crawl.fetch.body import IN_MEMORY_BYTES
from ijf_crawl.fetch.call import Call
from ijf_crawl.fetch.network import Network
from ijf_crawl.fetch.response import BUSY, Fault, Response
from ijf_crawl.fetch.transfer import Transfer
from ijf_crawl.protocol import Settings
from ijf_crawl.protocol.secrets import redacted, stored_request
from ijf_crawl.store import bodies
from ijf_crawl.store.fetch import Fetch, Role
from ijf_crawl.store.slot import ListingSlot, PageSlot, RenewalSlot, Slot

log = logging.getLogger(__name__)

BUSY_TRIES = 4
_NEVER_SENT = (Fault.DISALLOWED, Fault.NO_ROBOTS, Fault.REFUSED, Fault.HOST_DOWN)
_REQUEST_BODY_KEPT = 100_000


class ReplaySource:
    """Answers from the checkpoint alone, and never changes it."""

    is_live = False

    def __init__(
        self, workspace: Workspace, settings: Settings, progress: Progress, was_complete: bool = False
    ) -> None:
        """A pass that `was_complete` fetched again all that it had to, whatever today's crawler would have."""
        self._was_complete = was_complete
        self.progress, self._settings, self._workspace = progress, settings, workspace
        self._checkpoint, self._archive = workspace.checkpoint, workspace.archive
        self.withheld = workspace.withheld

    def begin_pass(self, number: int) -> None:
        self._pass = number

    async def get(self, task: Task) -> Fetch | None:
        """None if there is no answer to be had: it is not stored, or the crawl may send no more."""
        fetch = self._stored(task, str(self._slot(task)))
        self.progress.replayed += fetch is not None
        return fetch

    async def fetch_again(self, task: Task, renews_session: bool = False) -> Fetch | None:
        return None

    def is_replayed(self, fetch: Fetch) -> bool:
        return True

    def has_cookies(self) -> bool:
        return False

    def reject(self, fetch: Fetch) -> None:
        """Keeps a response from being used by a later run."""

    def keep(self, fetch: Fetch) -> None:
        """Lets later passes use this answer to a seed, as it is one record's page and no listing."""

    def halt(self) -> None:
        """Sends nothing more."""

    def file_of(self, fetch: Fetch) -> Path:
        if fetch.body_path:
            return bodies.as_file(self._archive.root, fetch.body_path, self._workspace.scratch)
        file = self._workspace.scratch / "stream"
        file.write_bytes(fetch.response.body)
        return file

    def _slot(self, task: Task) -> Slot:
        if task.role is not Role.PAGE or task.is_unmarked_listing:
            return ListingSlot(task.call.key, task.occurrence, self._pass)
        return PageSlot(task.call.key, str(task.edge.p_rid) if self._settings.server_state else None)

    def _stored(self, task: Task, slot: str) -> Fetch | None:
        fetch = self._checkpoint.find(slot, self._pass)
        if fetch and fetch.fetch_id in self.withheld.purged.erased:
            return None
        if task.role is Role.PROBE:
            fetch = fetch or self._checkpoint.find_record(slot)
        if self._was_complete:
            return fetch
        reuse = self._workspace.reuse
        oldest = reuse.oldest_pass(slot, task.record, task.above, self._pass) if task.role is Role.PAGE else 0
        return fetch if fetch and fetch.walk >= oldest and fetch.fetch_id not in reuse.first_pages_of_broken else None


class LiveSource(ReplaySource):
    is_live = True

    def __init__(
        self, workspace: Workspace, settings: Settings, progress: Progress, network: Network, files: Sequence[Path]
    ) -> None:
        super().__init__(workspace, settings, progress)
        self.unchanged = Unchanged(workspace.archive, workspace.plan) if settings.stores_once else None
        self._network, self._client, self._imported_files = network, network.client, files
        self.budget = Budget(settings.max_requests, workspace.checkpoint)
        #: Stored listings that the site must still show as they are, because pages beneath them are yet to be fetched.
        self.to_confirm: set[str] = set()
        #: One of them has changed, so this pass sends nothing more.
        self.is_outdated = False
        self._in_flight: dict[str, asyncio.Event] = {}
        self._is_halted = False

    def has_cookies(self) -> bool:
        return self._client.cookies.any_set

    def begin_pass(self, number: int) -> None:
        self._pass, self._fetches_before_pass = number, self._checkpoint.fetches
        self.is_outdated = False
        self._client.cookies.clear()
        # The files of an edition share one moment, also across a kill, so that no other edition falls between them.
        self._imported_at = self._checkpoint.last_fetched_at if self._checkpoint.listings[number] else time.time()

    async def get(self, task: Task) -> Fetch | None:
        slot = str(self._slot(task))
        if task.lineage is None:
            self._client.trust(task.call.url)
        self._workspace.parts.note_use(task.call.key)
        while slot in self._in_flight:
            await self._in_flight[slot].wait()
        if (fetch := self._stored(task, slot)) and not self.is_replayed(fetch):
            return fetch
        if fetch and self._is_reusable(fetch):
            # A page kept from an earlier pass must not bring back that pass's session.
            self._client.cookies.accept(fetch.response.cookies, fetch.walk == self._pass)
            self.progress.replayed += 1
            if fetch.fetch_id in self.to_confirm:
                await self._confirm(task, fetch)
            return fetch
        self._in_flight[slot] = asyncio.Event()
        try:
            return await self.fetch_again(task)
        finally:
            self._in_flight.pop(slot).set()

    async def fetch_again(self, task: Task, renews_session: bool = False) -> Fetch | None:
        return await self._send(task, RenewalSlot(task.call.key) if renews_session else self._slot(task))

    async def _confirm(self, task: Task, stored: Fetch) -> None:
        # As a primer, the response is archived and is not taken for a listing of this pass.
        again = await self._send(task._replace(role=Role.PRIME), RenewalSlot(task.call.key), is_free=True)
        if not (again and again.response.ok and again.sha256 == stored.sha256):
            self.is_outdated = True

    async def _send(self, task: Task, slot: Slot, is_free: bool = False) -> Fetch | None:
        """Asks the site. While it is busy, the request goes to the back of that host's line."""
        for attempt in range(BUSY_TRIES):
            cost = 0 if is_free else self.budget.cost(task.role)
            if self._is_halted or self.is_outdated or self.budget.left < cost:
                return None
            self.budget.spent += cost
            fetch = await self._ask(task, slot)
            response = fetch.response
            response.retried |= attempt > 0
            if response.fault in _NEVER_SENT:
                self.budget.spent -= cost
            if response.fault is Fault.HOST_DOWN:  # Nothing was sent, so there is nothing to archive.
                return None if self._is_halted else fetch
            self._workspace.log(fetch)
            self.progress.fetched += 1
            log.debug("%s %s %s", fetch.method, fetch.url, response.fault or response.status)
            if response.status not in BUSY or response.fault or not self._client.may_repeat(task.call):
                break
        return fetch

    def is_replayed(self, fetch: Fetch) -> bool:
        return fetch.number < self._fetches_before_pass

    def reject(self, fetch: Fetch) -> None:
        self._checkpoint.reject(fetch.slot)
        self._workspace.parts.remove(fetch.slot.partition(":")[0])

    def keep(self, fetch: Fetch) -> None:
        self._checkpoint.keep_as_record(fetch.slot)

    def halt(self) -> None:
        self._is_halted = True
        self._client.halt()

    def _is_reusable(self, fetch: Fetch) -> bool:
        stays_gone = fetch.walk == self._pass or self._settings.expect_404
        is_answer = fetch.response.ok or (fetch.response.is_gone and stays_gone)
        return is_answer and fetch.slot not in self._checkpoint.rejected

    async def _ask(self, task: Task, slot: Slot) -> Fetch:
        call, earlier = task.call, None
        if self._imported_files and task.lineage is None:
            response = self._imported(task)
        else:
            response, earlier = await self._fetch_if_changed(call)
        body = call.body and redacted(call.body.decode(errors="replace"))[:_REQUEST_BODY_KEPT]
        request = (str(task.edge.label), call.method, stored_request(call.url), body or None)
        fetch = Fetch(str(slot), self._pass, task.role, *request, response)
        if earlier:
            earlier.fill(fetch, self._archive)
        elif response.file:
            await asyncio.to_thread(self._store_large, fetch, response.file)
        elif response.status is not None:
            fetch.sha256, fetch.size = hashlib.sha256(response.body).hexdigest(), len(response.body)
        if self.unchanged and not fetch.same_as:
            self.unchanged.refer_to_stored_body(fetch)
        return fetch

    async def _fetch_if_changed(self, call: Call) -> tuple[Response, Earlier | None]:
        """Also gives the stored body, if the site says that it is still the one."""
        settings = self._settings
        is_conditional = settings.conditional or (call.stream and not settings.fresh)
        earlier = self.unchanged.earlier(call) if self.unchanged and is_conditional else None
        async with Transfer(self._workspace.parts, call.key, call.stream) as transfer:
            call = dataclasses.replace(call, transfer=transfer)
            if earlier:
                response = await self._network.fetch(dataclasses.replace(call, validator=earlier.validator))
                if not earlier.is_answered_by(response):
                    return response, None
                # A file that is replaced by one with an older date is also "not modified since".
                if not earlier.validator.is_contradicted_by(response.headers):
                    return response, earlier
            return await self._network.fetch(call), None

    def _imported(self, task: Task) -> Response:
        plan = self._workspace.plan
        place = plan.files.index(imported_name(task.edge.req.url)) if plan.files else 0
        copy = shutil.copyfile(self._imported_files[place], self._workspace.scratch / f"import.{place}")
        response = Response(plan.url or task.call.url, 200, file=Path(copy))
        if plan.files:
            response.fetched_at = self._imported_at
        return response

    def _store_large(self, fetch: Fetch, file: Path) -> None:
        with file.open("rb") as opened:
            fetch.sha256, fetch.size = hashlib.file_digest(opened, "sha256").hexdigest(), file.stat().st_size
        fetch.response.file = None
        if fetch.size <= IN_MEMORY_BYTES:
            fetch.response.body = file.read_bytes()
            return
        archive = self._archive
        fetch.body_path = bodies.store(
            archive.root, archive.db, archive.s, file, fetch.sha256, self._settings.stores_once
        )
