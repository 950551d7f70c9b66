"""Finds a crawl's place in its source's history, where that is not the time at which it ran."""

from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ijf_crawl.history.past import Past
from ijf_crawl.store.parquet import Row

# Two machines' clocks may differ by this much without being wrong.
USUAL_DIFFERENCE = timedelta(minutes=1)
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


def span(as_of: date, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """The earliest place of a file of that day or second, and the end of that day or second, in UTC."""
    if isinstance(as_of, datetime):
        return _in_utc(as_of), _in_utc(as_of.replace(microsecond=0)) + timedelta(seconds=1)
    start, end = (_in_utc(datetime.combine(as_of, bound, zone)) for bound in (time.min, time.max))
    # Times are shown in UTC, so noon there shows the file's own day.
    noon = datetime.combine(as_of, time(12))
    return noon if start <= noon < end else start + timedelta(hours=12), end


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def place_in_history(past: Past, started_at: datetime, now: datetime, as_of: date | None, zone: ZoneInfo) -> Place:
    if as_of:
        earliest, end = span(as_of, zone)
        if end < now or isinstance(as_of, datetime):
            # A file stands after all else that is known of its day, or of its second.
            return Place(max(earliest, past.latest_moment(before=end) or earliest) + _JUST_AFTER - started_at)
    latest = past.latest_moment()
    if latest is None or latest <= now:
        return Place()
    return Place(latest + _JUST_AFTER - started_at, latest if latest > now + USUAL_DIFFERENCE else None)
