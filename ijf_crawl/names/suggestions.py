"""Pairs of organizations that may be one, for a person to judge."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from ijf_crawl.names import words as known
from ijf_crawl.names.cores import is_distinctive, unspaced
from ijf_crawl.names.matching import Match, Pair
from ijf_crawl.names.people import shows_person
from ijf_crawl.names.reading import ParsedName, Shape

#: A name with which more than this many others begin is a word, such as a given name, unless it has a Canadian arm.
_MOST_LONGER_NAMES = 80
_MOST_BEGINNINGS = 2
_THROUGH_DEALER = re.compile(r" (?:c o|care of|reseller|via) ")
_NEIGHBOURS = 2
_ALIKE = 90


class Suggestion(NamedTuple):
    org_id: str
    name: str
    other_org_id: str
    other_name: str
    #: From 0 to 1. It orders the pairs, and is no probability.
    score: float
    reason: str


def suggest(readings: dict[str, ParsedName], matches: list[Match], different: Sequence[Pair] = ()) -> list[Suggestion]:
    """The best reason for each pair, but for joint ventures, two numbered companies, two people and what was parted."""
    ids = {each.name: each.org_id for each in matches}
    parted = {frozenset((ids.get(one), ids.get(other))) for one, other in different}
    numbered = {ids[name] for name, reading in readings.items() if reading.number}
    single = {name: reading for name, reading in readings.items() if reading.shape is not Shape.JOINT_VENTURE}
    best: dict[frozenset[str], Suggestion] = {}
    for one, other, score, reason in _candidates(single):
        pair = frozenset((ids[one], ids[other]))
        is_open = len(pair) == 2 and pair not in parted and not pair <= numbered
        is_open = is_open and not (shows_person(one) and shows_person(other))
        if is_open and (pair not in best or score > best[pair].score):
            best[pair] = Suggestion(ids[one], one, ids[other], other, round(score, 2), reason)
    return list(best.values())


def _candidates(readings: dict[str, ParsedName]) -> Iterator[tuple[str, str, float, str]]:
    cores = {reading.core: name for name, reading in reversed(readings.items())}
    joined = {unspaced(core): name for core, name in cores.items()}
    for core, name in cores.items():
        if core.endswith(" canada"):
            joined.setdefault(unspaced(core.removesuffix(" canada")), name)
    longer = defaultdict(list)
    for core, name in cores.items():
        words = core.split()
        for size in range(1, len(words)):
            if (start := "".join(words[:size])) in joined and len(start) > 2 and _can_stand_alone(words[:size]):
                longer[start].append((name, size / len(words)))
    for start, names in longer.items():
        for name, share in names if len(names) <= _MOST_LONGER_NAMES or f"{start} canada" in cores else ():
            yield joined[start], name, 0.4 + 0.3 * share + 0.2 / len(names), "one name begins with the other"
    claimed = defaultdict(set)
    for reading in readings.values():
        for other in reading.others:
            claimed[unspaced(other)].add(reading.core[:6])
    for name, reading in readings.items():
        for other in filter(joined.__contains__, map(unspaced, reading.others)):
            # Three letters stand for many things.
            if len(other) > 3 or len(claimed[other]) == 1:
                yield (
                    name,
                    joined[other],
                    0.8,
                    "one name gives the other as its trade name, short form, translation or parent",
                )
    yield from _same_ending(cores, joined)
    ordered = sorted(joined)
    for place, one in enumerate(ordered):
        for other in ordered[place + 1 : place + 1 + _NEIGHBOURS]:
            if ratio := fuzz.ratio(one, other, score_cutoff=_ALIKE):
                yield joined[one], joined[other], 0.9 * ratio / 100, "the names are spelled alike"


def _same_ending(cores: dict[str, str], joined: dict[str, str]) -> Iterator[tuple[str, str, float, str]]:
    longer = defaultdict(list)
    for core in cores:
        words = core.split()
        for end in () if _THROUGH_DEALER.search(core) else (" ".join(words[start:]) for start in range(1, len(words))):
            is_name = len(end) > 4 and (" " in end or f"{end} canada" in cores or len(words) == 2)
            if is_name and unspaced(end) in joined and is_distinctive(end):
                longer[unspaced(end)].append(core)
                break
    for end, found in longer.items():
        # What ends the names of several others is a surname, a trade or a dealer.
        if len({core.split()[0] for core in found}) <= _MOST_BEGINNINGS:
            for core in found:
                yield joined[end], cores[core], 0.4, "one name ends with the other"


def _can_stand_alone(words: list[str]) -> bool:
    return words[-1] not in known.CONNECTIVES and (len(words) > 1 or is_distinctive(words[0]))
