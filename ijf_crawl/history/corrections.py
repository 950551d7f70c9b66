"""Compares a re-parse with the crawl that it would supersede."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ijf_crawl.history.past import Losses
from ijf_crawl.store.parquet import Row

COMPARED = ["rid", "label", "rdate", "fields"]


class Corrections(NamedTuple):
    #: Records of both whose fields, dates or pages differ.
    corrected: int
    found: int
    losses: Losses


def corrections(old_pages: Iterable[Row], new_pages: Iterable[Row]) -> Corrections:
    old, new = _digests(old_pages), _digests(new_pages)
    corrected = sum(rid in old and old[rid] != digest for rid, digest in new.items())
    return Corrections(corrected, len(new.keys() - old.keys()), Losses(len(old), len(old.keys() - new.keys())))


def _digests(pages: Iterable[Row]) -> Counter[int]:
    """A sum of hashes for each record, as the order of its pages may differ."""
    digests: Counter[int] = Counter()
    for page in pages:
        digests[hash(page["rid"])] += hash(tuple(page[name] for name in COMPARED))
    return digests
