"""Finds the other ids under which a source holds a record."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import Row, opened, read_rows
from ijf_crawl.store.schemas import PAGE_TABLES

_COMPARED = ("data_hash", "fields")
_COLUMNS = ["rid", "fetch_id", "depth", *_COMPARED]


class StoredPages:
    """Every row of a source's page files, whether or not its crawl counts."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        # Files are listed, and not crawls, as a run that was killed may have published only some of its files.
        self.files = [path for table in PAGE_TABLES for path in archive.files(table)]

    def where(self, column: str, values: Collection[str], columns: list[str]) -> Iterator[Row]:
        """Each also has its `file`, and its `place` in that."""
        wanted = pa.array(list(values), pa.string())
        for path in self.files if values else ():
            with opened(self._archive.root.home / path) as file:
                first = 0
                for group in range(file.num_row_groups):
                    keys = file.read_row_group(group, [column], use_threads=False)[column]
                    # The other columns may be most of the archive, so they are read only where a page is found.
                    if len(keys) and len(places := pc.indices_nonzero(pc.is_in(keys, wanted))):
                        pages = file.read_row_group(group, columns, use_threads=False).take(places).to_pylist()
                        for place, page in zip(places.to_pylist(), pages, strict=True):
                            yield page | {"file": path, "place": first + place}
                    first += len(keys)

    def sightings(self, pages: Iterable[Row]) -> Iterator[Row]:
        """The pages with their `crawl_id`, and again for each crawl that stored them by reference."""
        by_holder: defaultdict[str, list[Row]] = defaultdict(list)
        for page in pages:
            yield page | {"crawl_id": Path(page["file"]).stem}
            if page["file"].startswith("pages/"):
                by_holder[Path(page["file"]).stem].append(page)
        for path in self._archive.files("page_references") if by_holder else ():
            for run in read_rows(self._archive.root.home / path):
                held, ends = by_holder[run["stored_in"]], (run["first_row"], run["first_row"] + run["row_count"])
                first, last = (bisect_left(held, end, key=lambda page: page["place"]) for end in ends)
                seen = {"crawl_id": Path(path).stem, "fetch_id": run["fetch_id"]}
                yield from (page | seen for page in held[first:last])


def in_other_parses(stored: StoredPages, rids: set[str]) -> set[str]:
    """The ids that other parses of the same responses gave to these records."""
    own = list(stored.sightings(stored.where("rid", rids, _COLUMNS)))
    pairs = {pair for column in _COMPARED for pair in _read_alike(stored, own, column)}
    others = stored.sightings(stored.where("rid", {other for _, _, other, _ in pairs}, ["rid"]))
    held = {(page["rid"], page["crawl_id"]) for page in (*own, *others)}
    # Two ids that one parse has are two records.
    return {other for rid, crawl, other, parse in pairs if held.isdisjoint([(rid, parse), (other, crawl)])}


def _read_alike(stored: StoredPages, own: list[Row], column: str) -> Iterator[tuple[str, str, str, str]]:
    """Each id and its crawl, with another id and its crawl that read the same from the same response."""
    values, responses = {page[column] for page in own} - {None, "{}"}, {page["fetch_id"] for page in own}
    readings: defaultdict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
    for page in stored.sightings(stored.where(column, values, _COLUMNS)):
        if page["rid"] and page["fetch_id"] in responses:
            readings[page["fetch_id"], page[column]].setdefault(page["crawl_id"], []).append(page["rid"])
    for page in own:
        parses = readings[page["fetch_id"], page[column]]
        ours = list(dict.fromkeys(parses.get(page["crawl_id"], ())))
        for parse, listed in parses.items():
            theirs = list(dict.fromkeys(listed))
            # Equal rows of a listing keep their order. Records that share a page are read in any.
            can_pair = len(theirs) == len(ours) and (len(ours) == 1 or (column == "data_hash" and not page["depth"]))
            if can_pair and (other := theirs[ours.index(page["rid"])]) != page["rid"]:
                yield page["rid"], page["crawl_id"], other, parse
