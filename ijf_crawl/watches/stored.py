"""What watches keep under the data root. Of a record that is only hashes, so a purge has nothing to erase here."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa

from ijf_crawl.errors import IjfError, UsageError, suggestion
from ijf_crawl.store.decisions import STAMPED, Decisions
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.purges import uid_of
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import WATCH_LIST
from ijf_crawl.warehouse.queries.watching import Change, Event
from ijf_crawl.watches.model import Watch

FOLDER = "watches"
_SECRETS = f"{FOLDER}/destinations"

_TEXT, _TEXTS, _TIME = pa.string(), pa.list_(pa.string()), pa.timestamp("us")
_CRAWLS = pa.map_(_TEXT, _TEXT)


def _schema(**columns: pa.DataType) -> pa.Schema:
    return pa.schema([*STAMPED, *pa.schema(columns)])


_WATCHES = _schema(
    id=_TEXT,
    name=_TEXT,
    added_at=_TIME,
    words=_TEXT,
    names=_TEXTS,
    sources=_TEXTS,
    changes=_TEXTS,
    services=_TEXTS,
    past_crawls=_CRAWLS,
    is_removed=pa.bool_(),
)
_URLS = _schema(url=_TEXT)
_FOUND = _schema(
    watch_id=_TEXT,
    crawls=_CRAWLS,
    events=pa.list_(pa.struct({"event_id": _TEXT, "source": _TEXT, "uid": _TEXT, "change": _TEXT, "at": _TIME})),
)


class Found(NamedTuple):
    event_id: str
    source: str
    uid: str
    change: Change
    at: datetime

    @classmethod
    def of(cls, event: Event) -> "Found":
        return cls(event.event_id, event.source, uid_of(event.db, event.s, event.rid), event.change, event.changed_at)


def listed(root: Root) -> list[Watch]:
    """Oldest first."""
    return [_watch(row) for row in _current(root)]


def find(root: Root, name: str) -> Watch:
    watches = listed(root)
    for watch in watches:
        if watch.name.casefold() == " ".join(name.split()).casefold():
            return watch
    hint = suggestion(name, (watch.name for watch in watches))
    raise UsageError(f"There is no watch of that name.{hint} `pipe watch list` shows them.")


def save(root: Root, watch: Watch, urls: list[str], past_crawls: dict[str, str]) -> None:
    with _explained(root):
        if urls:
            _secrets(root, watch).append({"url": url} for url in urls)
        Decisions(root, WATCH_LIST, _WATCHES).append([asdict(watch) | {"past_crawls": past_crawls}])


def delete(root: Root, watch: Watch) -> None:
    with _explained(root):
        Decisions(root, WATCH_LIST, _WATCHES).append([{"id": watch.id, "is_removed": True}])
    erase_removed(root)


def erase_removed(root: Root) -> None:
    """Erases the URLs of removed watches. A killed `remove` may have left them, and so may this machine's cache."""
    with _explained(root):
        removed = {row["id"] for row in Decisions(root, WATCH_LIST, _WATCHES).read() if row["is_removed"]}
        for path in root.fingerprints(_SECRETS) if removed else ():
            if PurePosixPath(path).parent.name in removed:
                root.remove(path)
        root.drop_stale_copies(_SECRETS)


def urls_of(root: Root, watch: Watch) -> list[str]:
    with _explained(root):
        return [row["url"] for row in _secrets(root, watch).read()]


class Findings:
    """Which crawls each watch has read, and what it found in them. Keys are watches' ids."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._found = Decisions(root, f"{FOLDER}/found", _FOUND)
        rows = _current(root)
        self.watches = [_watch(row) for row in rows]
        #: The fingerprint of each crawl that was stored before the watch was added.
        self.past: dict[str, dict[str, str]] = {row["id"]: dict(row["past_crawls"]) for row in rows}
        #: The fingerprint that each crawl had when the watch last read it.
        self.read = defaultdict(dict, {key: dict(crawls) for key, crawls in self.past.items()})
        self.found: dict[str, dict[str, Found]] = defaultdict(dict)
        with _explained(root):
            self._note_found(self._found.read())

    def record_found(self, crawls: dict[str, dict[str, str]], found: dict[str, list[Found]]) -> None:
        """In one file, so that no crawl counts as read without what was found in it."""
        rows = [
            {"watch_id": key, "crawls": fingerprints, "events": [each._asdict() for each in found[key]]}
            for key, fingerprints in crawls.items()
        ]
        with _explained(self._root):
            self._found.append(rows)
        self._note_found(rows)

    def _note_found(self, rows: list[Row]) -> None:
        for row in rows:
            self.read[row["watch_id"]].update(row["crawls"])
            for each in row["events"]:
                self.found[row["watch_id"]][each["event_id"]] = Found(**each | {"change": Change(each["change"])})


def _current(root: Root) -> list[Row]:
    with _explained(root):
        rows = Decisions(root, WATCH_LIST, _WATCHES).read()
    removed = {row["id"] for row in rows if row["is_removed"]}
    return [row for row in rows if row["id"] not in removed]


def _watch(row: Row) -> Watch:
    names, sources, services = (tuple(row[column]) for column in ("names", "sources", "services"))
    changes = tuple(map(Change, row["changes"]))
    return Watch(row["id"], row["name"], row["added_at"], row["words"], names, sources, changes, services)


def _secrets(root: Root, watch: Watch) -> Decisions:
    (root.home / _SECRETS).mkdir(mode=0o700, parents=True, exist_ok=True)
    return Decisions(root, f"{_SECRETS}/{watch.id}", _URLS)


@contextmanager
def _explained(root: Root) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        raise IjfError(
            f"The files under {root.uri}/{FOLDER} cannot be used: {error}. "
            "Check their permissions and the free space, or restore them from a backup."
        ) from error
