"""Pairs of organizations that may be one, for a person to judge."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from ijf_crawl.names import words as known
from ijf_crawl.names.matching import Match, Pair, unspaced
from ijf_crawl.names.reading import Reading, Shape, is_distinctive

#: A name with which more than this many others begin is a word, such as a given name, unless it is spelled many ways.
_MOST_LONGER_NAMES = 80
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


def suggest(readings: dict[str, Reading], matches: list[Match], different: Sequence[Pair] = ()) -> list[Suggestion]:
    """The best reason for each pair. Joint ventures, two numbered companies and what a person parted are left out."""
    ids = {each.name: each.org_id for each in matches}
    parted = {frozenset((ids.get(one), ids.get(other))) for one, other in different}
    numbered = {ids[name] for name, reading in readings.items() if reading.number}
    single = {name: reading for name, reading in readings.items() if reading.shape is not Shape.JOINT_VENTURE}
    best: dict[frozenset[str], Suggestion] = {}
    for one, other, score, reason in _candidates(single):
        pair = frozenset((ids[one], ids[other]))
        is_open = len(pair) == 2 and pair not in parted and not pair <= numbered
        if is_open and (pair not in best or score > best[pair].score):
            best[pair] = Suggestion(ids[one], one, ids[other], other, round(score, 2), reason)
    return list(best.values())


def _candidates(readings: dict[str, Reading]) -> Iterator[tuple[str, str, float, str]]:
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
        for name, share in names if len(names) <= _MOST_LONGER_NAMES else ():
            yield joined[start], name, 0.4 + 0.3 * share + 0.2 / len(names), "one name begins with the other"
    for name, reading in readings.items():
        for other in filter(joined.__contains__, map(unspaced, reading.others)):
            yield name, joined[other], 0.8, "one name gives the other as its trade name, short form or translation"
    ordered = sorted(joined)
    for place, one in enumerate(ordered):
        for other in ordered[place + 1 : place + 1 + _NEIGHBOURS]:
            if ratio := fuzz.ratio(one, other, score_cutoff=_ALIKE):
                yield joined[one], joined[other], 0.9 * ratio / 100, "the names are spelled alike"


def _can_stand_alone(words: list[str]) -> bool:
    return words[-1] not in known.CONNECTIVES and (len(words) > 1 or is_distinctive(words[0]))
