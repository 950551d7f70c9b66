"""One run of every watch: find the news, store that it was found, and then send each destination what it lacks."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from ijf_crawl import environment
from ijf_crawl.display import counted
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.outbox.destinations import Destination, urls_in
from ijf_crawl.outbox.ledger import Channel, Delivery, Message, Outbox, State
from ijf_crawl.store.root import AlreadyRunning, Root
from ijf_crawl.store.schemas import utc
from ijf_crawl.warehouse import Connection
from ijf_crawl.warehouse.queries import watching
from ijf_crawl.warehouse.queries.watching import Event
from ijf_crawl.watches import corrections, digest, reading, stored
from ijf_crawl.watches.corrections import Outcomes
from ijf_crawl.watches.digest import Entry
from ijf_crawl.watches.manage import RECENT_DAYS
from ijf_crawl.watches.matching import Matcher, matchers
from ijf_crawl.watches.model import Match, Watch
from ijf_crawl.watches.news import Crawl, News
from ijf_crawl.watches.stored import Findings, Found

WAIT_SECONDS = 60


@dataclass
class Report:
    """In words that hold no URL."""

    #: What was sent, and what waits.
    notes: list[str] = field(default_factory=list)
    #: What could not be sent. The next run tries it again.
    failures: list[str] = field(default_factory=list)


class _Recipient(NamedTuple):
    watch: Watch
    destination: Destination
    #: Safe to show.
    name: str
    #: Events that it has yet to be sent, and takedowns that were delivered to it.
    owed: list[Found]
    takedowns: list[Found]
    states: Mapping[str, State]

    @property
    def all_takedowns(self) -> list[Found]:
        return [*self.takedowns, *(each for each in self.owed if each.change.is_takedown)]


def run(root: Root, wait_seconds: float = WAIT_SECONDS) -> Report:
    """A delivery that fails stops no other, and is in the report."""
    report = Report()
    try:
        stored.erase_removed(root)
    except IjfError as error:
        report.failures.append(f"The URLs of removed watches may not be erased. {error}")
    if not stored.listed(root):
        report.notes.append("There are no watches. `pipe watch add` makes one.")
        return report
    with _alone(root, wait_seconds):
        findings, outbox = Findings(root), Outbox(root, Channel.WATCHES)
        with reading.connected(root) as connection:
            damaged = set(watching.damaged_files(connection))
            report.notes += [
                f"{source} has damaged files, so its events wait until they are restored. `pipe verify` names them."
                for source in sorted(damaged)
                if any(watch.covers(source) for watch in findings.watches)
            ]
            crawls = {source: each for source, each in reading.crawls(connection).items() if source not in damaged}
            matcher = matchers(root, connection, findings.watches)
            _find(connection, findings, matcher, crawls)
            recipients = [
                each
                for watch in findings.watches
                for each in _recipients(root, findings, outbox, watch, set(crawls), report)
            ]
            outcomes = corrections.outcomes(connection, {each for to in recipients for each in to.all_takedowns})
            events = _events(connection, recipients, outcomes)
            digests = [(to, _entries(to, events, outcomes, matcher[to.watch.id])) for to in recipients]
        for recipient, entries in digests:
            _deliver(recipient, entries, outbox, report)
    return report


@contextmanager
def _alone(root: Root, wait_seconds: float) -> Iterator[None]:
    """It waits for another run, which may have begun before the latest crawl was stored."""
    deadline = time.monotonic() + wait_seconds
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(root.claim(f"{stored.FOLDER}/run"))
                break
            except AlreadyRunning:
                if time.monotonic() >= deadline:
                    raise IjfError("Another run of the watches is still going. Run again once it has ended.") from None
                time.sleep(0.5)
            except OSError as error:
                raise IjfError(f"The watches cannot write to {root.uri}: {error}. Check its permissions.") from error
        yield


def _find(
    connection: Connection, findings: Findings, matcher: dict[str, Matcher], sources: dict[str, list[Crawl]]
) -> None:
    """Each event is read once, however many watches there are."""
    fingerprints: dict[str, dict[str, str]] = defaultdict(dict)
    found: dict[str, list[Found]] = defaultdict(list)
    for source, crawls in sources.items():
        watches = [watch for watch in findings.watches if watch.covers(source)]
        every = (News(watch, crawls, findings.past[watch.id], findings.read[watch.id]) for watch in watches)
        if not (behind := {news.watch.id: news for news in every if news.unread}):
            continue
        asking = defaultdict(list)
        for each in watching.candidates(
            connection, source, {key for news in behind.values() for key in news.crawl_ids}
        ):
            for key, news in behind.items():
                if each.event_id not in findings.found[key] and news.has(each):
                    asking[each.event_id].append(key)
        for event in watching.events_by_id(connection, source, asking):
            for key in asking[event.event_id]:
                if matcher[key].reasons(event):
                    found[key].append(Found.of(event))
        for key, news in behind.items():
            fingerprints[key] |= news.unread
    if fingerprints:
        findings.record_found(fingerprints, found)


def _recipients(
    root: Root, findings: Findings, outbox: Outbox, watch: Watch, sources: set[str], report: Report
) -> Iterator[_Recipient]:
    try:
        urls = stored.urls_of(root, watch) if watch.services else urls_in(environment.NOTIFY.text())
    except IjfError as error:
        report.failures.append(f"{watch.name}: {error}")
        return
    if watch.services and not urls:
        report.failures.append(f"{watch.name}: the file of its destinations is missing. Restore it from a backup.")
    elif not urls:
        report.notes.append(
            f"{watch.name}: nobody is told, as {watch.goes_to} is not set. `pipe watch show` has its events."
        )
    destinations = {}
    for number, url in enumerate(urls, 1):
        place = f"destination {number}" if watch.services else f"URL {number} of {watch.goes_to}"
        try:
            destinations[place] = Destination(url)
        except UsageError as error:
            report.failures.append(f"{watch.name}, {place}: {error}")
    if not watch.services:
        _introduce(findings, outbox, watch, {each.key for each in destinations.values()})
    found = [each for each in findings.found[watch.id].values() if each.source in sources]
    for place, destination in destinations.items():
        states = outbox.states(watch.id, destination.key)
        # A takedown that was withdrawn is news again if it comes back.
        owed = [each for each in found if outbox.is_owed(watch.id, destination.key, each.event_id)]
        takedowns = [each for each in found if each.change.is_takedown and states.get(each.event_id) is State.DELIVERED]
        yield _Recipient(watch, destination, f"{watch.name}, {place} ({destination.name})", owed, takedowns, states)


def _introduce(findings: Findings, outbox: Outbox, watch: Watch, current: set[str]) -> None:
    """A new URL in IJF_NOTIFY goes on from one that has left it, as when a token is renewed.

    If none has left, it gets only the recent events that nobody got.
    """
    known = {key: outbox.states(watch.id, key) for key in outbox.destinations(watch.id)}
    if not (new := current - known.keys()):
        return
    if left := {key for key in known.keys() - current if not outbox.is_replaced(watch.id, key)}:
        first, *others = (known[key] for key in sorted(left))
        states = {key: state for key, state in first.items() if all(key in each for each in others)}
    else:
        long_ago = utc(time.time()) - timedelta(RECENT_DAYS)
        states = {key: State.SKIPPED for key, each in findings.found[watch.id].items() if each.at < long_ago}
        states |= {key: State.SKIPPED for each in known.values() for key in each}
    outbox.record(
        [
            *(Delivery(watch.id, destination) for destination in new),
            *(Delivery(watch.id, destination, key, state) for destination in new for key, state in states.items()),
            *(Delivery(watch.id, destination, state=State.REPLACED) for destination in left),
        ]
    )


def _returns(recipient: _Recipient, outcomes: Outcomes) -> set[tuple[str, str]]:
    """Whoever hears of a takedown hears of the record's return, whatever the watch asks for. Each has its source."""
    returns = ((each.source, outcomes.restored.get(each.event_id)) for each in recipient.all_takedowns)
    return {(source, key) for source, key in returns if key and key not in recipient.states}


