"""Compares a re-parse with the crawl that it would supersede."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ijf_crawl.history.past import Losses
from ijf_crawl.store.parquet import Row

_COMPARED = ["rid", "label", "rdate", "fields"]
COLUMNS = [*_COMPARED, "pass_number", "data_hash"]


class Corrections(NamedTuple):
    #: Records of both whose fields, dates or pages differ.
    corrected: int
    found: int
    losses: Losses


def corrections(old_pages: Iterable[Row], new_pages: Iterable[Row], held_passes: Collection[int]) -> Corrections:
    old, new = _Reading(old_pages, held_passes), _Reading(new_pages, held_passes)
    # A record whose page is now read under another id is corrected, and not lost.
    renamed = {
        former: record
        for page, record in new.records.items()
        if record not in old.digests and (former := old.records.get(page)) and former not in new.digests
    }
    corrected = sum(record in old.digests and old.digests[record] != each for record, each in new.digests.items())
    found, lost = new.digests.keys() - old.digests.keys(), old.counted - new.digests.keys()
    losses = Losses(len(old.counted), len(lost - renamed.keys()))
    return Corrections(corrected + len(renamed), len(found - set(renamed.values())), losses)


class _Reading:
    """Records and pages are known by hashes, as a million ids would be most of the memory."""

    def __init__(self, pages: Iterable[Row], held_passes: Collection[int]) -> None:
        #: A sum of hashes for each record, as the order of its pages may differ.
        self.digests: Counter[int] = Counter()
        #: The record of each page's data.
        self.records: dict[int, int] = {}
        self.counted: set[int] = set()
        for page in pages:
            self.records[hash(page["data_hash"])] = record = hash(page["rid"])
            self.digests[record] += hash(tuple(page[name] for name in _COMPARED))
            # What only a wave found was never in the history, so it cannot be lost.
            if page.get("pass_number") not in held_passes:
                self.counted.add(record)
