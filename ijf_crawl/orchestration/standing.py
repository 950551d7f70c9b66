"""How each day of a source stands, going by its stored crawls. It agrees with `coverage`, and needs no warehouse."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from typing import NamedTuple

from ijf_crawl.engine.model import Status
from ijf_crawl.store.parquet import Row

#: A sensor does not repeat a longer crawl than this on its own.
LONGEST_RETRY_DAYS = 31


class Standing(NamedTuple):
    """Of a day that is complete."""

    #: The latest complete crawl that covers it.
    crawl: Row
    #: The latest crawl of it, if that came afterwards and was not complete.
    setback: Row | None = None

    @property
    def is_worth_retrying(self) -> bool:
        """A stop at `max_requests` was the operator's choice."""
        crawl = self.setback
        if not crawl or crawl["mode"] != "date" or crawl["status"] == Status.STOPPED:
            return False
        return bool((crawl["to_date"] - crawl["from_date"]).days < LONGEST_RETRY_DAYS)

    @property
    def is_held_by_wave(self) -> bool:
        return bool(self.setback and self.setback.get("is_wave"))


def complete_days(crawls: Iterable[Row], earliest: date) -> dict[date, Standing]:
    days: dict[date, Standing] = {}
    for crawl in sorted(_without_superseded(crawls), key=lambda crawl: (_asked_at(crawl), crawl["finished_at"])):
        first = max(earliest, crawl["from_date"])
        if crawl["covered_through"]:
            covered = (day for day in each_day(first, crawl["covered_through"]) if covers(crawl, day))
            days |= dict.fromkeys(covered, Standing(crawl))
        elif crawl["is_whole_window"] and crawl["status"] != Status.COMPLETE and _is_live(crawl):
            for day in each_day(first, crawl["to_date"]):
                # A crawl that its own re-parse has fixed is no setback.
                if day in days and days[day].crawl["archive_id"] != crawl["archive_id"]:
                    days[day] = days[day]._replace(setback=crawl)
    return days


def covers(crawl: Row, day: date) -> bool:
    is_within = crawl["covered_through"] and crawl["from_date"] <= day <= crawl["covered_through"]
    return bool(is_within) and not any(run["first"] <= day <= run["last"] for run in crawl.get("uncovered") or ())


def each_day(first: date, last: date) -> Iterator[date]:
    return (first + timedelta(number) for number in range((last - first).days + 1))


def _without_superseded(crawls: Iterable[Row]) -> list[Row]:
    """Of the complete readings of one crawl's responses, only the latest stands."""
    in_order = sorted(crawls, key=lambda crawl: crawl["finished_at"])
    latest = {crawl["archive_id"]: crawl for crawl in in_order if crawl["status"] == Status.COMPLETE}
    return [*latest.values(), *(crawl for crawl in in_order if crawl["status"] != Status.COMPLETE)]


def _is_live(crawl: Row) -> bool:
    return bool(crawl["archive_id"] == crawl["crawl_id"])


def _asked_at(crawl: Row) -> datetime:
    """A re-parse is only as recent as the responses that it read."""
    moment: datetime = crawl["finished_at" if _is_live(crawl) else "listed_at"]
    return moment + timedelta(seconds=crawl.get("time_shift") or 0)
