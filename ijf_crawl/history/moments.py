"""Finds a crawl's place in its source's history, where that is not the time at which it ran."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from ijf_crawl.history.past import Past
from ijf_crawl.store.parquet import Row

# Two machines' clocks may differ by this much without being wrong.
_USUAL_DIFFERENCE = timedelta(minutes=1)
_JUST_AFTER = timedelta(milliseconds=1)


class Place(NamedTuple):
    #: Added to the crawl's times to order them among those of other crawls.
    shift: timedelta = timedelta()
    #: A stored moment that this machine's clock has yet to reach, by more than is usual.
    in_the_future: datetime | None = None


def last_moment(crawl: Row) -> datetime:
    """An import that is dated by its file takes no time."""
    moment: datetime = crawl["listed_at" if crawl["as_of"] else "finished_at"]
    return moment + timedelta(seconds=crawl["time_shift"])


def place_in_history(past: Past, started_at: datetime, now: datetime, as_of: date | None) -> Place:
    if as_of and as_of < now.date():
        # A file stands after all else that is known of its day.
        noon, end = datetime.combine(as_of, time(12)), datetime.combine(as_of, time.max)
        return Place(max(noon, past.latest_moment(before=end) or noon) + _JUST_AFTER - started_at)
    latest = past.latest_moment()
    if latest is None or latest <= now:
        return Place()
    return Place(latest + _JUST_AFTER - started_at, latest if latest > now + _USUAL_DIFFERENCE else None)
