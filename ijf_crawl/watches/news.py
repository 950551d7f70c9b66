"""The rule: a watch is told of what the publisher did after the watch began, however and whenever we learn it.

We seldom know when the publisher did a thing, only that it was between two looks at the site. So an event is older
than the watch if the later look is, and otherwise it is news if there was an earlier look. Where there was none, as in
a backfill, only the record's own date can say. Nothing here depends on when the watches ran.
"""

import hashlib
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ijf_crawl.warehouse.queries.watching import Candidate, Change, CurrentCrawl
from ijf_crawl.watches.model import Watch

Days = tuple[date, date]
#: An import with fewer new records than this is no flood, wherever they come from.
_MANY = 50
_MARK_TIME = "%Y%m%dT%H%M%S%f"
#: The last is what version 0.1 wrote in a mark.
_FAILED = ("incomplete", "failed", "False")


class Crawl(CurrentCrawl):
    """A crawl, and what a watch concludes from it."""

    @property
    def mark(self) -> str:
        """How far it has come. A crawl that is resumed gets another, and one that is re-parsed keeps its time."""
        return f"{self.finished_at:{_MARK_TIME}} {self.status}"

    @property
    def is_partial_file(self) -> bool:
        return self.mode == "import" and not self.is_snapshot

    @property
    def is_by_day(self) -> bool:
        return self.mode == "date" and not self.is_snapshot

    @property
    def is_another_table(self) -> bool:
        """As lobbyists' reports are, after their registrations: they have the same days, and no record in common."""
        return self.is_partial_file and not self.known and self.added >= _MANY

    @property
    def is_later_edition(self) -> bool:
        """A file that was imported before, and has since gained some records."""
        return self.is_partial_file and self.known > 0 and (self.added < _MANY or self.added <= self.known)

    @property
    def listed(self) -> Days | None:
        """The days of which it listed every record."""
        if not self.has_listed_all:
            return None
        if self.is_snapshot:
            return date.min, date.max
        if self.is_whole_window:
            return date.min if self.mode == "hist" else self.from_date, self.to_date
        first, last = self.record_days
        return (first, last) if first and last else None


class _Before(NamedTuple):
    """What was known of the site before one crawl."""

    #: When each earlier look was, in the history.
    looks: list[datetime]
    #: The days on which a record would have been seen already, had it been there.
    days: list[Days]


