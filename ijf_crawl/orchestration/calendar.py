"""Which days of a source are due for a crawl today."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

from ijf_crawl.protocol import Settings
from ijf_crawl.store.parquet import Row

Range = tuple[date, date]


def due(settings: Settings, earliest: date, today: date, crawls: list[Row]) -> list[Range]:
    """Days of the look-back not crawled today, and recent days never covered; the latest range first."""
    zone = ZoneInfo(settings.zone_name)

    def is_due(back: int) -> bool:
        day = today - timedelta(back)
        covering = [c for c in crawls if c["covered_through"] and c["from_date"] <= day <= c["covered_through"]]
        if back > settings.lookback_days + 1:
            return not covering
        return not any(_local_day(crawl["listed_at"], zone) >= today for crawl in covering)

    reach = min(max(settings.catch_up_days, settings.lookback_days + 1), (today - earliest).days)
    return list(_ranges(today, [back for back in range(1, reach + 1) if is_due(back)]))


def sweep(settings: Settings, earliest: date, today: date, swept_down_to: date | None) -> Range | None:
    """The next older days to crawl again. At the earliest day it starts over."""
    newest = today - timedelta(settings.lookback_days + 2)
    last = swept_down_to - timedelta(1) if swept_down_to and swept_down_to > earliest else newest
    if not settings.sweep_days or last < earliest:
        return None
    return max(earliest, last - timedelta(settings.sweep_days - 1)), last


def _ranges(today: date, days_back: list[int]) -> Iterator[Range]:
    for _, run in groupby(enumerate(days_back), lambda pair: pair[1] - pair[0]):
        backs = [back for _, back in run]
        yield today - timedelta(backs[-1]), today - timedelta(backs[0])


def _local_day(moment: datetime, zone: ZoneInfo) -> date:
    return moment.replace(tzinfo=UTC).astimezone(zone).date()
