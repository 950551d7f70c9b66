"""Which days of a source are due for a crawl today."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

from ijf_crawl.day_ranges import ranges
from ijf_crawl.engine.model import Status
from ijf_crawl.history.days import Day
from ijf_crawl.protocol import Settings

Range = tuple[date, date]

#: A sensor does not repeat a longer crawl than this on its own.
LONGEST_RETRY_DAYS = 31


def reach(settings: Settings) -> int:
    """How many days before today can be due."""
    return settings.lag_days + max(settings.catch_up_days, settings.lookback_days + 1)


def due(settings: Settings, earliest: date, today: date, states: Mapping[date, Day]) -> list[Range]:
    """Days of the look-back not crawled today, and recent days that are not complete; the latest range first."""
    zone = ZoneInfo(settings.zone_name)

    def why_due(day: date) -> str | None:
        if not (state := states.get(day)):
            return "new"
        if crawl := state.cause:
            # Days that failed before today are asked for apart, or one bad day would turn each later one red.
            has_failed = crawl["status"] != Status.COMPLETE and crawl["mode"] == "date"
            return "failed" if has_failed and _local_day(crawl["started_at"], zone) < today else "new"
        is_in_look_back = (settings.settled_by(today) - day).days <= settings.lookback_days
        is_fresh = state.last_complete and _local_day(state.last_complete["listed_at"], zone) >= today
        return "new" if is_in_look_back and not is_fresh else None

    recent = (today - timedelta(back) for back in range(reach(settings) + 1))
    days = [day for day in recent if earliest <= day <= settings.settled_by(today)]
    runs = [list(run) for why, run in groupby(days, why_due) if why]
    return [(run[-1], run[0]) for run in runs]


def is_worth_retrying(day: Day) -> bool:
    """Of a day that was complete once. A stop at `max_requests` was the operator's choice."""
    crawl = day.failed_recrawl
    if not crawl or crawl["mode"] != "date" or crawl["status"] == Status.STOPPED:
        return False
    return bool((crawl["to_date"] - crawl["from_date"]).days < LONGEST_RETRY_DAYS)


def with_retries(due: list[Range], days: Iterable[date], longest: int = LONGEST_RETRY_DAYS) -> list[Range]:
    """Adds those of `days` that are not due anyway, in ranges of at most `longest` days."""
    others = ranges(day for day in days if not any(first <= day <= last for first, last in due))
    return due + [
        (max(first, last - timedelta(back + longest - 1)), last - timedelta(back))
        for first, last in reversed(others)
        for back in range(0, (last - first).days + 1, longest)
    ]


def sweep(settings: Settings, earliest: date, today: date, swept_down_to: date | None) -> Range | None:
    """The next older days to crawl again. At the earliest day it starts over."""
    newest = settings.settled_by(today) - timedelta(settings.lookback_days + 1)
    last = swept_down_to - timedelta(1) if swept_down_to and swept_down_to > earliest else newest
    if not settings.sweep_days or last < earliest:
        return None
    return max(earliest, last - timedelta(settings.sweep_days - 1)), last


def _local_day(moment: datetime, zone: ZoneInfo) -> date:
    return moment.replace(tzinfo=UTC).astimezone(zone).date()
