"""Decides which records succeed others, crawl by crawl.

What is decided at a crawl rests only on that crawl and earlier ones, so a build begins at the first that has changed.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import NamedTuple

from ijf_crawl.changes import succession
from ijf_crawl.changes.lines import Lines, Stretch
from ijf_crawl.changes.succession import Candidate, Rarity
from ijf_crawl.warehouse.tables.turnover import Absence, Gain, Turnover


class Found(NamedTuple):
    #: The crawl at which it is decided.
    crawl_id: str
    old: str
    new: str
    #: The crawl that first listed the new id.
    gained_by: str
    matched_by: str
    is_return: bool
    #: No crawl proved the old id to be absent.
    is_presumed: bool


def decide(turnover: Turnover, moments: Mapping[str, int], earlier: list[Found], crawl_ids: list[str]) -> list[Found]:
    """Decides for these crawls, the latest of `moments`. `earlier` has what was decided for the others."""
    if not crawl_ids:
        return earlier
    # A crawl may lose a record whose new id was first seen by an earlier one, which could prove no loss.
    last_listed = (_last_listed(each, moments) for crawl_id in crawl_ids for each in turnover.lost[crawl_id])
    since = min(moments[crawl_ids[0]] - 1, min(last_listed, default=moments[crawl_ids[0]]))
    turnover.read_gains(crawl_id for crawl_id, moment in moments.items() if moment > since)
    if not turnover.clues:
        return earlier
    found, undecided, so_far = _by_crawl(earlier), set(crawl_ids), _SoFar(turnover, moments)
    for crawl_id in moments:
        if crawl_id in undecided:
            found[crawl_id] = so_far.successions_at(crawl_id)
        so_far.go_past(crawl_id, found[crawl_id])
    return [each for crawl_id in moments for each in found[crawl_id]]


def stretches(turnover: Turnover, moments: Mapping[str, int], found: list[Found]) -> list[Stretch]:
    by_crawl, so_far, seen_again = _by_crawl(found), _SoFar(turnover, moments), _seen_again(turnover, moments, found)
    for crawl_id in moments if found else ():
        so_far.go_past(crawl_id, by_crawl[crawl_id], seen_again[crawl_id])
    return so_far.lines.stretches()


class _SoFar:
    """What is known of the ids after the crawls that have been gone past."""

    def __init__(self, turnover: Turnover, moments: Mapping[str, int]) -> None:
        self._turnover, self._moments, self.lines = turnover, moments, Lines()
        #: The records that are still absent, and have no successor.
        self._missing: dict[str, Absence] = {}
        #: Each id that has succeeded another, with the crawl that gained it.
        self._successors: set[tuple[str, str]] = set()
        self._regained = defaultdict(list, {crawl_id: [*rids] for crawl_id, rids in turnover.regained.items()})

    def _see_early_returns(self, crawl_id: str) -> None:
        """What is lost a second time had come back, though the crawl that saw that may have been resumed since."""
        for absence in self._turnover.lost[crawl_id]:
            if earlier := self._missing.pop(absence.rid, None):
                self.lines.regain(absence.rid, absence.last_listed_at)
                self._regained[earlier.next_crawl_id].remove(absence.rid)

    def go_past(self, crawl_id: str, found: list[Found], seen_again: Iterable[str] = ()) -> None:
        self._see_early_returns(crawl_id)
        for absence in self._turnover.lost[crawl_id]:
            if not self.lines.is_succeeded(absence.rid):
                self._missing[absence.rid] = absence
                self.lines.lose(absence.rid)
        for each in found:
            self.lines.succeed(each.old, each.new, self._moments[each.gained_by], each.matched_by, each.is_return)
            self._missing.pop(each.old, None)
            self._successors.add((each.new, each.gained_by))
        for rid in sorted({*self._regained[crawl_id], *seen_again} - {each.new for each in found}):
            self._missing.pop(rid, None)
            self.lines.regain(rid, self._moments[crawl_id])

    def successions_at(self, crawl_id: str) -> list[Found]:
        self._see_early_returns(crawl_id)
        turnover, is_succeeded = self._turnover, self.lines.is_succeeded
        clues, regained = turnover.clues.get(crawl_id), set(self._regained[crawl_id])
        lost = {each.rid: each for each in turnover.lost[crawl_id] if not is_succeeded(each.rid)}
        missing = {
            rid: each
            for rid, each in (self._missing.items() if clues else ())
            if not (rid in regained or is_succeeded(rid) or (clues or set()).isdisjoint(each.clues))
        }
        presumed = [
            each
            for each in turnover.replaced[crawl_id]
            if not (each.rid in lost or each.rid in self._missing or is_succeeded(each.rid))
        ]
        last_seen = {rid: each.last_crawl_id for rid, each in (lost | missing).items()}
        last_seen |= {each.rid: each.last_crawl_id for each in presumed}
        if not (last_seen and (gains := self._gains(crawl_id, lost))):
            return []
        gained = {rid: gain.crawl_id for rid, gain in gains.items()}
        contents = turnover.contents(last_seen | gained) if succession.is_within_limit(last_seen, gained) else {}

        def candidates(rids: Iterable[str]) -> list[Candidate]:
            return [contents.get(rid) or Candidate(rid) for rid in sorted(rids)]

        def rarity() -> Rarity:
            def is_counted(rid: str) -> bool:
                """A record's earlier forms, or a successor that came early, would make its own values look common."""
                return not (is_succeeded(rid) or rid in self._missing or gained.get(rid, crawl_id) != crawl_id)

            return turnover.rarity(set(takewhile(crawl_id.__ne__, self._moments)), is_counted)

        last_listed = {rid: self._moments[last] for rid, last in last_seen.items()}
        last_listed |= {rid: _last_listed(each, self._moments) for rid, each in (lost | missing).items()}
        just_lost = {*lost, *(each.rid for each in presumed if each.is_dropped_row)}
        pairs = succession.pairs(
            candidates(just_lost), candidates(last_seen.keys() - just_lost), candidates(gained), rarity
        )
        return [
            Found(crawl_id, old, new, gained[new], matched_by, old in missing, not (old in lost or old in missing))
            for old, new, matched_by in pairs
            if last_listed[old] < self._moments[gained[new]]
            # Two ids that one crawl listed are two records, unless its last pass has the one in place of the other.
            if last_seen[old] != gained[new] or gains[new].moment == self._moments[gained[new]]
        ]

    def _gains(self, crawl_id: str, lost: dict[str, Absence]) -> dict[str, Gain]:
        """The ids that could succeed another."""
        moments, days = self._moments, {each.day for each in lost.values()}
        since = min((_last_listed(each, moments) for each in lost.values()), default=moments[crawl_id])
        meanwhile = [
            other
            for other, clues in self._turnover.clues.items()
            # A crawl that was resumed has moved to a later place, but what it had gained has not.
            if since < moments[other] and self._turnover.first_gained[other] < moments[crawl_id] and clues & days
        ]
        return {
            gain.rid: gain
            for gain in self._turnover.gains([*meanwhile, crawl_id])
            # An id that returns is its own record again, unless that record has gone on under another.
            if gain.is_new != self.lines.is_succeeded(gain.rid) and (gain.rid, gain.crawl_id) not in self._successors
            if gain.moment <= moments[crawl_id]
            if gain.crawl_id == crawl_id
            or (gain.day in days and gain.rid not in self._missing and gain.rid not in lost)
        }


def _last_listed(absence: Absence, moments: Mapping[str, int]) -> int:
    """Its crawl's moment or, if only an earlier pass of that crawl listed it, earlier."""
    return min(moments[absence.last_crawl_id], absence.last_listed_at)


def _seen_again(turnover: Turnover, moments: Mapping[str, int], found: list[Found]) -> defaultdict[str, list[str]]:
    """By crawl, the ids that were only presumed to have given way, and that it shows to be records of their own."""
    presumed, again = [each for each in found if each.is_presumed], defaultdict(list)
    seen_by = turnover.seen_by(rid for each in presumed for rid in (each.old, each.new)) if presumed else {}
    for each in presumed:
        later = {crawl_id for crawl_id in seen_by[each.old] if moments[crawl_id] > moments[each.crawl_id]}
        # A source may go back and forth between two spellings of one id.
        later &= seen_by[each.new] if each.matched_by == succession.SPELLING else later
        if later:
            again[min(later, key=moments.__getitem__)].append(each.old)
    return again


def _by_crawl(found: Iterable[Found]) -> defaultdict[str, list[Found]]:
    by_crawl = defaultdict(list)
    for each in found:
        by_crawl[each.crawl_id].append(each)
    return by_crawl
