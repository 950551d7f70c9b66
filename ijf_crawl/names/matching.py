"""Groups names into organizations: first by what people decided, then by rules that are nearly certain."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ijf_crawl.names import words as known
from ijf_crawl.names.cores import is_distinctive, unspaced
from ijf_crawl.names.findings import Finding, Pair, Rule, indexed
from ijf_crawl.names.keys import key_id, spelling_id
from ijf_crawl.names.reading import ParsedName, Shape, read

DECIDED = "a person decided that they are the same"
_CANADA = re.compile(r"(?: (?:of|du))? (?:canada\b|(?:cana|can|ca)$)")
_TYPING_ERRORS = {
    Rule.SLIP: "a typing error in one word",
    Rule.CUT_OFF: "one name is the other, cut off within its last word",
}
_WITH_OTHER_NAME = (Shape.TRADE_NAME, Shape.BILINGUAL, Shape.DIVISION)


class Match(NamedTuple):
    """What is known of one name."""

    name: str
    org_id: str
    #: The name through which it is joined to its organization, and why. The organization's first name has neither.
    joined_to: str | None
    reason: str | None
    #: For a joint venture, the ids of those members that are known by themselves.
    members: list[str]


def match(
    readings: dict[str, ParsedName], same: Sequence[Pair], different: Sequence[Pair], errors: Iterable[Finding]
) -> list[Match]:
    """`readings` are in the order in which the names were first seen, as the first name gives a group its id.

    They must include all names that `links`, decisions and typing `errors` connect with any of them.
    """
    # A decision holds even when no record has its names any more.
    everyone = readings | {name: read(name) for pair in (*same, *different) for name in pair if name not in readings}
    groups = _Groups(everyone)
    groups.join_equal(
        ((each.spelling, name) for name, each in everyone.items()), "the same, apart from case, accents and punctuation"
    )
    groups.keep_apart(different)
    for one, other in same:
        groups.join(one, other, DECIDED, is_decided=True)
    groups.join_equal(
        ((each.key, name) for name, each in everyone.items()), "the same, apart from The or an ending such as Inc."
    )
    groups.join_equal(((unspaced(each.key), name) for name, each in everyone.items()), "the same, apart from spacing")
    by_core = _join_by_core(groups, everyone)
    for error in sorted(errors):
        groups.join(error.one, error.other, _TYPING_ERRORS[error.rule])
    _join_other_names(groups, everyone, by_core)
    ids, reasons = groups.ids(), groups.reasons()

    def members(reading: ParsedName) -> list[str]:
        if reading.shape is not Shape.JOINT_VENTURE:
            return []
        found = (by_core.get(unspaced(core)) for core in reading.others if is_distinctive(core))
        return sorted({ids[names[0]] for names in found if names and names[0] in readings})

    def found(name: str) -> Match:
        joined_to, reason = reasons.get(name, (None, None))
        return Match(name, ids[name], joined_to, reason, members(readings[name]))

    return [*map(found, readings)]


def links(reading: ParsedName) -> set[str]:
    """All that `match` looks up for a name. Only a decision or a typing error connects names that share none."""
    texts = {reading.key, reading.core, _without_canada(reading.core)}
    if reading.shape is Shape.JOINT_VENTURE:
        texts.update(filter(is_distinctive, reading.others))
    elif reading.shape in _WITH_OTHER_NAME:
        texts.update(reading.others[:1])
    return set(map(unspaced, texts))


def _without_canada(core: str) -> str:
    return _CANADA.sub("", core) if " ca" in core else core


def _join_by_core(groups: "_Groups", readings: dict[str, ParsedName]) -> dict[str, list[str]]:
    by_core = indexed((unspaced(reading.core) or reading.key, name) for name, reading in readings.items())
    for names in by_core.values():
        for name in names[1:]:
            shape = readings[name].shape if readings[name].shape is not Shape.SIMPLE else readings[names[0]].shape
            groups.join_first_possible(name, names, shape.value)
    for name, reading in readings.items():
        bare = _without_canada(reading.core)
        # Without a legal form it may be a department or a national body, as are Finance Canada and Hockey Canada.
        is_company = bare != reading.core and _has_legal_form(reading) and known.NOT_COMPANIES.isdisjoint(bare.split())
        if is_company and not reading.number and is_distinctive(bare) and (len(bare) > 4 or " " in bare):
            groups.join_first_possible(name, by_core.get(unspaced(bare), []), "the same name, with and without Canada")
    return by_core


def _join_other_names(groups: "_Groups", readings: dict[str, ParsedName], by_core: dict[str, list[str]]) -> None:
    """A trade name that two companies use, as franchisees do, joins neither."""
    claims = indexed(
        (other, name)
        for name, reading in readings.items()
        if reading.shape in _WITH_OTHER_NAME
        for other in reading.others[:1]
    )
    for other, names in claims.items():
        # A few letters stand for many things.
        is_name = len(unspaced(other)) > 4 and (" " in other or is_distinctive(other))
        claimant, bearers = readings[names[0]], by_core.get(unspaced(other), [])
        is_licensed = claimant.shape is Shape.TRADE_NAME and _is_anothers(
            claimant, [*map(readings.__getitem__, bearers)]
        )
        if len({groups.root(name) for name in names}) == 1 and is_name and not is_licensed:
            groups.join_first_possible(names[0], bearers, claimant.shape.value)


def _is_anothers(claimant: ParsedName, bearers: list[ParsedName]) -> bool:
    """Whether the trade name is the legal name of another company, as a franchisor's is."""
    is_own = _has_legal_form(claimant) or claimant.core.split()[0] == claimant.others[0].split()[0]
    return not is_own and any(map(_has_legal_form, bearers))


