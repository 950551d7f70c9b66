"""The append-only JSONL log of a crawl. Resuming is running again, with requests answered from here.

Each line begins with the CRC-32 of its remainder and has a number `n`, so that damage and gaps show.
Its `kind` is one of:

    header    the crawl's id, and its pinned calendar and STATEMENT rows
    fetch     a request and its response
    rejected  the crawler refused the latest response in a slot
    record    a seed turned out to be one record's page, so later passes may use it again
    outdated  another crawl has gone past these responses, so this pass and later ones do not use them
    walk      a new pass over the listings begins
    wave      this pass lost too many records at once, so history leaves it out
    text      what was extracted from a page, which takes far longer than to parse it again
"""

import filecmp
import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

from ijf_crawl.errors import IjfError
from ijf_crawl.store.fetch import Fetch, Role
from ijf_crawl.store.parquet import well_formed
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import FORMAT_VERSION, require_known_format
from ijf_crawl.store.slot import pass_of, without_pass
from ijf_crawl.store.storage import CheckpointStorage

_PREFIX = b'{"crc":"%08x",'
_PREFIX_SIZE = len(_PREFIX % 0)
_READ_SIZE = 1 << 20
# A line's offset and size share one integer, which halves the index of a large crawl.
_SIZE_BITS = 32


class Checkpoint:
    def __init__(self, storage: CheckpointStorage, name: str) -> None:
        self.storage, self._name = storage, name
        self.header: dict[str, Any] = {}
        self.walk = self.fetches = 0
        #: Requests other than pages, for each pass.
        self.listings: Counter[int] = Counter()
        self.last_fetched_at = 0.0
        self.rejected: set[str] = set()
        self.held_passes: set[int] = set()
        #: For the id of an outdated fetch: the first pass that may not use it.
        self.outdated_from: dict[str, int] = {}
        #: For a seed that is one record's page: the slots in which that page is.
        self._record_slots: dict[str, list[str]] = {}
        self._fetch_places: dict[str, int] = {}
        #: The earlier responses in a slot that has had several.
        self._replaced_places: dict[str, list[int]] = {}
        self._text_places: dict[str, int] = {}
        self._lines = self._size = 0

    def begin(self, header: dict[str, Any]) -> None:
        self.note({"kind": "header", "format_version": FORMAT_VERSION, **header})
        self.storage.flush()

    def load(self, on_fetch: Callable[[Fetch], None]) -> None:
        for raw in self._raw_lines():
            line = self._parse(raw)
            if line["n"] != self._lines:
                raise self._damaged("is missing")
            if line["kind"] == "fetch":
                fetch = Fetch.from_line(line)
                self._index(fetch, len(raw))
                on_fetch(fetch)
            else:
                self._apply(line, len(raw))
            self._lines += 1
            self._size += len(raw)

    def add(self, fetch: Fetch) -> None:
        fetch.fetch_id = fetch.fetch_id or f"{self.header['crawl_id']}/{self.fetches}"
        raw = self._write(fetch.line())
        self._index(fetch, len(raw))
        self._size += len(raw)

    def note(self, line: dict[str, Any]) -> None:
        raw = self._write(line)
        self._apply(line, len(raw))
        self._size += len(raw)

    def restore(self, fetches: Iterable[Fetch]) -> None:
        """Takes back the fetches of a published crawl."""
        for fetch in fetches:
            self.add(fetch)
            self.walk = max(self.walk, fetch.walk)
            if fetch.role == Role.PROBE:
                self.keep_as_record(fetch.slot)

    def begin_pass(self) -> None:
        self.note({"kind": "walk"})

    def hold_pass(self) -> None:
        self.note({"kind": "wave"})

    def reject(self, slot: str) -> None:
        if slot not in self.rejected:
            self.note({"kind": "rejected", "slot": slot})

    def outdate(self, fetch_ids: set[str]) -> None:
        """It is logged because a replay of this pass must refuse what the live pass did, and no more."""
        if new := fetch_ids.difference(self.outdated_from):
            self.note({"kind": "outdated", "fetch_ids": sorted(new)})

    def keep_as_record(self, slot: str) -> None:
        if slot not in self._record_slots.get(without_pass(slot), ()):
            self.note({"kind": "record", "seed": without_pass(slot), "slot": slot})

    def find(self, slot: str, pass_number: int) -> Fetch | None:
        """The latest response in the slot, of those that this pass or an earlier one fetched, unless outdated."""
        if (latest := self._fetch_places.get(slot)) is None:
            return None
        places = [latest, *reversed(self._replaced_places.get(slot, ()))]
        fetches = (Fetch.from_line(self._read(place)) for place in places)
        found = next((fetch for fetch in fetches if fetch.walk <= pass_number), None)
        return found if found and pass_number < self.outdated_from.get(str(found.fetch_id), math.inf) else None

    def find_record(self, slot: str) -> Fetch | None:
        """What an earlier pass got for this seed, if that was one record's page."""
        number = pass_of(slot)
        earlier = [each for each in self._record_slots.get(without_pass(slot), ()) if pass_of(each) <= number]
        return self.find(earlier[-1], number) if earlier else None

    def add_text(self, page: str, found: dict[str, Any]) -> None:
        self.note({"kind": "text", "page": page, "found": found})

    def find_text(self, page: str) -> dict[str, Any] | None:
        place = self._text_places.get(page)
        return None if place is None else self._read(place)["found"]

    def _read(self, place: int) -> Any:
        return orjson.loads(self.storage.read(*divmod(place, 1 << _SIZE_BITS)))

    def _index(self, fetch: Fetch, size: int) -> None:
        if fetch.slot in self._fetch_places:
            self._replaced_places.setdefault(fetch.slot, []).append(self._fetch_places[fetch.slot])
        self._fetch_places[fetch.slot] = self._size << _SIZE_BITS | size
        self.rejected.discard(fetch.slot)
        self.fetches += 1
        self.last_fetched_at = fetch.response.fetched_at
        if fetch.role != Role.PAGE:
            self.listings[fetch.walk] += 1

    def _apply(self, line: dict[str, Any], size: int) -> None:
        match line["kind"]:
            case "header":
                require_known_format(line["format_version"], f"The checkpoint {self._name}")
                self.header = line
            case "rejected":
                self.rejected.add(line["slot"])
            case "outdated":
                self.outdated_from |= dict.fromkeys(line["fetch_ids"], self.walk)
            case "record":
                self._record_slots.setdefault(line["seed"], []).append(line["slot"])
            case "wave":
                self.held_passes.add(self.walk)
            case "walk":
                self.walk += 1
            case "text":
                self._text_places[line["page"]] = self._size << _SIZE_BITS | size

    def _write(self, line: dict[str, Any]) -> bytes:
        line["n"] = self._lines
        raw = _encoded(line)
        self.storage.write(raw)
        self._lines += 1
        return raw

    def _raw_lines(self) -> Iterator[bytes]:
        offset, pending = 0, b""
        while block := self.storage.read(offset, _READ_SIZE):
            offset += len(block)
            start = 0
            while end := block.find(b"\n", start) + 1:
                yield pending + block[start:end]
                start, pending = end, b""
            pending += block[start:]
        if pending:
            raise self._damaged("is cut short")

    def _parse(self, raw: bytes) -> dict[str, Any]:
        if not _is_sound(raw):
            raise self._damaged("fails its checksum")
        line: dict[str, Any] = orjson.loads(raw)
        return line

    def _damaged(self, how: str) -> IjfError:
        return IjfError(
            f"The checkpoint {self._name} is damaged: line {self._lines + 1} {how}. "
            "Restore it from a backup, or pass --fresh to discard it and fetch everything again."
        )


