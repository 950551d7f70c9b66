"""Finds which records succeed others, crawl by crawl, from the histories of their ids.

What is decided at a crawl rests only on that crawl and earlier ones, so a build begins at the first that has changed.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from functools import partial
from typing import Any, NamedTuple

from ijf_crawl.changes import succession
from ijf_crawl.changes.lines import Lines, Stretch
from ijf_crawl.changes.succession import Candidate, Rarity
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.warehouse.sql import texts_table

log = logging.getLogger(__name__)

#: What `Successions` must be shown, as it is for each id alone.
READS = ("steps.sightings", "steps.counted_crawls", "steps.events", "steps.absences", "steps.placed_sightings")

_TURNOVER = """
    SELECT
        crawl_id, bit_xor(hash(rid, change))::VARCHAR, count(*) FILTER (change = 'added'),
        count(*) FILTER (change = 'missing')
    FROM steps.events WHERE change IN ('added', 'missing', 'restored') GROUP BY crawl_id
"""
_ABSENCES = """
    SELECT rid, crawl_id, last_crawl_id, next_crawl_id, last_rdate::DATE
    FROM steps.absences WHERE nth = 1 ORDER BY rid
"""
_GAINS = """
    CREATE OR REPLACE TEMPORARY TABLE gains AS
    SELECT DISTINCT rid, crawl_id, change, rdate::DATE AS day, visible_hash, moment, code
    FROM steps.sightings JOIN steps.events USING (rid, crawl_id) JOIN steps.counted_crawls USING (crawl_id)
    WHERE change IN ('added', 'restored') AND crawl_id IN (SELECT unnest(?))
"""
_NUMBER = f"nullif(regexp_extract(rid, '{succession.SERIAL_NUMBER.pattern}'), '')"
_CLUES = f"""
    SELECT crawl_id, list(DISTINCT day), list({_NUMBER}) FILTER ({_NUMBER} IN (SELECT {_NUMBER} FROM wanted))
    FROM gains GROUP BY crawl_id
"""
# A crawl that proves no absence may still show that an id has given way to another.
_REPLACED = f"""
    WITH known AS NOT MATERIALIZED (
        SELECT rid, rdate::DATE AS day, visible_hash, code
        FROM steps.sightings JOIN steps.counted_crawls USING (crawl_id)
    ),
    placed AS NOT MATERIALIZED (
        SELECT sighting.*, records, is_import
        FROM steps.placed_sightings AS sighting JOIN steps.counted_crawls USING (crawl_id)
        WHERE NOT is_continued OR ends_run
    ),
    later_editions AS (
        SELECT placed.crawl_id AS earlier, later.crawl_id
        FROM placed JOIN steps.counted_crawls AS later ON later.crawl_id = next_crawl_id
        WHERE placed.is_import AND later.is_import AND later.is_complete AND NOT later.proves_absence
            AND later.crawl_id IN (SELECT crawl_id FROM gains)
        GROUP BY ALL HAVING count(DISTINCT rid) >= max(placed.records) / 2
    ),
    suspects AS (
        SELECT known.rid, gains.crawl_id, false AS is_dropped_row
        FROM known JOIN gains
            ON {succession.ID_KEY_SQL.format("known.rid")} = {succession.ID_KEY_SQL.format("gains.rid")}
            AND known.day IS NOT DISTINCT FROM gains.day AND known.rid <> gains.rid
        UNION
        SELECT known.rid, gained.crawl_id, false
        FROM known JOIN (SELECT DISTINCT crawl_id, day, visible_hash, code FROM gains) AS gained
            ON known.visible_hash = gained.visible_hash AND known.day IS NOT DISTINCT FROM gained.day
            AND known.code <> gained.code
        UNION
        SELECT rid, later_editions.crawl_id, true FROM placed JOIN later_editions ON earlier = placed.crawl_id
    )
    SELECT suspects.crawl_id, rid, placed.crawl_id, bool_or(is_dropped_row)
    FROM suspects JOIN placed USING (rid) JOIN steps.counted_crawls AS crawl ON crawl.crawl_id = suspects.crawl_id
    WHERE placed.listed_at < moment AND moment < coalesce(next_listed_at, 'infinity')
        AND suspects.crawl_id NOT IN (placed.crawl_id, coalesce(next_crawl_id, ''))
    GROUP BY ALL ORDER BY ALL
"""
_CONTENTS = """
    SELECT DISTINCT ON (rid) rid, rdate, fields::VARCHAR, text
    FROM steps.sightings SEMI JOIN wanted USING (rid, crawl_id)
    ORDER BY rid, has_failed_page, pass_number DESC