def _has_legal_form(reading: ParsedName) -> bool:
    return reading.spelling.rpartition(" ")[2] in known.LEGAL_FORMS


class _Groups:
    """Disjoint sets of names that remember what joined them."""

    def __init__(self, readings: dict[str, ParsedName]) -> None:
        self._readings = readings
        self._parent: dict[str, str] = {}
        self._joins: defaultdict[str, list[Pair]] = defaultdict(list)
        #: By root: the names that must stay out of the group, and its company number.
        self._barred: dict[str, list[str]] = {}
        self._numbers = {name: reading.number for name, reading in readings.items() if reading.number}

    def root(self, name: str) -> str:
        while name in self._parent:
            name = self._parent[name]
        return name

    def keep_apart(self, pairs: Iterable[Pair]) -> None:
        for one, other in pairs:
            self._barred.setdefault(self.root(one), []).append(other)
            self._barred.setdefault(self.root(other), []).append(one)

    def join(self, one: str, other: str, reason: str, is_decided: bool = False) -> bool:
        """Gives whether they are now together."""
        kept, taken = self.root(one), self.root(other)
        if kept == taken:
            return True
        numbers = {self._numbers[root] for root in (kept, taken) if root in self._numbers}
        if (len(numbers) > 1 and not is_decided) or taken in map(self.root, self._barred.get(kept, ())):
            return False
        self._parent[taken] = kept
        if numbers:
            self._numbers[kept] = min(numbers)
        if taken in self._barred:
            self._barred.setdefault(kept, []).extend(self._barred.pop(taken))
        self._joins[one].append((other, reason))
        self._joins[other].append((one, reason))
        return True

    def join_first_possible(self, name: str, candidates: list[str], reason: str) -> None:
        for candidate in candidates:
            if self.join(candidate, name, reason):
                return

    def join_equal(self, keyed_names: Iterable[Pair], reason: str) -> None:
        for names in indexed(keyed_names).values():
            for name in names[1:]:
                self.join_first_possible(name, names, reason)

    def ids(self) -> dict[str, str]:
        by_root: dict[str, str] = {}
        keys: set[str] = set()
        for name, reading in self._readings.items():
            if (root := self.root(name)) not in by_root:
                by_root[root] = spelling_id(reading.spelling) if reading.key in keys else key_id(reading.key)
            keys.add(reading.key)
        return {name: by_root[self.root(name)] for name in self._readings}

    def reasons(self) -> dict[str, Pair]:
        """For each name, the next one on the way to its group's first, and what joined the two."""
        found: dict[str, Pair] = {}
        for first in self._readings:
            waiting = [first] if first in self._joins and first not in found else []
            for name in waiting:
                for other, reason in self._joins[name]:
                    if other != first and other not in found:
                        found[other] = (name, reason)
                        waiting.append(other)
        return found
