"""Finds what differs between two versions of one page, and names each difference so that templates can be told."""

import hashlib
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from rapidfuzz.distance import Postfix, Prefix

from ijf_crawl.changes import values
from ijf_crawl.changes.sightings import Page
from ijf_crawl.differences import marked

#: On how many pages, at the least, a difference must be found before it is taken for the site's template.
_OF_A_CLOCK, _OF_EQUAL_CHANGES, _OF_ANY_CHANGE = 2, 3, 8
_CLOCK = re.compile(r"\d:\d\d")
_MONEY = re.compile(r"[$€£]\s?\d|\d\s?[$€£]")
_DIGITS = re.compile(r"\d+")
_CONTEXT = 60
#: How the digest of a clock begins.
CLOCK = "clock "


class Signature(NamedTuple):
    """What one difference has in common with its like on other pages. It holds no text of a record."""

    digest: str
    least_pages: int


class Spot(NamedTuple):
    """One place in which two versions of a page differ."""

    signatures: list[Signature]
    #: For a column that only one version has, its values.
    gained: Counter[str] | None = None
    lost: Counter[str] | None = None

    def is_in(self, template: Container[str]) -> bool:
        return any(signature.digest in template for signature in self.signatures)


class Text(NamedTuple):
    visible: str
    #: Without menus, sidebars and the footer.
    main: str
    is_whole_page: bool


class Texts(Protocol):
    def of(self, page: Page) -> Text | None:
        """Read from the stored page. None for a file."""

    def read_again(self, page: Page, like: list[Page]) -> Page | None:
        """A document as today's reader reads it, well enough to be compared with these. None if it cannot."""


def by_one_reader(old: list[Page], new: list[Page], texts: Texts) -> tuple[list[Page], list[Page], bool]:
    """A better reading is no edit, so documents that seem to differ, and that different code read, are read again.

    One that cannot be is taken to say the same. The last value is false then.
    """
    if len({page.document.reader for page in (*old, *new) if page.document}) < 2:
        return old, new, True
    old, new, is_sure = list(old), list(new), True
    for side, others in (old, new), (new, old):
        own, theirs = ({mark for page in each for mark in page.marks} for each in (side, others))
        unlike = [page for page in others if page.document and own.isdisjoint(page.marks)]
        for number, page in enumerate(side):
            if not (page.document and unlike and theirs.isdisjoint(page.marks)):
                continue
            if again := texts.read_again(page, unlike):
                side[number] = again
            elif pairs := matched([page], unlike)[0]:
                side[number], is_sure = replace(page, visible_hash=pairs[0][1].visible_hash), False
    return old, new, is_sure


