"""Learns a crawl's template: what differs on nearly every page, such as a footer's clock or a new column."""

from collections import Counter
from collections.abc import Collection, Container, Iterable

from ijf_crawl.changes import pages
from ijf_crawl.changes.pages import Signature, Texts
from ijf_crawl.changes.sightings import Sighting

_NEARLY_EVERY = 0.8
#: A column that is renamed may be empty in most rows, so it is judged on those in which it is not.
_RENAMED_IN = 0.5


def of_crawl(
    sample: Iterable[tuple[Sighting, Sighting]], with_unchanged_rows: Container[str], texts: Texts
) -> set[str]:
    """`sample` has records that the crawl saw again, before and after. Rows that were stored by reference are not in
    it, so `with_unchanged_rows` names the responses that had some."""
    compared, found = Counter[str](), Counter[tuple[str, Signature]]()
    filled, agreeing = Counter[Signature](), Counter[Signature]()
    for old, new in sample:
        pairs, _, _ = pages.matched(*pages.by_one_reader(old.pages, new.pages, texts)[:2])
        for before, after in pairs:
            compared[after.label] += 1
            spots = [] if after.fetch_id in with_unchanged_rows else pages.spots(before, after, texts)
            found.update({(after.label, signature) for spot in spots for signature in spot.signatures})
            for lost in (spot for spot in spots if spot.lost):
                for gained in (spot for spot in spots if spot.gained is not None):
                    filled[renaming := pages.renamings(after.label, lost, gained)] += 1
                    agreeing[renaming] += lost.lost == gained.gained
    return {
        signature.digest
        for (label, signature), count in found.items()
        if count >= max(signature.least_pages, _NEARLY_EVERY * compared[label])
    } | {renaming.digest for renaming, count in filled.items() if agreeing[renaming] >= _RENAMED_IN * count}


def between(earlier: Iterable[Collection[str]], since: Iterable[Collection[str]]) -> set[str]:
    """What to pass over between two sightings, from the templates of the crawls `since` the first and `earlier`.

    A clock stays one, also in a crawl of too few pages to show it.
    """
    return {digest for each in earlier for digest in each if digest.startswith(pages.CLOCK)}.union(*since)
