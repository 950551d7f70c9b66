"""Pairs records that a crawl lost with records that it gained, where each is plainly the other under a new id.

A wrong pair hides a takedown and invents an edit, so each rule prefers no pair to a doubtful one.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence, Sized
from datetime import datetime
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from ijf_crawl.changes import unread, values
from ijf_crawl.changes.sightings import Sighting
from ijf_crawl.protocol import ids

#: The share of a row's weight that must be equal, where an id is no obstacle.
_ENOUGH, _ROUNDING = 0.5, 1e-9
#: What broke a row has often changed one of its values too.
_ENOUGH_IF_UNREAD = 0.4
#: A row of another day must also share a text this long that no other row has.
_LONG_TEXT = 40
#: A lost row's rarest values are looked up among the gained rows, and it is compared with those that share the most.
_MOST_LOOKED_UP, _MOST_CANDIDATES = 400, 10
#: Beyond this many lost and gained records in one crawl, only their ids are compared.
MOST_COMPARED = 300_000
_LARGEST_SAMPLE = 2000
_HASH = re.compile(r"(?<![0-9a-z])(?:[0-9a-f]{16,}|(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{8,})(?![0-9a-z])")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LEADING_ZEROS = re.compile(r"(^|\D)0+(\d)")
SERIAL_NUMBER = re.compile(r"[1-9]\d{4,}")
#: Ids seldom share a number this long by chance, so less of the rest must be equal.
_LONG_NUMBER, _ENOUGH_WITH_LONG_NUMBER = re.compile(r"[1-9]\d{6}"), 0.2
#: `id_key`, in SQL.
ID_KEY_SQL = r"regexp_replace(regexp_replace(lower({}), '\s', '', 'g'), '(^|\D)0+(\d)', '\1\2', 'g')"

SPELLING = "the id differs only in case, spaces or leading zeros"
ALL_ELSE = "all but the id is the same"
NUMBER = "the ids hold the same number, and other values agree"
UNREAD = "the row could not be read, and its text holds the id"
VALUES = "the row has no id, and most of its values are the same"


class Candidate(NamedTuple):
    """A record that came or went, as it was last or first seen."""

    rid: str
    rdate: datetime | None = None
    #: As JSON.
    fields: str | None = None
    #: For a row of a file, its cells as JSON.
    text: str | None = None
    #: Of the crawler that read it.
    code: str | None = None


class Pair(NamedTuple):
    old: str
    new: str
    matched_by: str


def id_key(rid: str) -> str:
    return _LEADING_ZEROS.sub(r"\1\2", "".join(rid.lower().split()))


def is_within_limit(lost: Sized, gained: Sized) -> bool:
    return len(lost) + len(gained) <= MOST_COMPARED


def sampled_one_in(records: int) -> int:
    """For `Rarity`. It is a power of two, so that a source's sample changes seldom as it grows."""
    return 1 << (records // _LARGEST_SAMPLE).bit_length()


def is_made_up(sighting: Sighting) -> bool:
    return _is_hash(sighting.rid, sighting.pages[0].text)


def _is_hash(rid: str, text: str | None) -> bool:
    """The crawler made the id from the row's cells, as the source gives none."""
    if _UUID.search(rid):
        return False
    # A crawler may put the id that it made into the row, but a hash that the source gives is always there.
    return any(len(each) == ids.HASH_LENGTH or each not in (text or "") for each in _HASH.findall(rid))


class _Row:
    """A candidate's values, without their spellings and without its id."""

    __slots__ = ("code", "fields", "has_id", "rdate", "rid", "text", "unread_cells", "values")

    def __init__(self, candidate: Candidate, other_ids: Container[str] = ()) -> None:
        self.rid, self.rdate, fields, self.text, self.code = candidate
        self.has_id = not _is_hash(self.rid, self.text)
        row, parsed = values.as_json(self.text), values.as_json(fields) or {}
        self.unread_cells = None if parsed else unread.cells_of(row)
        own_id = {values.canonical(part) for part in (self.rid, *self.rid.split("/")[1:])} | {""}
        named = ((column, values.canonical(cell)) for column, cell in values.cells(parsed))
        self.fields = frozenset(each for each in named if each[1] not in own_id and each[1] not in other_ids)
        if row is not None:
            cells = [(column, values.canonical(cell)) for column, cell in values.cells(row)]
        else:
            cells = [] if parsed else [("", values.canonical(word)) for word in (self.text or "").split()]
        self.values = frozenset(text for _, text in (*self.fields, *cells)) - own_id

    @property
    def day(self) -> str | None:
        """Its date or, where the crawler gives none, the only one that it holds."""
        if self.rdate:
            return f"{self.rdate:%F}"
        days = {text[:10] for text in self.values if _DAY.match(text)}
        return days.pop() if len(days) == 1 else None

    @property
    def page(self) -> Hashable:
        """Its text without its id, which is the same whatever fields a crawler reads from it."""
        text, own_id = self.text or "", self.rid.rpartition("/")[2]
        words = text.replace(f'"{own_id}"', "").split() if text[:1] in "{[" else text.split()
        return (self.rdate, " ".join(word for word in words if word != own_id)) if text else self.rid

    @property
    def content(self) -> Hashable:
        """All that it says, apart from its id."""
        return self.rdate, frozenset(Counter(text for _, text in self.fields).items()) or self.values


_sampled_row = lru_cache(maxsize=2 * _LARGEST_SAMPLE)(_Row)


class Rarity:
    """Weighs a value by how few of the source's records have it."""

    def __init__(self, sample: Iterable[Candidate]) -> None:
        """`sample` has some of the records that were known, chosen without regard to their values."""
        rows = [*map(_sampled_row, sample)]
        self._rids = {row.rid for row in rows}
        self._counts = Counter(text for row in rows for text in row.values)
        self._of_a_unique_value = math.log(max(len(rows), 1) + 1)
        self._weights = {text: self._of_a_unique_value - math.log(count) for text, count in self._counts.items()}
        self._contents = Counter(row.content for row in rows)

    def weight(self, texts: Iterable[str]) -> float:
        return math.fsum(map(self._weights.get, texts, repeat(self._of_a_unique_value)))

    def share(self, old: _Row, new: _Row) -> float:
        """Of the lighter row's weight, how much the other row has too."""
        lighter = min(self.weight(row.values) for row in (old, new))
        return lighter and self.weight(old.values & new.values) / lighter

    def is_unique(self, old: _Row) -> bool:
        """Whether it says enough to be told from the other records without its id."""
        return len(old.values) > 1 and self._contents[old.content] <= (old.rid in self._rids)

    def single_out(self, texts: Iterable[str]) -> bool:
        """Whether these together are as rare as a value that only one record has."""
        return self.weight(texts) >= self._of_a_unique_value - _ROUNDING

    def is_own(self, text: str) -> bool:
        return self._counts[text] <= 1


def pairs(
    lost: Sequence[Candidate], missing: Sequence[Candidate], gained: Sequence[Candidate], rarity: Callable[[], Rarity]
) -> list[Pair]:
    """`lost` went as the others came. `missing` went earlier, so only their ids or all their values can pair them."""
    old, new = ({each.rid: each for each in side} for side in ((*lost, *missing), gained))
    found = [Pair(*pair, SPELLING) for pair in _only_ones(old, new, id_key)]
    for pair in found:
        del old[pair.old], new[pair.new]
    # A renumbered record may show the id that it had. A short number is more likely an amount.
    lost_ids = {text for rid in old if not (text := values.canonical(rid)).isdecimal() or SERIAL_NUMBER.match(text)}
    before, after = (
        [_Row(each, lost_ids) for each in side.values() if each.fields or each.text] for side in (old, new)
    )
    if not (before and after):
        return found
    matching = _Matching(before, after, rarity())
    return [*found, *matching.pairs({each.rid for each in lost})]


class _Matching:
    def __init__(self, old: list[_Row], new: list[_Row], rarity: Rarity) -> None:
        self._old, self._new, self._rarity = {row.rid: row for row in old}, {row.rid: row for row in new}, rarity
        for side, others in ((old, new), (new, old)):
            if rows := [row for row in side if row.unread_cells]:
                known = {text for other in others if not other.unread_cells for text in other.values}
                for row in rows:
                    row.values = frozenset(unread.values_in(row.unread_cells or [], known))

    def pairs(self, just_lost: set[str]) -> Iterator[Pair]:
        yield from self._take(self._by_id_in_text(), UNREAD)
        yield from self._take(self._by_number(), NUMBER)
        yield from self._take(self._copies(), VALUES)
        yield from self._take(self._by_content(just_lost), ALL_ELSE)
        yield from self._take(self._by_content(self._old), ALL_ELSE) if self._old.keys() - just_lost else ()
        yield from self._take(self._by_values(just_lost), VALUES)

    def _take(self, found: Iterable[tuple[str, str]], matched_by: str) -> Iterator[Pair]:
        for old, new in list(found):
            del self._old[old], self._new[new]
            yield Pair(old, new, matched_by)

    def _by_id_in_text(self) -> Iterator[tuple[str, str]]:
        """A row that cannot be read still has its id among its cells. A short one may be there by chance."""
        found = []
        for side, others, order in ((self._old, self._new, 1), (self._new, self._old, -1)):
            having = defaultdict(list)
            for row in side.values():
                for cell in set(map(id_key, row.unread_cells or ())):
                    having[cell].append(row)
            for other in others.values() if having else ():
                own_id = id_key(other.rid.rpartition("/")[2])
                enough = _ENOUGH_WITH_LONG_NUMBER if len(own_id) > 3 else _ENOUGH
                for row in having[own_id] if other.has_id else ():
                    if len(row.values) < 2 or self._rarity.share(row, other) >= enough:
                        found.append((row.rid, other.rid)[::order])
        times = Counter(rid for pair in found for rid in pair)
        return ((old, new) for old, new in found if times[old] == times[new] == 1)

    def _by_number(self) -> Iterator[tuple[str, str]]:
        """As `Doc1234567` and `1234567` do. Some of a renumbered edition's rows are edited too."""

        def number(rid: str) -> Hashable:
            return tuple(map(id_key, re.findall(r"\d+", rid))) if SERIAL_NUMBER.search(rid) else rid

        before, after = ([rid for rid, row in side.items() if row.has_id] for side in (self._old, self._new))
        for old, new in _only_ones(before, after, number):
            # A tender and its award may share a number, under two prefixes.
            shorter, longer = sorted((set(re.findall(r"[^\W\d_]+", rid.lower())) for rid in (old, new)), key=len)
            enough = _ENOUGH_WITH_LONG_NUMBER if _LONG_NUMBER.search(old) else _ENOUGH
            if shorter <= longer and self._rarity.share(self._old[old], self._new[new]) >= enough:
                yield old, new

    def _copies(self) -> Iterator[tuple[str, str]]:
        """Rows without ids that say the same. Where a file has several, it does not matter which is which."""
        waiting = defaultdict(list)
        for rid in sorted(self._old, reverse=True):
            if not (row := self._old[rid]).has_id:
                waiting[row.rdate, row.values].append(rid)
        for rid in sorted(self._new):
            if not (row := self._new[rid]).has_id and (equal := waiting.get((row.rdate, row.values))):
                yield equal.pop(), rid

    def _by_content(self, among: Container[str]) -> Iterator[tuple[str, str]]:
        rows, before = self._old | self._new, [rid for rid in self._old if rid in among]
        equal = _only_ones(before, self._new, lambda rid: rows[rid].content)
        # Other code may read other fields from the same row.
        found = {
            old: new
            for old, new in _only_ones(before, self._new, lambda rid: rows[rid].page)
            if rows[old].code != rows[new].code
        }
        taken = set(found.values())
        alike = {
            old: new for old, new in equal if new not in taken and self._rarity.share(rows[old], rows[new]) >= _ENOUGH
        }
        return ((old, new) for old, new in (alike | found).items() if self._rarity.is_unique(rows[old]))

    def _by_values(self, just_lost: set[str]) -> Iterator[tuple[str, str]]:
        """Rows that are each other's one best match."""
        having = defaultdict(list)
        for row in self._new.values():
            for text in row.values:
                having[text].append(row)
        scored = [
            (self._score(old, new), old, new)
            for old in self._old.values()
            for new in _candidates(old, having)
            # One that went earlier may have gained a column meanwhile, but no more.
            if (old.rid in just_lost or old.values <= new.values)
            if not (old.has_id and new.has_id) and self._may_be_one(old, new)
        ]
        of_old, of_new = _best((score, old, new) for score, old, new in scored), _best((s, n, o) for s, o, n in scored)
        copies_taken: set[str] = set()
        for rid, best in sorted(of_old.items()):
            # Of equal rows, it does not matter which one was edited.
            free = (new for new in best if new.rid not in copies_taken and self._old[rid] in of_new[new.rid])
            if new := next(free, None):
                copies_taken.add(new.rid)
                yield rid, new.rid

    def _score(self, old: _Row, new: _Row) -> float:
        return self._rarity.weight(old.values & new.values) / self._rarity.weight(old.values | new.values)

    def _may_be_one(self, old: _Row, new: _Row) -> bool:
        enough = _ENOUGH_IF_UNREAD if old.unread_cells or new.unread_cells else _ENOUGH
        shared = old.values & new.values
        if self._rarity.share(old, new) < enough - _ROUNDING or not self._rarity.single_out(shared):
            return False
        # Two gifts by one donor on different days are two gifts.
        is_other_day = old.day and new.day and old.day != new.day
        return not is_other_day or any(len(text) >= _LONG_TEXT and self._rarity.is_own(text) for text in shared)


def _candidates(old: _Row, having: dict[str, list[_Row]]) -> list[_Row]:
    shared: list[_Row] = []
    for count, text in sorted((len(having[text]), text) for text in old.values if text in having):
        if len(shared) + count > _MOST_LOOKED_UP:
            break
        shared += having[text]
    return [row for row, _ in Counter(shared).most_common(_MOST_CANDIDATES)]


def _best(scored: Iterable[tuple[float, _Row, _Row]]) -> defaultdict[str, list[_Row]]:
    """For each row its best match, with any copies of that. A row has none if two different ones are as good."""
    best: defaultdict[str, list[_Row]] = defaultdict(list)
    highest: dict[str, float] = {}
    for score, row, other in scored:
        if score > highest.get(row.rid, 0):
            highest[row.rid], best[row.rid] = score, [other]
        elif score == highest[row.rid]:
            best[row.rid].append(other)
    for rid, others in best.items():
        best[rid] = sorted(others, key=lambda row: row.rid) if len({row.values for row in others}) == 1 else []
    return best


def _only_ones(old: Iterable[str], new: Iterable[str], key: Callable[[str], Hashable]) -> Iterator[tuple[str, str]]:
    """The ids whose key one on each side has, and no other."""
    sides: defaultdict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, rids in enumerate((old, new)):
        for rid in rids:
            sides[key(rid)][side].append(rid)
    return ((before[0], after[0]) for before, after in sides.values() if len(before) == len(after) == 1)
