"""Decides which events are news to a watch, and which belong to the past, a backfill or a re-parse."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from ijf_crawl.warehouse.queries.watching import Candidate, Change, CurrentCrawl
from ijf_crawl.watches.model import Watch

Days = tuple[date, date]
#: An import with fewer new records than this is no flood, wherever they come from.
_MANY = 50


class Crawl(CurrentCrawl):
    """A crawl, and what a watch concludes from it."""

    @property
    def is_partial_file(self) -> bool:
        return self.mode == "import" and not self.is_snapshot

    @property
    def is_another_table(self) -> bool:
        """As lobbyists' reports are, after their registrations: they have the same days, and no record in common."""
        return self.is_partial_file and not self.known and self.added >= _MANY

    @property
    def is_later_edition(self) -> bool:
        """A file that was imported before, and has since gained some records."""
        return self.known > 0 and (self.added < _MANY or self.added <= self.known)

    @property
    def fingerprint(self) -> str:
        """It changes when the crawl is resumed, or when a re-parse makes it complete. No other re-parse is news."""
        return f"{self.finished_at:%Y%m%dT%H%M%S%f} {self.is_complete}"

    @property
    def covered(self) -> Days | None:
        if self.is_snapshot:
            return date.min, date.max
        if self.is_whole_window:
            return date.min if self.mode == "hist" else self.from_date, self.to_date
        first, last = self.record_days
        return (first, last) if first and last else None


@dataclass
class News:
    """Of one source, for one watch. Progress is a set of crawls and not a time, so a late crawl is not passed over."""

    watch: Watch
    #: In the order in which they ended.
    crawls: list[Crawl]
    #: Stamps of the crawls that were stored before the watch was added, and of all that it has read.
    past: Mapping[str, str]
    read: Mapping[str, str]
    _new_days: dict[str, list[Days]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.unread = {
            each.archive_id: each.fingerprint
            for each in self.crawls
            if self.read.get(each.archive_id) != each.fingerprint
        }
        self._by_id = {each.crawl_id: each for each in self.crawls}
        current = [each for each in self.crawls if not self._is_old_file(each)]
        self._fresh = {each.crawl_id for each in current if each.archive_id in self.unread}
        began = min((self._by_id[key].started_at for key in self._fresh), default=datetime.max)
        others = [each for each in current if self._fresh and each.archive_id not in self.past]
        # A crawl that is stored late changes the events of those that ended while it ran.
        self._overlapping = {each.crawl_id for each in others if each.finished_at > began}
        # A record that was added without one of its pages may match now that the page has come.
        self._partial = {each.crawl_id: set(each.partial_rids) for each in others if each.partial_rids}
        self.crawl_ids = {*self._fresh, *self._overlapping, *self._partial}

    def has(self, event: Candidate) -> bool:
        if event.crawl_id not in self.crawl_ids or not self.watch.wants(change := event.change):
            return False
        crawl, is_added = self._by_id[event.crawl_id], change is Change.ADDED
        is_read_again = (
            event.rid in self._partial.get(crawl.crawl_id, ()) if is_added else crawl.crawl_id in self._overlapping
        )
        if not (crawl.crawl_id in self._fresh or is_read_again):
            return False
        if crawl.archive_id in self.past and event.changed_at < self.watch.added_at:
            return False
        previous = self._by_id.get(event.previous_crawl_id or "")
        if previous and self._is_old_file(previous) and previous.finished_at > crawl.finished_at:
            return False
        if is_added and crawl.is_partial_file and event.day is None and crawl.is_later_edition:
            return True
        if is_added or (change is Change.CHANGED and crawl.has_dated_versions):
            # A site may file a record under another day than it shows. It is then of the days that were asked for.
            day = min(max(event.day or crawl.from_date, crawl.from_date), crawl.to_date)
            return any(first <= day <= last for first, last in self._days_with_news(crawl))
        return True

    def _is_old_file(self, crawl: Crawl) -> bool:
        return crawl.as_of is not None and crawl.as_of < self.watch.added_at.date()

    def _days_with_news(self, crawl: Crawl) -> list[Days]:
        """The days under which a record that this crawl is the first to see is new on the site, not only to us."""
        if crawl.crawl_id not in self._new_days:
            earlier = [each for each in self.crawls if each.is_complete and each.finished_at <= crawl.started_at]
            days = [each.covered for each in earlier if each.covered and each is not crawl]
            if days and crawl.mode == "import":
                since = (max(last for _, last in days), date.max)
                days = [since] if crawl.is_another_table else [*days, since]
            # Records of a dataset or a whole site may bear the day on which they were fetched.
            if days or (crawl.mode == "date" and not crawl.is_snapshot):
                days.append((self.watch.added_at.date() - timedelta(crawl.lag_days + 1), date.max))
            # The source goes on from where it stood when the watch began, as after some days' rest.
            start = [each for each in earlier if each.archive_id in self.past] or earlier[:1]
            reached = max((each.covered[1] for each in start if each.covered), default=None)
            if reached and (crawl.to_date - reached).days <= crawl.catch_up_days:
                days.append((reached, date.max))
            self._new_days[crawl.crawl_id] = days
        return self._new_days[crawl.crawl_id]
