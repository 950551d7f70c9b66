"""Compares a re-parse with the crawl that it would supersede."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ijf_crawl.history.past import Losses
from ijf_crawl.store.parquet import Row

_COMPARED = ["rid", "label", "rdate", "fields"]
COLUMNS = [*_COMPARED, "pass_number"]


class Corrections(NamedTuple):
    #: Records of both whose fields, dates or pages differ.
    corrected: int
    found: int
    losses: Losses


def corrections(old_pages: Iterable[Row], new_pages: Iterable[Row], held_passes: Collection[int]) -> Corrections:
    (old, counted), (new, _) = _digests(old_pages, held_passes), _digests(new_pages, held_passes)
    corrected = sum(rid in old and old[rid] != digest for rid, digest in new.items())
    return Corrections(corrected, len(new.keys() - old.keys()), Losses(len(counted), len(counted - new.keys())))


def _digests(pages: Iterable[Row], held_passes: Collection[int]) -> tuple[Counter[int], set[int]]:
    """A sum of hashes for each record, as the order of its pages may differ, and the records that count."""
    digests: Counter[int] = Counter()
    counted = set()
    for page in pages:
        digests[hash(page["rid"])] += hash(tuple(page[name] for name in _COMPARED))
        # What only a wave found was never in the history, so it cannot be lost.
        if page.get("pass_number") not in held_passes:
            counted.add(hash(page["rid"]))
    return digests, counted