class Start:
    """Where one source stood when one revision of a watch began."""

    def __init__(self, watch: Watch, crawls: list[Crawl]) -> None:
        self.watch, self._crawls = watch, crawls
        self._by_id = {each.crawl_id: each for each in crawls}
        self._before: dict[str, _Before] = {}

    def is_older(self, crawl_id: str, seen_at: datetime) -> bool:
        """Whether we had seen it when the watch began, or a file of an earlier day shows it."""
        crawl = self._by_id[crawl_id]
        return self._is_old_file(crawl) or seen_at <= self._known_until(crawl)

    def may_have_news(self, crawl: Crawl) -> bool:
        return not self.is_older(crawl.crawl_id, crawl.finished_at)

    def has(self, event: Candidate) -> bool:
        if self.is_older(event.crawl_id, event.changed_at):
            return False
        crawl = self._by_id[event.crawl_id]
        # A dated version, like a new record, is an addition to the site, which an earlier look may not have reached.
        if event.change is Change.ADDED or (event.change is Change.CHANGED and crawl.has_dated_versions):
            return self._was_looked_for(event, crawl) or self._is_dated_since(event, crawl)
        previous = self._by_id.get(event.previous_crawl_id or "")
        if previous is None or not self._is_backfill(previous, crawl):
            return True
        if event.change is Change.REMOVED and min(self._known(crawl).looks, default=datetime.max) > previous.moment:
            return False  # Our first look lacked it already.
        return self._was_looked_for(event, crawl)

    def _was_looked_for(self, event: Candidate, crawl: Crawl) -> bool:
        if event.day is None and crawl.is_later_edition:
            return bool(self._known(crawl).looks)
        day = _filed_under(event, crawl)
        return any(first <= day <= last for first, last in self._known(crawl).days)

    def _is_dated_since(self, event: Candidate, crawl: Crawl) -> bool:
        since = self._first_day - timedelta(crawl.lag_days + 1)
        if crawl.is_by_day or self._known(crawl).looks:
            return _filed_under(event, crawl) >= since
        # The records of a whole site may all bear the day on which they were fetched, or a day that is yet to come.
        if not (event.day and event.first_day and event.first_day < since):
            return False
        return since <= event.day <= event.changed_at.date() + timedelta(1)

    def _known(self, crawl: Crawl) -> _Before:
        if crawl.crawl_id not in self._before:
            earlier = [
                each for each in self._crawls if each.moment < crawl.moment and not self._is_backfill(each, crawl)
            ]
            days = [listed for each in earlier if (listed := each.listed)]
            if days and crawl.mode == "import":
                # A file reaches up to the day on which it was made.
                since = (max(last for _, last in days), date.max)
                days = [since] if crawl.is_another_table else [*days, since]
            looks = [each.moment for each in earlier if each.listed]
            self._before[crawl.crawl_id] = _Before(looks, days + self._days_in_hand(crawl, earlier))
        return self._before[crawl.crawl_id]

    def _days_in_hand(self, crawl: Crawl, earlier: list[Crawl]) -> list[Days]:
        """Catching up is no backfill: these are the days around the last that was asked for when the watch began."""
        past = self.watch.past_crawls
        asked = [days for each in [*earlier, crawl] if (days := self._asked(each, past.get(each.archive_id)))]
        later = [days for each in earlier if (days := self._asked(each, each.mark))]
        if crawl.is_snapshot or not (start := asked or later[:1]):
            return []
        reached, reach = max(last for _, last in start), timedelta(crawl.catch_up_days)
        if crawl.to_date - reached > reach:
            return []
        first = min(first for first, _ in start)
        return [(first if reached - first <= reach else reached - reach, date.max)]

    def _asked(self, crawl: Crawl, mark: str | None) -> Days | None:
        """The days that it had listed by that mark, or the few that it had failed to."""
        status = (mark or "").partition(" ")[2]
        if status in _FAILED and crawl.is_by_day and (crawl.to_date - crawl.from_date).days <= crawl.catch_up_days:
            return crawl.from_date, crawl.to_date
        return crawl.listed if mark == crawl.mark or status in ("complete", "True") else None

    def _is_backfill(self, look: Crawl, crawl: Crawl) -> bool:
        """An old file that came after the crawl fills in the past. It does not make a first crawl a later one."""
        is_late = look.archive_id not in self.watch.past_crawls and look.finished_at > crawl.finished_at
        return is_late and self._is_old_file(look)

    def _is_old_file(self, crawl: Crawl) -> bool:
        return crawl.as_of is not None and crawl.as_of < self._first_day

    def _known_until(self, crawl: Crawl) -> datetime:
        """By the crawl's own clock, which need not agree with the watch's."""
        if (mark := self.watch.past_crawls.get(crawl.archive_id)) is None:
            return datetime.min
        return datetime.strptime(mark.partition(" ")[0], _MARK_TIME) if mark else self.watch.began_at

    @cached_property
    def _first_day(self) -> date:
        zone = ZoneInfo(self._crawls[-1].time_zone)
        return self.watch.began_at.replace(tzinfo=UTC).astimezone(zone).date()


class News:
    """Of one source, for one watch. `crawls` are in the order of the history."""

    def __init__(self, watch: Watch, source: str, crawls: list[Crawl]) -> None:
        self.watch, self._source, self._crawls = watch, source, crawls
        self._starts = [Start(each, crawls) for each in watch.revisions]
        #: Those of its crawls that are not wholly older than the watch.
        self.crawl_ids = {each.crawl_id for each in crawls if self._starts[-1].may_have_news(each)}

    def revision_for(self, event: Candidate) -> Watch | None:
        """The watch as it was when the publisher did it. None if that was before the watch, or is not asked for."""
        watch = next((start.watch for start in self._starts if start.has(event)), None)
        return watch if watch and watch.covers(self._source) and watch.wants(event.change) else None

    def is_older(self, crawl_id: str, seen_at: datetime) -> bool:
        return self._starts[-1].is_older(crawl_id, seen_at)

    def unread(self, events: Mapping[str, str], read: Mapping[str, str]) -> dict[Crawl, str]:
        """The crawls to judge again, each with its fingerprint. That covers its `events` and all crawls before it."""
        history, unread = hashlib.sha256(), {}
        for crawl in self._crawls:
            history.update(f"{crawl.archive_id} {crawl.mark} {crawl.listed}".encode())
            if crawl.crawl_id in self.crawl_ids:
                fingerprint = f"{history.hexdigest()[:16]} {events.get(crawl.crawl_id, '')}"
                if read.get(crawl.archive_id) != fingerprint:
                    unread[crawl] = fingerprint
        return unread


def _filed_under(event: Candidate, crawl: Crawl) -> date:
    """A site may file a record under another day than it shows. It is then of the days that were asked for."""
    return min(max(event.day or crawl.from_date, crawl.from_date), crawl.to_date)
