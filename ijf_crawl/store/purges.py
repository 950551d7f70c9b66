"""The ledger of a source's purges. It holds hashes and the reason, and neither a record's id nor its content."""

import hashlib
from datetime import datetime
from enum import StrEnum

import pyarrow as pa

from ijf_crawl.store.decisions import STAMPED, Decisions
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import folder

LEDGER = "purges"

_TEXT = pa.string()
_RESPONSE = pa.struct(dict.fromkeys(["fetch_id", "sha256", "fate", "request_key", "request_hash"], _TEXT))
#: A purge is a row for each record before anything is erased, and one with `is_finished` afterwards.
PURGES = pa.schema(
    [
        *STAMPED,
        *pa.schema(
            {
                "uid": _TEXT,
                "purged_with": _TEXT,
                "reason": _TEXT,
                "data_hashes": pa.list_(_TEXT),
                "responses": pa.list_(_RESPONSE),
                "is_finished": pa.bool_(),
                # Hashes of its rows in listings, where no other record has the same row. See `row_mark`.
                "row_marks": pa.list_(_TEXT),
                # The uids of the other records that link to it.
                "linked_from": pa.list_(_TEXT),
                # Hashes of its addresses, and of the messages and names that were erased because they quote it.
                "quotations": pa.list_(_TEXT),
                # The source's first crawl, which tells this archive from another in the same place.
                "first_crawl": _TEXT,
            }
        ),
    ]
)


class Fate(StrEnum):
    """What a purge does with a response that holds the record."""

    #: It is the record's own. Its body, address and headers are erased.
    ERASED = "erased"
    #: It is shared with other records, and its body is erased.
    BODY_ERASED = "body erased"
    KEPT = "kept"


def ledger(root: Root, db: str, s: str) -> Decisions:
    return Decisions(root, folder(LEDGER, db, s), PURGES)


def uid_of(db: str, s: str, rid: str) -> str:
    return hashlib.md5(f"{db}/{s}/{rid}".encode(errors="replace"), usedforsecurity=False).hexdigest()


def mark_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def row_mark(data_hash: str, rdate: datetime | None) -> str:
    """What a row of a listing is known by if the crawler gives it another id."""
    return mark_of(f"{data_hash} {rdate and rdate.date()}")


class Purged:
    """All that the ledger's entries add up to."""

    def __init__(self, db: str, s: str, entries: list[Row]) -> None:
        self._db, self._s, self.entries = db, s, entries
        self.uids = {entry["uid"] for entry in entries}
        self.data_hashes = {each for entry in entries for each in entry["data_hashes"] or ()}
        #: By fetch id, the ledger's account of each response that has lost its body, and the entry that says so.
        self.erased: dict[str, Row] = {}
        #: By the key of a request that is not to be made again, the uid of its record.
        self.own_requests: dict[str, str] = {}
        #: Keys of requests whose responses other records need too.
        self.shared_requests: set[str] = set()
        self.unfinished: set[str] = set()
        #: By the mark of a row, the uid of its record.
        self.rows = {mark: entry["uid"] for entry in entries for mark in entry.get("row_marks") or ()}
        self.linked_from = {uid for entry in entries for uid in entry.get("linked_from") or ()}
        self.quotations = {mark for entry in entries for mark in entry.get("quotations") or ()}
        #: Each crawl, with the key of a request whose response it has lost.
        self.erased_requests: set[tuple[str, str]] = set()
        for entry in entries:
            for response in entry["responses"] or ():
                if self.is_own(response["fetch_id"]):
                    continue  # A later account is of a row that was already erased.
                if response["fate"] != Fate.KEPT:
                    self.erased[response["fetch_id"]] = entry | response
                if response["fate"] != Fate.ERASED:
                    self.shared_requests.add(response["request_key"])
                elif response["request_key"]:
                    self.own_requests[response["request_key"]] = entry["uid"]
                    self.erased_requests.add((response["fetch_id"].partition("/")[0], response["request_key"]))
                    self.shared_requests.discard(response["request_key"])
            if entry["is_finished"]:
                self.unfinished.clear()  # A purge erases all that the ledger names.
            else:
                self.unfinished.add(entry["uid"])

    def uid(self, rid: str) -> str:
        return uid_of(self._db, self._s, rid)

    def has(self, rid: object) -> bool:
        return bool(self.uids) and self.uid(str(rid)) in self.uids

    def is_own(self, fetch_id: str | None) -> bool:
        return fetch_id in self.erased and self.erased[fetch_id]["fate"] == Fate.ERASED

    def lacks_shared_body(self, crawl_id: str) -> bool:
        return any(each.startswith(f"{crawl_id}/") and not self.is_own(each) for each in self.erased)
