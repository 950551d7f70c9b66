"""Compares a re-parse with the crawl that it would supersede."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ijf_crawl.history.past import Losses
from ijf_crawl.protocol.fields import FORMER_RID
from ijf_crawl.store.parquet import Row

_COMPARED = ["rid", "label", "rdate", "fields"]
COLUMNS = [*_COMPARED, "pass_number"]


class Corrections(NamedTuple):
    #: Records of both whose fields, dates or pages differ.
    corrected: int
    found: int
    losses: Losses


def corrections(old_pages: Iterable[Row], new_pages: Iterable[Row], held_passes: Collection[int]) -> Corrections:
    old, counted = _digests(old_pages, held_passes, {})
    new, _ = _digests(new_pages, held_passes, old)
    corrected = sum(rid in old and old[rid] != digest for rid, digest in new.items())
    return Corrections(corrected, len(new.keys() - old.keys()), Losses(len(counted), len(counted - new.keys())))


def _digests(
    pages: Iterable[Row], held_passes: Collection[int], known: Collection[int]
) -> tuple[Counter[int], set[int]]:
    """A sum of hashes for each record, as the order of its pages may differ, and the records that count."""
    digests: Counter[int] = Counter()
    counted = set()
    for page in pages:
        record = _known_as(page, known)
        digests[record] += hash(tuple(page[name] for name in _COMPARED))
        # What only a wave found was never in the history, so it cannot be lost.
        if page.get("pass_number") not in held_passes:
            counted.add(record)
    return digests, counted


def _known_as(page: Row, known: Collection[int]) -> int:
    """A record that has a new id is corrected, and not lost."""
    if known and hash(page["rid"]) not in known and FORMER_RID in (page["fields"] or ""):
        former = hash(str(json.loads(page["fields"]).get(FORMER_RID)))
        if former in known:
            return former
    return hash(page["rid"])
