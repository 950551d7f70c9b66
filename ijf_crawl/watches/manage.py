"""Adds and removes watches, and shows what one has matched."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import PurePosixPath

from ijf_crawl.display import one_line
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.outbox.destinations import Destination, urls_in
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import utc
from ijf_crawl.warehouse.queries import watching
from ijf_crawl.warehouse.queries.questions import of_source
from ijf_crawl.warehouse.queries.watching import Change
from ijf_crawl.watches import reading, stored
from ijf_crawl.watches.matching import matchers
from ijf_crawl.watches.model import Match, Watch
from ijf_crawl.words import Query

RECENT_DAYS = 30
_LONGEST_NAME = 60


def add(
    root: Root,
    name: str,
    *,
    words: str | None = None,
    names: Sequence[str] = (),
    sources: Iterable[str] = (),
    changes: Iterable[str] = (),
    to: Iterable[str] = (),
) -> Watch:
    """Give `words` or `names`. With no URL in `to`, the watch goes to IJF_NOTIFY whenever that is set."""
    name, names = _usable(root, name), [" ".join(each.split()) for each in names if each.strip()]
    if bool(words and words.strip()) == bool(names):
        raise UsageError("A watch looks for words or for names. Give one of the two.")
    if words and not names:
        Query.parse(words)  # It refuses what cannot be looked for.
    urls = urls_in(" ".join(to))
    watch = Watch(
        id=os.urandom(8).hex(),
        name=name,
        added_at=utc(time.time()),
        words=None if names else words,
        names=tuple(dict.fromkeys(names)),
        sources=tuple(dict.fromkeys(sources)),
        changes=tuple(dict.fromkeys(map(_change, changes))),
        services=tuple(Destination(url).name for url in urls),
    )
    with reading.connected(root) as connection:
        for source in watch.sources:
            of_source(connection, source)  # It refuses a source that does not exist.
        crawls = reading.crawls(connection)
        # A crawl that is left out for damage would look new once it is restored.
        past = {PurePosixPath(path).stem: "" for paths in watching.damaged_files(connection).values() for path in paths}
        past |= {
            crawl.archive_id: crawl.fingerprint for source in filter(watch.covers, crawls) for crawl in crawls[source]
        }
        stored.save(root, watch, urls, past)
    return watch


def recent_matches(root: Root, watch: Watch) -> int:
    """How many events of the `RECENT_DAYS` days before it was added match it. After a large import it takes minutes."""
    since = watch.added_at - timedelta(RECENT_DAYS)
    try:
        with reading.connected(root) as connection:
            matcher = matchers(root, connection, [watch])[watch.id]
            return sum(
                bool(matcher.reasons(event))
                for source in filter(watch.covers, reading.crawls(connection))
                for event in watching.events_since(connection, source, since, watch.changes)
            )
    except IjfError as error:
        raise IjfError(f"The watch is added, but its recent matches could not be counted. {error}") from error


def remove(root: Root, name: str) -> Watch:
    """Also erases its destinations."""
    watch = stored.find(root, name)
    stored.delete(root, watch)
    return watch


def matched(root: Root, name: str) -> list[Match]:
    """All that the runs of a watch have found, delivered or not, the latest first. It leaves out what was withdrawn."""
    watch, ids = stored.find(root, name), defaultdict(list)
    for found in stored.Findings(root).found[watch.id].values():
        ids[found.source].append(found.event_id)
    with reading.connected(root) as connection:
        matcher = matchers(root, connection, [watch])[watch.id]
        events = (event for source in ids for event in watching.events_by_id(connection, source, ids[source]))
        matches = [Match(event, matcher.reasons(event)) for event in events]
    return sorted(matches, key=lambda match: (match.event.changed_at, match.event.rid), reverse=True)


def _usable(root: Root, typed: str) -> str:
    name = " ".join(typed.split())
    # A URL in the name's place would be shown and sent.
    if not name or "://" in name or name != one_line(name, _LONGEST_NAME):
        raise UsageError(f"A watch needs a name of up to {_LONGEST_NAME} characters, which is not a URL.")
    if any(watch.name.casefold() == name.casefold() for watch in stored.listed(root)):
        raise UsageError(f"There is already a watch named {name}. Remove it first, or choose another name.")
    return name


def _change(typed: str) -> Change:
    try:
        return Change(typed.lower())
    except ValueError:
        raise UsageError(f"There is no kind of change {typed!r}. Choose from {', '.join(Change)}.") from None
