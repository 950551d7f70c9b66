"""Finds everything that a source has stored of one record. It changes nothing."""

import io
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ijf_crawl.custody import aliases
from ijf_crawl.custody.marks import Marks, cells_of
from ijf_crawl.protocol import unread
from ijf_crawl.protocol.secrets import stored_request, unsigned
from ijf_crawl.store import bodies, erasure
from ijf_crawl.store.archive import Archive, read_crawls
from ijf_crawl.store.checkpoint import lines_of
from ijf_crawl.store.fetch import Fetch, Role
from ijf_crawl.store.parquet import Row, read_rows, row_groups
from ijf_crawl.store.purges import Fate, row_mark
from ijf_crawl.store.schemas import folder

_PLACE = ["parent_rid", "parent_url", "depth", "label", "links"]
_OF_A_PAGE = ["rid", "uid", "fetch_id", "data_hash", "data_elsewhere", "rdate", *_PLACE]
_OF_A_FETCH = ["fetch_id", "role", "slot", "sha256", "body_path", "same_as", *erasure.REQUEST]


class Survey:
    def __init__(self, archive: Archive, uid: str, ids: Collection[str]) -> None:
        """`ids` are those that the record is known to have had. Its others are found from them."""
        self._archive, self._purged, self.uid = archive, archive.read_purged(), uid
        self._stored = aliases.StoredPages(archive)
        firsts = {uid, *(entry["purged_with"] for entry in self._purged.entries if entry["uid"] == uid)} - {None}
        self._entries = [each for each in self._purged.entries if firsts & {each["uid"], each["purged_with"]}]
        self._crawls = [row for path in archive.files("crawls") for row in read_crawls(archive.root.home / path)]
        purged_before = {entry["uid"] for entry in self._entries}
        #: Every id under which the record is stored.
        self.ids = self._with_other_ids(set(ids))
        #: Those, and the ids of records that are found only beneath it.
        self.rids = self._with_records_beneath(self.ids)
        self.rids |= {page["rid"] for page in self._pages("uid", purged_before, ["uid", "rid"]) if page["rid"]}
        self.uids = {uid, *map(self._purged.uid, self.rids), *purged_before}
        self.pages = list(self._pages("uid", self.uids))
        #: Rows of `fetches`, without their bodies.
        self.own: list[Row] = []
        self.shared: list[Row] = []
        self._sort_responses()

    @property
    def is_known(self) -> bool:
        return bool(self.pages or self._entries)

    def addresses(self) -> set[str]:
        """Of its own responses."""
        return {fetch["url"] for fetch in self.own} - {""}

    def fields(self) -> list[str]:
        """Of each of its pages that has any, as JSON."""
        return [page["fields"] for page in self._pages("uid", self.uids, ["uid", "fields"]) if page["fields"]]

    def contents_that_others_need(self) -> dict[str, Row]:
        """By hash, data that is stored in this record's row alone, and that another record's page has too."""
        twins = self._pages("data_hash", {page["data_hash"] for page in self.pages})
        needed = {page["data_hash"] for page in twins if page["data_elsewhere"] and page["uid"] not in self.uids}
        stored = self._pages("data_hash", needed, ["data_hash", "data", "blob"])
        return {row["data_hash"]: row for row in stored if row["data"] is not None or row["blob"] is not None}

    def _with_other_ids(self, ids: set[str]) -> set[str]:
        """Adds those of other parses, and of its rows where they could not be read."""
        if any(crawl["archive_id"] != crawl["crawl_id"] for crawl in self._crawls):
            while found := aliases.in_other_parses(self._stored, ids) - ids:
                ids |= found
        marks = self._marks_of(ids)
        raw_rows = self._pages("label", [unread.LABEL], ["rid", "label", "data", "fields"])
        return ids | {row["rid"] for row in raw_rows if ids & cells_of(row) and marks.resemble(row["data"])}

    def _marks_of(self, rids: set[str]) -> Marks:
        pages = self._pages("rid", rids, ["rid", "depth", "data", "fields"])
        return Marks(rids, (page for page in pages if not page["depth"]))

    @cached_property
    def _marks(self) -> Marks:
        return self._marks_of(self.rids)

    def _with_records_beneath(self, ids: set[str]) -> set[str]:
        """No later crawl reaches a record that only the purged one leads to, so it would seem to be removed."""
        rids = set(ids)
        if any(orjson.loads(crawl["settings"]).get("whole_site") for crawl in self._crawls):
            return rids
        # A record of its own kind is its peer: a row may carry the link to the listing's next page.
        labels = {
            page["label"] for page in self._pages("rid", ids) if page["parent_rid"] not in ids or not page["depth"]
        }
        while beneath := {page["rid"] for page in self._pages("parent_rid", rids)} - rids:
            elsewhere = {
                page["rid"]
                for page in self._pages("rid", beneath)
                if page["parent_rid"] not in {*rids, page["rid"]} or not page["depth"] or page["label"] in labels
            }
            if beneath == elsewhere:
                break
            rids |= beneath - elsewhere
        return rids

    def _sort_responses(self) -> None:
        peers = [page for page in self._pages("parent_rid", self.rids) if page["uid"] not in self.uids]
        holding = self._fetches_known_to_hold_it() | {page["fetch_id"] for page in peers if page["depth"]}
        holding |= self._unread_listings_with_it(holding) if holding else set()
        found = self._candidates(holding)
        held_bodies = {_body(fetch) for fetch in found.values() if fetch["fetch_id"] in holding}
        self._add_relatives(found)
        pages = self._pages("fetch_id", found, ["uid", "fetch_id"])
        of_others = {page["fetch_id"] for page in pages if page["uid"] not in self.uids | self._purged.uids}
        # Later crawls must still get through these to the other records.
        ways_to_peers = {page["parent_url"] for page in peers}
        of_others |= {each for each, fetch in found.items() if _addresses(fetch) & ways_to_peers}
        shared = [fetch for each, fetch in found.items() if each in of_others or not _is_of_a_record(fetch)]
        shared_bodies, others_slots = {*map(_body, shared)}, {*map(_slot, shared)}
        for fetch_id, fetch in found.items():
            is_shared = _body(fetch) in shared_bodies or _slot(fetch) in others_slots
            if self._purged.is_own(fetch_id) or not is_shared:
                self.own.append(fetch)
            elif _body(fetch) in held_bodies or not _is_of_a_record(fetch):
                self.shared.append(fetch)

    def _candidates(self, holding: set[str]) -> dict[str, Row]:
        """The responses that hold the record, those that it alone links to, and the listings that led to it."""
        links = {each for link in self._links_of_its_own() for each in (link, stored_request(link))}
        with_row = {_crawl(page) for page in self.pages if page["depth"] == 0}
        above = {(_crawl(page), page["parent_url"]) for page in self.pages if _crawl(page) not in with_row}
        return {
            fetch["fetch_id"]: fetch
            for fetch in self._fetches()
            if fetch["fetch_id"] in holding
            or (fetch["role"] == Role.PAGE and fetch["url"] in links)
            or (fetch["role"] == Role.LISTING and any((_crawl(fetch), url) in above for url in _addresses(fetch)))
        }

    def _links_of_its_own(self) -> set[str]:
        """Every record of a site that takes POST requests may link to one address."""
        links = {link for page in self.pages for link in page["links"] or ()}
        for path in self._stored.files if links else ():
            for table in row_groups(self._archive.root.home / path, ["uid", "links"]):
                others = pc.list_flatten(table.filter(~pc.field("uid").isin(list(self.uids)))["links"])
                links -= set(others.filter(pc.is_in(others, pa.array(list(links), pa.string()))).to_pylist())
        return links

    def _add_relatives(self, found: dict[str, Row]) -> None:
        """Adds other attempts at its pages, the other uses of its bodies, and its listings in unpublished passes."""
        places = {_body(fetch) for fetch in found.values()}
        slots = {_slot(fetch) for fetch in found.values() if _is_of_a_record(fetch)}
        listings = {_key(fetch) for fetch in found.values() if not _is_of_a_record(fetch)}
        listed = {fetch["sha256"] for fetch in found.values() if not _is_of_a_record(fetch)} - {None}
        published = {crawl["crawl_id"]: crawl["requests"] for crawl in self._crawls}
        with_errors = {crawl["archive_id"] for crawl in self._crawls if crawl["errors"]}
        for fetch in self._fetches():
            is_unread = int(fetch["fetch_id"].partition("/")[2]) >= published.get(_crawl(fetch), 0)
            is_doubtful = is_unread or (_crawl(fetch) in with_errors and fetch["body_path"])
            is_listing = (_key(fetch) in listings and is_doubtful) or fetch["sha256"] in listed
            if is_listing or _body(fetch) in places or _slot(fetch) in slots:
                found[fetch["fetch_id"]] = fetch

    def _unread_listings_with_it(self, known: set[str]) -> set[str]:
        """Where a crawl or an import failed, the record may have given no page, so only the body shows it."""
        archive, found = self._archive, set()
        # A crawl that a resume completed still holds the listings of the passes that failed.
        failed = [each for each in self._crawls if each["errors"] or each["status"] != "complete" or each["last_pass"]]
        doubtful = {crawl["crawl_id"] for crawl in failed if crawl["crawl_id"] == crawl["archive_id"]}
        published = {crawl["crawl_id"] for crawl in self._crawls}
        fetches = (
            archive.with_body(row)
            for path in archive.files("fetches")
            if (crawl_id := Path(path).stem) in doubtful or crawl_id not in published
            for row in read_rows(archive.root.home / path)
            if not _is_of_a_record(row)
        )
        for fetch in chain(fetches, self._in_checkpoints()):
            fetch_id = str(fetch.fetch_id)
            if fetch_id in known or fetch_id in found or fetch_id in self._purged.erased:
                continue
            if not _is_of_a_record({"role": fetch.role, "slot": fetch.slot}):
                path = fetch.body_path
                with bodies.open_body(archive.root, path) if path else io.BytesIO(fetch.response.body) as body:
                    found.update([fetch_id] if self._marks.are_in(body) else [])
        return found

    def is_named_in(self, text: str) -> bool:
        return self._marks.name_it(text)

    def _fetches_known_to_hold_it(self) -> set[str]:
        ids = {page["fetch_id"] for page in self._stored.sightings(self.pages)}
        ids |= {response["fetch_id"] for entry in self._entries for response in entry["responses"] or ()}
        for crawl in self._crawls:
            ids |= {each["fetch_id"] for each in crawl["purged_sightings"] if each["uid"] in self.uids}
        return ids

    def _pages(self, column: str, values: Collection[str], columns: list[str] = _OF_A_PAGE) -> Iterator[Row]:
        return self._stored.where(column, values, columns)

    def _in_checkpoints(self) -> Iterator[Fetch]:
        archive, root = self._archive, self._archive.root
        for name in root.checkpoints(folder("checkpoints", archive.db, archive.s)):
            for path in root.checkpoint_files(name):
                yield from (Fetch.from_line(line) for line in lines_of(root.local(path)) if line["kind"] == "fetch")

    def _fetches(self) -> Iterator[Row]:
        """Those in checkpoints, and then the published ones."""
        archive, root = self._archive, self._archive.root
        yield from (fetch.row("") | {"body": None} for fetch in self._in_checkpoints())
        for path in archive.files("fetches"):
            yield from read_rows(root.home / path, _OF_A_FETCH)

    def entries(self, reason: str, with_shared: bool) -> list[Row]:
        """What the ledger is to say."""
        responses = [erasure.account_of(fetch, Fate.ERASED) for fetch in self.own]
        responses += [erasure.account_of(each, Fate.BODY_ERASED if with_shared else Fate.KEPT) for each in self.shared]
        rows = [page for page in self.pages if page["rid"] and not page["depth"]]
        twins = self._pages("data_hash", {page["data_hash"] for page in rows})
        of_others = {page["data_hash"] for page in twins if page["uid"] not in self.uids | self._purged.uids}
        rows = [page for page in rows if page["data_hash"] not in of_others]
        parents = {page["parent_rid"] for page in self.pages} - self.rids - {None}
        return [
            {
                "uid": uid,
                "purged_with": None if uid == self.uid else self.uid,
                "reason": reason,
                "data_hashes": sorted({page["data_hash"] for page in self.pages if page["uid"] == uid}),
                "responses": responses if uid == self.uid else [],
                "row_marks": sorted({row_mark(row["data_hash"], row["rdate"]) for row in rows if row["uid"] == uid}),
                "linked_from": sorted(map(self._purged.uid, parents)),
                "first_crawl": min((crawl["archive_id"] for crawl in self._crawls), default=None),
            }
            for uid in sorted(self.uids)
        ]


def _addresses(fetch: Row) -> set[str]:
    """Those by which a page beneath it may cite it."""
    return {fetch["final_url"], fetch["url"], unsigned(fetch["url"])}


def _crawl(row: Row) -> str:
    return str(row["fetch_id"]).partition("/")[0]


def _key(fetch: Row) -> str:
    return str(fetch["slot"]).partition(":")[0]


def _slot(fetch: Row) -> str:
    return str(fetch["slot"]).partition("@")[0]


def _body(fetch: Row) -> str:
    """Names the place where the body is stored, which several fetches may have in common."""
    return str(fetch["body_path"] or fetch["same_as"] or fetch["fetch_id"])


def _is_of_a_record(fetch: Row) -> bool:
    # A page that is asked for in each pass is a listing that was not marked as one.
    return bool(fetch["role"] == Role.PROBE or (fetch["role"] == Role.PAGE and "@" not in fetch["slot"]))