def matched(old: list[Page], new: list[Page]) -> tuple[list[tuple[Page, Page]], list[Page], list[Page]]:
    """Gives the versions of each page, the pages that are only old, and those that are only new."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])], [], []
    pairs: list[tuple[Page, Page]] = []
    # A row moves between listings and a link may carry a token, so an address is not the first thing to go by.
    keys: list[Callable[[Page], Iterable[Hashable]]] = [
        lambda page: [(page.url, mark) for mark in page.marks],
        lambda page: page.marks,
        lambda page: [page.url],
        lambda page: [page.url.partition("?")[0]],
    ]
    for key in keys:
        old, new = _pair_off(old, new, key, pairs)
    counts = Counter(page.label for page in old), Counter(page.label for page in new)
    old, new = _pair_off(
        old, new, lambda page: [0] if counts[0][page.label] == counts[1][page.label] == 1 else [], pairs
    )
    return sorted(pairs, key=lambda pair: pair[1].depth), old, new


def _pair_off(
    old: list[Page], new: list[Page], keys: Callable[[Page], Iterable[Hashable]], pairs: list[tuple[Page, Page]]
) -> tuple[list[Page], list[Page]]:
    if not (old and new):
        return old, new
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for number, page in enumerate(old):
        for key in keys(page):
            waiting[page.label, key].append(number)
    left, unmatched = dict(enumerate(old)), []
    for page in new:
        numbers = (
            queue.popleft() for key in keys(page) for queue in [waiting[page.label, key]] for _ in range(len(queue))
        )
        if (found := next((number for number in numbers if number in left), None)) is None:
            unmatched.append(page)
        else:
            pairs.append((left.pop(found), page))
    return list(left.values()), unmatched


def says_the_same(old: Page, new: Page) -> bool:
    return not set(old.marks).isdisjoint(new.marks)


def differ_in_pictures(old: Page, new: Page) -> bool:
    return bool(old.document and new.document and old.document.pictures != new.document.pictures)


def text_of(page: Page, texts: Texts) -> str | None:
    if page.document:
        # Where the parts that are unread have a hash, they and the words can each be compared.
        is_hashed = page.document.pictures and page.visible_hash != page.data_hash
        return page.text if page.document.is_read or is_hashed else None
    if page.text is not None:
        return page.text
    stored = texts.of(page)
    return stored and stored.visible


def spots(old: Page, new: Page, texts: Texts) -> list[Spot]:
    if says_the_same(old, new):
        return []
    before, after = text_of(old, texts), text_of(new, texts)
    if before is None or after is None:
        return [Spot([])]  # A file that cannot be read has changed if its bytes have.
    if differ_in_pictures(old, new):
        return [Spot([])]
    rows = values.as_json(before), values.as_json(after)
    if rows[0] is not None and rows[1] is not None:
        return list(_in_rows(new.label, *rows))
    return list(in_texts(new.label, before, after))


def in_texts(label: str, old: str, new: str) -> Iterator[Spot]:
    pieces = marked(*map(values.repaired, around_differences(old, new, _CONTEXT)))
    for number, piece in enumerate(pieces):
        # As in `visible_hash`, spaces count for nothing. Version 0.1 stored one for each tag within a word.
        if values.is_same(piece.old, piece.new) or "".join(piece.old.split()) == "".join(piece.new.split()):
            continue
        before = pieces[number - 1].new if number else ""
        after = pieces[number + 1].new if number + 1 < len(pieces) else ""
        # The words on one side may be the record's own, so either side can name the place.
        sides = [("after", before.split()[-2:]), ("before", after.split()[:2])]
        places = [(label, side, _DIGITS.sub("0", " ".join(words))) for side, words in sides]
        whole = f"{before[-3:]}{piece.old or piece.new}{after[:3]}"
        yield Spot([each for place in places for each in _signatures(place, piece.old, piece.new, whole)])


def around_differences(old: str, new: str, context: int) -> tuple[str, str]:
    """Both texts from the first difference to the last, with whole words and about this much on each side."""
    same_start = Prefix.similarity(old, new)
    same_end = Postfix.similarity(old[same_start:], new[same_start:])
    start = old.rfind(" ", 0, max(0, same_start - context)) + 1
    space = old.find(" ", len(old) - same_end + context)
    cut = len(old) - space if space >= 0 else 0
    return old[start : len(old) - cut], new[start : len(new) - cut]


def _in_rows(label: str, old: Any, new: Any) -> Iterator[Spot]:
    before, after = _columns(old), _columns(new)
    lost, gained = sorted(before.keys() - after.keys()), sorted(after.keys() - before.keys())
    for column in lost:
        yield Spot([_signature(_OF_EQUAL_CHANGES, label, "loses", column)], lost=before[column])
    for column in gained:
        yield Spot([_signature(_OF_EQUAL_CHANGES, label, "gains", column)], gained=after[column])
    for column in before.keys() & after.keys():
        if before[column] != after[column]:
            was, now = (" ".join(sorted(side[column])) for side in (before, after))
            yield Spot(_signatures((label, column), was, now, now))


def renamings(label: str, lost: Spot, gained: Spot) -> Signature:
    """Found on a row whose lost and gained columns hold the same values."""
    return _signature(_OF_EQUAL_CHANGES, label, lost.signatures, gained.signatures)


def _columns(row: Any) -> dict[str, Counter[str]]:
    columns: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for column, value in values.cells(row):
        found = columns[column]
        if text := values.canonical(value):
            found[text] += 1
    columns.pop("/rid", None)  # The crawler put it there.
    return columns


def _signatures(place: object, old: str, new: str, with_context: str) -> list[Signature]:
    if _MONEY.search(with_context):
        return []  # However many amounts change at once, each is an edit.
    anywhere = _signature(_OF_ANY_CHANGE, place)
    clock = [Signature(CLOCK + anywhere.digest, _OF_A_CLOCK)] if _CLOCK.search(with_context) else []
    return [*clock, _signature(_OF_EQUAL_CHANGES, place, old, new), anywhere]


def _signature(least_pages: int, *parts: object) -> Signature:
    return Signature(hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest(), least_pages)