def lines_of(file: Path) -> Iterator[dict[str, Any]]:
    """The lines in one file of a checkpoint, without a last one that a kill has torn."""
    with file.open("rb") as opened:
        for number, raw in enumerate(opened, 1):
            # A kill leaves the beginning of a line. A whole one that ends in another byte is damaged.
            if not (raw.endswith(b"\n") or _is_sound(raw[:-1] + b"\n")):
                return
            if not _is_sound(raw):
                raise IjfError(
                    f"The checkpoint {file} is damaged: line {number} fails its checksum. "
                    "Restore it from a backup, or run its crawl with --fresh to discard it."
                )
            yield {name: value for name, value in orjson.loads(raw).items() if name != "crc"}


def rewrite(root: Root, name: str, draft: Path, edit: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
    """Applies `edit` to each line of a claimed checkpoint. Each of its files is replaced whole, or not at all."""
    for path in root.checkpoint_files(name):
        file = root.local(path)
        with draft.open("wb") as out:
            draft.chmod(0o600)  # It holds cookies.
            out.writelines(_encoded(edit(line)) for line in lines_of(file))
        if not filecmp.cmp(file, draft, shallow=False):
            root.publish(draft, path)
        draft.unlink(missing_ok=True)


def _encoded(line: dict[str, Any]) -> bytes:
    try:
        encoded = orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:
        encoded = orjson.dumps(well_formed(line), option=orjson.OPT_APPEND_NEWLINE)
    rest = memoryview(encoded)[1:]
    return _PREFIX % zlib.crc32(rest) + rest


def _is_sound(raw: bytes) -> bool:
    return raw.startswith(_PREFIX % zlib.crc32(memoryview(raw)[_PREFIX_SIZE:]))