"""
_SAMPLE = """
    SELECT DISTINCT ON (rid) crawl_id, rid, rdate, fields::VARCHAR, text
    FROM steps.sightings
    SEMI JOIN (FROM steps.events WHERE change = 'added' AND hash(rid) % ? = 0) USING (rid, crawl_id)
    ORDER BY rid, has_failed_page, pass_number
"""
_SEEN_BY = "SELECT rid, list(DISTINCT crawl_id) FROM steps.placed_sightings SEMI JOIN wanted USING (rid) GROUP BY rid"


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


class _Absence(NamedTuple):
    rid: str
    crawl_id: str
    last_crawl_id: str
    next_crawl_id: str | None
    day: date | None

    @property
    def clues(self) -> list[object]:
        """A record that returns under another id has one of these in common with it."""
        return [self.day, *succession.SERIAL_NUMBER.findall(self.rid)[:1]]


class Successions:
    def __init__(self, connection: Connection, moments: Mapping[str, int]) -> None:
        """`moments` has the crawls that count, in their order."""
        self._connection, self._moments = connection, moments
        self._turnover = {crawl_id: facts for crawl_id, *facts in connection.execute(_TURNOVER).fetchall()}
        self._lost: defaultdict[str, list[_Absence]] = defaultdict(list)
        self._regained: defaultdict[str | None, list[str]] = defaultdict(list)
        if any(lost for _, _, lost in self._turnover.values()):
            for absence in map(_Absence._make, connection.execute(_ABSENCES).fetchall()):
                self._lost[absence.crawl_id].append(absence)
                self._regained[absence.next_crawl_id].append(absence.rid)
        self._samples: dict[int, list[Any]] = {}

    def fingerprint(self, crawl_id: str) -> str:
        """Of what the crawl lost and gained. A later crawl can withdraw a loss, by showing that a record only moved."""
        return str(self._turnover.get(crawl_id))

    def decide(self, earlier: list[Found], crawl_ids: list[str]) -> list[Found]:
        """Decides for these crawls, the latest ones. `earlier` has what was decided for the others."""
        with_gains = self._find_gains(crawl_ids)
        if not with_gains:
            return earlier
        replaced = defaultdict(list)
        for crawl_id, *facts in self._connection.execute(_REPLACED).fetchall():
            replaced[crawl_id].append(facts)
        found, lines, missing, undecided = _by_crawl(earlier), Lines(), dict[str, _Absence](), set(crawl_ids)
        self._successors = {(each.new, each.gained_by) for each in earlier}
        for crawl_id in self._moments:
            for rid in self._regained[crawl_id]:
                missing.pop(rid, None)
            if crawl_id in undecided and (
                self._lost[crawl_id] or (crawl_id in with_gains and (missing or replaced[crawl_id]))
            ):
                found[crawl_id] = self._at(crawl_id, missing, replaced[crawl_id], lines)
            self._replay(crawl_id, found[crawl_id], self._regained[crawl_id], lines)
            missing |= {each.rid: each for each in self._lost[crawl_id]}
            for each in found[crawl_id]:
                missing.pop(each.old, None)
        return [each for crawl_id in self._moments for each in found[crawl_id]]

    def stretches(self, found: list[Found]) -> list[Stretch]:
        by_crawl, lines, seen_again = _by_crawl(found), Lines(), self._seen_again(found)
        for crawl_id in self._moments if found else ():
            self._replay(crawl_id, by_crawl[crawl_id], [*self._regained[crawl_id], *seen_again[crawl_id]], lines)
        return lines.stretches()

    def _replay(self, crawl_id: str, found: list[Found], regained: list[str], lines: Lines) -> None:
        for absence in self._lost[crawl_id]:
            lines.lose(absence.rid)
        for each in found:
            lines.succeed(each.old, each.new, self._moments[each.gained_by], each.matched_by, each.is_return)
        for rid in sorted(set(regained) - {each.new for each in found}):
            lines.regain(rid, self._moments[crawl_id])

    def _find_gains(self, crawl_ids: list[str]) -> set[str]:
        """A crawl may lose a record whose new id was first seen by one that could prove no loss."""
        lost = [self._moments[each.last_crawl_id] for crawl_id in crawl_ids for each in self._lost[crawl_id]]
        since = min([*lost, *(self._moments[crawl_id] - 1 for crawl_id in crawl_ids[:1])], default=None)
        if since is None:
            return set()
        since = max(since, next(iter(self._moments.values())))
        with_gains = {
            crawl_id
            for crawl_id, moment in self._moments.items()
            if moment > since and (self._regained[crawl_id] or self._turnover.get(crawl_id, [0, 0])[1])
        }
        self._clues: defaultdict[str, set[object]] = defaultdict(set)
        if with_gains:
            self._connection.execute(_GAINS, [sorted(with_gains)])
            self._connection.register(
                "wanted", texts_table(rid=[each.rid for lost in self._lost.values() for each in lost])
            )
            for crawl_id, days, numbers in self._connection.execute(_CLUES).fetchall():
                self._clues[crawl_id] = {*days, *(numbers or ())}
        return with_gains

    def _at(self, crawl_id: str, missing: dict[str, _Absence], replaced: list[Any], lines: Lines) -> list[Found]:
        moment, moments = self._moments[crawl_id], self._moments
        absent = {each.rid: each for each in self._lost[crawl_id] if not lines.is_succeeded(each.rid)}
        clues = self._clues[crawl_id]
        earlier = {
            rid: each
            for rid, each in missing.items()
            if not clues.isdisjoint(each.clues) and not lines.is_succeeded(rid)
        }
        presumed = [
            each for each in replaced if not (each[0] in absent or each[0] in missing or lines.is_succeeded(each[0]))
        ]
        last_seen = {rid: each.last_crawl_id for rid, each in (absent | earlier).items()}
        last_seen |= {rid: last for rid, last, _ in presumed}
        if not last_seen:
            return []
        lost_days = {each.day for each in absent.values()}
        since = min((moments[each.last_crawl_id] for each in absent.values()), default=moment)
        crawls = [each for each in self._clues if since < moments[each] < moment and self._clues[each] & lost_days]
        select = (
            "SELECT rid, crawl_id, change, day FROM gains WHERE crawl_id IN (SELECT unnest(?)) ORDER BY moment, rid"
        )
        gained = {
            rid: by
            for rid, by, change, day in self._connection.execute(select, [[*crawls, crawl_id]]).fetchall()
            if (change == "added") != lines.is_succeeded(rid) and (rid, by) not in self._successors
            if by == crawl_id or (day in lost_days and rid not in missing and rid not in absent)
        }
        if not gained:
            return []
        contents = self._contents(last_seen | gained) if succession.is_within_limit(last_seen, gained) else {}
        just_lost = {*absent, *(rid for rid, _, is_dropped_row in presumed if is_dropped_row)}
        sides = (just_lost, last_seen.keys() - just_lost, gained)
        lost, others, new_ones = ([contents.get(rid) or Candidate(rid) for rid in sorted(side)] for side in sides)
        found = [
            Found(crawl_id, old, new, gained[new], matched_by, old in earlier, old not in absent and old not in earlier)
            for old, new, matched_by in succession.pairs(lost, others, new_ones, partial(self._rarity, crawl_id))
            # Two ids that one crawl listed are two records.
            if moments[last_seen[old]] < moments[gained[new]]
        ]
        self._successors |= {(each.new, each.gained_by) for each in found}
        return found

    def _contents(self, seen_by: dict[str, str]) -> dict[str, Candidate]:
        self._connection.register("wanted", texts_table(rid=seen_by.keys(), crawl_id=seen_by.values()))
        return {row[0]: Candidate(*row) for row in self._connection.execute(_CONTENTS).fetchall()}

    def _rarity(self, crawl_id: str) -> Rarity:
        earlier = {each for each, moment in self._moments.items() if moment < self._moments[crawl_id]}
        one_in = succession.sampled_one_in(sum(self._turnover[each][1] for each in earlier & self._turnover.keys()))
        if one_in not in self._samples:
            self._samples = {one_in: self._connection.execute(_SAMPLE, [one_in]).fetchall()}
        return Rarity(Candidate(*row) for added_by, *row in self._samples[one_in] if added_by in earlier)

    def _seen_again(self, found: list[Found]) -> defaultdict[str, list[str]]:
        """By crawl, the ids that were only presumed to have given way, and that it shows to be records of their own."""
        presumed, again = [each for each in found if each.is_presumed], defaultdict(list)
        if presumed:
            self._connection.register(
                "wanted", texts_table(rid=[rid for each in presumed for rid in (each.old, each.new)])
            )
            seen_by = dict(self._connection.execute(_SEEN_BY).fetchall())
            for each in presumed:
                later = {crawl for crawl in seen_by[each.old] if self._moments[crawl] > self._moments[each.crawl_id]}
                # A source may go back and forth between two spellings of one id.
                later &= set(seen_by[each.new]) if each.matched_by == succession.SPELLING else later
                if later:
                    again[min(later, key=self._moments.__getitem__)].append(each.old)
        return again


def _by_crawl(found: Iterable[Found]) -> defaultdict[str, list[Found]]:
    by_crawl = defaultdict(list)
    for each in found:
        by_crawl[each.crawl_id].append(each)
    return by_crawl
