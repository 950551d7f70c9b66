"""Finds each watch's news, and reviews what it found before."""

from collections import defaultdict
from collections.abc import Iterable

from ijf_crawl.warehouse import Connection
from ijf_crawl.warehouse.queries import watching
from ijf_crawl.watches.corrections import Review
from ijf_crawl.watches.matching import Matchers
from ijf_crawl.watches.model import Watch
from ijf_crawl.watches.news import Crawl, News
from ijf_crawl.watches.stored import Findings, Found


def review(
    connection: Connection, findings: Findings, watches: Iterable[Watch], sources: dict[str, list[Crawl]]
) -> dict[str, Review]:
    """By the watch's id."""
    reviews, purged = {watch.id: Review() for watch in watches}, watching.purged(connection)
    found: dict[str, dict[Watch, list[Found]]] = defaultdict(lambda: defaultdict(list))
    for watch in watches:
        for each in findings.found[watch.id].values():
            if each.source in sources and each.uid not in purged:
                found[each.source][watch].append(each)
    for source, by_watch in found.items():
        stories = watching.stories(connection, source, {each.uid for group in by_watch.values() for each in group})
        for watch, group in by_watch.items():
            reviews[watch.id].include(group, stories, News(watch, source, sources[source]))
    return reviews


def find(
    connection: Connection, findings: Findings, matchers: Matchers, sources: dict[str, list[Crawl]]
) -> dict[str, Review]:
    """Stores what is new, and gives the review that has it."""
    reviews = review(connection, findings, findings.watches, sources)
    read: dict[str, dict[str, str]] = defaultdict(dict)
    found: dict[str, list[Found]] = defaultdict(list)
    for source, crawls in sources.items():
        every = [News(watch, source, crawls) for watch in findings.watches if watch.has_covered(source)]
        events = watching.fingerprints(connection, source, {key for news in every for key in news.crawl_ids})
        unread = {news: news.unread(events, findings.read[news.watch.id]) for news in every}
        asking = _news(connection, source, unread, reviews)
        for event in watching.events_by_id(connection, source, asking):
            for watch in asking[event.event_id]:
                if matchers.of(watch).reasons(event):
                    found[watch.id].append(findings.entry_for(watch, event))
        for news, fingerprints in unread.items():
            for crawl, fingerprint in fingerprints.items():
                read[news.watch.id][crawl.archive_id] = fingerprint
    findings.record(read, found)
    if found:
        reviews = review(connection, findings, findings.watches, sources)
    if returns := _returns(connection, findings, reviews):
        findings.record({}, returns)
        reviews = review(connection, findings, findings.watches, sources)
    return reviews


def _news(
    connection: Connection, source: str, unread: dict[News, dict[Crawl, str]], reviews: dict[str, Review]
) -> dict[str, list[Watch]]:
    """By event, the watches to which it is news. Each event is read once, however many watches there are."""
    readers, asking = defaultdict(list), defaultdict(list)
    for news, crawls in unread.items():
        known = set(reviews[news.watch.id].holding.values())
        for crawl in crawls:
            readers[crawl.crawl_id].append((news, known))
    for event in watching.candidates(connection, source, readers):
        for news, known in readers[event.crawl_id]:
            if event.event_id not in known and (watch := news.revision_for(event)):
                asking[event.event_id].append(watch)
    return asking


def _returns(connection: Connection, findings: Findings, reviews: dict[str, Review]) -> dict[str, list[Found]]:
    """Whoever hears of a takedown hears of the record's return, whatever the watch asks for."""
    found = defaultdict(list)
    for watch in findings.watches:
        if ids := reviews[watch.id].returns - set(reviews[watch.id].holding.values()):
            for source in {each.source for each in findings.found[watch.id].values()}:
                for event in watching.events_by_id(connection, source, ids):
                    found[watch.id].append(findings.entry_for(watch, event))
    return found