def _events(connection: Connection, recipients: list[_Recipient], outcomes: Outcomes) -> dict[str, Event]:
    ids = defaultdict(set)
    for recipient in recipients:
        for each in recipient.owed:
            ids[each.source].add(each.event_id)
        for source, key in _returns(recipient, outcomes):
            ids[source].add(key)
    return {each.event_id: each for source in ids for each in watching.events_by_id(connection, source, ids[source])}


def _entries(recipient: _Recipient, events: dict[str, Event], outcomes: Outcomes, matcher: Matcher) -> list[Entry]:
    """Corrections first, and then the events in their order."""
    withdrawn = defaultdict(list)
    for takedown in recipient.takedowns:
        if takedown.event_id in outcomes.withdrawn:
            withdrawn[takedown.uid].append(outcomes.withdrawn[takedown.event_id])
    entries = [
        Entry(digest.of_correction(group), {each.takedown.event_id: State.WITHDRAWN for each in group}, True)
        for group in withdrawn.values()
    ]
    ids = {each.event_id for each in recipient.owed} | {key for _, key in _returns(recipient, outcomes)}
    owed = (events[key] for key in ids & events.keys())
    for event in sorted(owed, key=lambda event: (event.changed_at, event.source, event.rid)):
        text = digest.fitted(Match(event, matcher.reasons(event)), recipient.destination.fits)
        entries.append(Entry(text, {event.event_id: State.DELIVERED}))
    return entries


def _deliver(recipient: _Recipient, entries: list[Entry], outbox: Outbox, report: Report) -> None:
    destination = recipient.destination
    parts = digest.parts_of(recipient.watch, entries, destination.fits)
    messages = (
        Message(
            partial(destination.send, part.title, part.body),
            {key: state for entry in part.entries for key, state in entry.states.items()},
        )
        for part in parts
    )
    sent = outbox.send(recipient.watch.id, destination.key, messages)
    count = sum(len(part.entries) for part in parts[: sent.messages])
    if sent.failure:
        left = counted(len(entries) - count, "event")
        report.failures.append(f"{recipient.name}: {sent.failure} The next run tries again with {left}.")
    else:
        report.notes.append(
            f"{recipient.name}: " + (f"told of {counted(count, 'event')}." if count else "nothing new.")
        )
