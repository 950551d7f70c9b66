"""Keeps purged records out of a run. They still count toward the site's total, so they turn no day red."""

import hashlib
from functools import partial
from pathlib import Path

from ijf_crawl.engine.model import NO_RECORD, Task
from ijf_crawl.loading.hooks import Node
from ijf_crawl.store import erasure
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.fetch import Fetch, Role
from ijf_crawl.store.parquet import Row, read_rows
from ijf_crawl.store.purges import Fate, ledger, row_mark
from ijf_crawl.text.content import stored_form


class Withheld:
    def __init__(self, archive: Archive) -> None:
        self._archive, self.purged = archive, archive.read_purged()
        #: Whether the run's log may hold a response that is erased in its `fetches`.
        self.has_erased = False
        #: The fetch ids of responses that hold a purged record, each with that record's uid.
        self._sightings: set[tuple[str, str]] = set()
        #: Responses that gave a record which is not purged.
        self._needed: set[str | None] = set()
        self._rows_found: set[str] = set()

    def follow_new_id(self, node: Node) -> None:
        """A row that only a purged record had is that record, whatever id the crawler gives it now."""
        purged = self.purged
        if not purged.rows or not isinstance(data := stored_form(node.section.data), str):
            return
        mark = row_mark(hashlib.sha256(data.encode(errors="replace")).hexdigest()[:32], node.rdate)
        if not (uid := purged.rows.get(mark)):
            return
        # Once the record is found, an equal row with another id is another record.
        if not (purged.has(node.rid) or mark in self._rows_found):
            (first, *_) = (entry for entry in purged.entries if entry["uid"] == uid)
            entry = {"uid": purged.uid(node.rid), "purged_with": first["purged_with"] or uid, "reason": first["reason"]}
            decisions = ledger(self._archive.root, self._archive.db, self._archive.s)
            decisions.append([entry | {"is_finished": not purged.unfinished}])
            purged.uids.add(entry["uid"])
            purged.entries.append(entry)
        self._rows_found.add(mark)

    def is_record(self, rid: str, fetch: Fetch) -> bool:
        if is_purged := self.purged.has(rid):
            self._sightings.add((str(fetch.fetch_id), self.purged.uid(rid)))
        else:
            self._needed.add(fetch.fetch_id)
        return is_purged

    def owner(self, task: Task, linked_from: Fetch | None = None) -> str | None:
        """The uid of the purged record whose own page this is, which is therefore not fetched."""
        purged = self.purged
        if not purged.uids or task.role not in (Role.PAGE, Role.PROBE) or task.call.key in purged.shared_requests:
            return None
        if task.edge.p_rid not in NO_RECORD and purged.has(task.edge.p_rid):
            uid: str | None = purged.uid(str(task.edge.p_rid))
        elif linked_from and task.edge.p_rid not in NO_RECORD and not self._led_to_purged(task, linked_from):
            return None  # Another record needs the page.
        else:
            uid = purged.own_requests.get(task.call.key)
        if uid and linked_from:
            self._sightings.add((str(linked_from.fetch_id), uid))
        return uid

    def _led_to_purged(self, task: Task, linked_from: Fetch) -> bool:
        """Whether the record that links to the page did so before the purge, and the page is a record of its own."""
        purged, crawl_id = self.purged, str(linked_from.fetch_id).partition("/")[0]
        is_parent = purged.uid(str(task.edge.p_rid)) in purged.linked_from
        return is_parent or (crawl_id, task.call.key) in purged.erased_requests

    def sightings(self) -> list[Row]:
        return [{"fetch_id": fetch_id, "uid": uid} for fetch_id, uid in sorted(self._sightings)]

    def without_own_pages(self, fetches: Path) -> Path:
        """A page at a new address shows whose it is only once it is fetched. It is erased before it is published."""
        archive, owners = self._archive, {each: uid for each, uid in self._sightings if each not in self._needed}
        columns = ["fetch_id", "role", "slot", "sha256", "body_path", "same_as", *erasure.REQUEST]
        rows = [row for row in read_rows(fetches, columns) if row["fetch_id"] in owners] if owners else []
        if not (rows := [row for row in rows if row["role"] in (Role.PAGE, Role.PROBE) and not row["same_as"]]):
            return self._erased(fetches)
        reasons = {entry["uid"]: entry["reason"] for entry in self.purged.entries}
        ledger(archive.root, archive.db, archive.s).append(
            {
                "uid": uid,
                "reason": reasons[uid],
                "is_finished": not self.purged.unfinished,
                "responses": [erasure.account_of(row, Fate.ERASED)],
            }
            for row in rows
            if (uid := owners[row["fetch_id"]])
        )
        self.purged = archive.read_purged()
        for path in {row["body_path"] for row in rows} - {None}:
            archive.root.remove(path)
        return self._erased(fetches)

    def _erased(self, fetches: Path) -> Path:
        if not self.purged.erased:
            return fetches
        draft, erase = fetches.with_name("erased_fetches"), partial(erasure.erased_fetch, purged=self.purged)
        self.has_erased = erasure.rewritten(fetches, draft, "fetch_id", self.purged.erased, erase)
        return draft if self.has_erased else fetches
