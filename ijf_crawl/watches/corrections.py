"""Holds what a watch has found against the history as it is now, which a late crawl or a re-parse may have changed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ijf_crawl.warehouse.queries.watching import Change, PastEvent, Story
from ijf_crawl.watches.news import News
from ijf_crawl.watches.stored import Found, hashes_of

#: An event stands for a state of the record, which lasts until the next of these.
_ENDED_BY = {
    Change.ADDED: {Change.ADDED},
    Change.CHANGED: {Change.CHANGED},
    Change.MISSING: {Change.MISSING, Change.RESTORED},
    Change.REMOVED: {Change.REMOVED, Change.RESTORED},
    Change.RESTORED: {Change.MISSING, Change.RESTORED},
}


class Withdrawn(NamedTuple):
    found: Found
    #: None if a re-parse no longer finds the record.
    record: Story | None


@dataclass
class Review:
    """Keys are those of `Found`. What was found of a purged record is in neither."""

    #: The id that each event has now.
    holding: dict[str, str] = field(default_factory=dict)
    withdrawn: dict[str, Withdrawn] = field(default_factory=dict)
    #: The `restored` events that have ended its takedowns.
    returns: set[str] = field(default_factory=set)

    def include(self, found: Iterable[Found], stories: dict[str, Story], news: News) -> None:
        """Takes in what was found in one source. `stories` are by uid."""
        by_record = defaultdict(list)
        for each in found:
            by_record[stories[each.uid].rid if each.uid in stories else None].append(each)
        self.withdrawn |= {each.key: Withdrawn(each, None) for each in by_record.pop(None, ())}
        for group in by_record.values():
            self._of_record(group, stories[group[0].uid], news)

    def _of_record(self, found: list[Found], record: Story, news: News) -> None:
        by_id = {event.event_id: event for event in record.events}
        same = ((each, by_id[each.event_id]) for each in found if each.event_id in by_id)
        holding = {each.key: event for each, event in same if _bears_out(event, each, news)}
        for each in found:
            if each.key not in holding and (moved := _moved(each, record, news)) and moved not in holding.values():
                holding[each.key] = moved
            if not (event := holding.get(each.key)):
                self.withdrawn[each.key] = Withdrawn(each, record)
                continue
            self.holding[each.key] = event.event_id
            if event.change.is_takedown:
                later = record.events[record.events.index(event) :]
                self.returns.update([each.event_id for each in later if each.change is Change.RESTORED][:1])


def _moved(found: Found, record: Story, news: News) -> PastEvent | None:
    """The same event under another id, as an earlier crawl or file has since turned out to show it first."""
    until = [each for each in record.events if each.moment <= found.moment and each.change in _ENDED_BY[found.change]]
    if not (until and (event := until[-1]).change is found.change and _bears_out(event, found, news)):
        return None
    # Version 0.1 kept nothing to know an edit by, so one from before the watch may be another.
    is_unknown = found.change is Change.CHANGED and not found.differences
    return None if is_unknown and news.is_older(event.crawl_id, event.at) else event


def _bears_out(event: PastEvent, found: Found, news: News) -> bool:
    if found.change is Change.ADDED:
        return not news.is_older(event.crawl_id, event.at)  # A record that was there before the watch is not new.
    return not found.differences or set(found.differences) <= set(hashes_of(event.differences))
