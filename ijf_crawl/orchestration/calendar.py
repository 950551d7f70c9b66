"""Which days of a source are due for a crawl today."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

from ijf_crawl.orchestration.standing import covers
from ijf_crawl.protocol import Settings
from ijf_crawl.store.parquet import Row

Range = tuple[date, date]


def reach(settings: Settings) -> int:
    """How many days before today can be due."""
    return settings.lag_days + max(settings.catch_up_days, settings.lookback_days + 1)


def due(settings: Settings, earliest: date, today: date, crawls: list[Row]) -> list[Range]:
    """Days of the look-back not crawled today, and recent days never covered; the latest range first."""
    zone = ZoneInfo(settings.zone_name)

    def why_due(day: date) -> str | None:
        covering = [crawl for crawl in crawls if covers(crawl, day)]
        is_in_look_back = (settings.settled_by(today) - day).days <= settings.lookback_days
        if any(not is_in_look_back or _local_day(crawl["listed_at"], zone) >= today for crawl in covering):
            return None
        # Days that failed before today are asked for apart, or one bad day would turn each later one red.
        earlier = (c for c in crawls if c["status"] != "complete" and _local_day(c["started_at"], zone) < today)
        has_failed = any(c["mode"] == "date" and c["from_date"] <= day <= c["to_date"] for c in earlier)
        return "failed" if has_failed and not covering else "new"

    recent = (today - timedelta(back) for back in range(reach(settings) + 1))
    days = [day for day in recent if earliest <= day <= settings.settled_by(today)]
    runs = [list(run) for why, run in groupby(days, why_due) if why]
    return [(run[-1], run[0]) for run in runs]


def ranges(days: Iterable[date]) -> list[Range]:
    """Runs of consecutive days, the latest first."""
    numbered = enumerate(sorted(days, reverse=True))
    runs = [[day for _, day in run] for _, run in groupby(numbered, lambda each: each[1] + timedelta(each[0]))]
    return [(run[-1], run[0]) for run in runs]


def with_retries(due: list[Range], days: Iterable[date], longest: int) -> list[Range]:
    """Adds those of `days` that are not due anyway, in ranges of at most `longest` days."""
    others = ranges(day for day in days if not any(first <= day <= last for first, last in due))
    return due + [
        (max(first, last - timedelta(back + longest - 1)), last - timedelta(back))
        for first, last in others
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
