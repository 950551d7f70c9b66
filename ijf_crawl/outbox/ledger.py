"""The one record of what was delivered. It holds ids and no text or URL, so a purge has nothing to erase here."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import NamedTuple

import pyarrow as pa

from ijf_crawl.errors import IjfError
from ijf_crawl.store.decisions import STAMPED, Decisions
from ijf_crawl.store.parquet import Row
from ijf_crawl.store.root import Root

#: Each message adds a file. When there are more than this, they are merged into one.
MOST_FILES = 100


class Channel(StrEnum):
    """Each has a folder of its own, so that one need not read the other's files."""

    WATCHES = "watches"
    NOTICES = "notices"


class State(StrEnum):
    """Of one item, such as an event or a failed run, at one destination."""

    DELIVERED = "delivered"
    #: It came before the destination was named.
    SKIPPED = "skipped"
    #: It was delivered and no longer holds, so it is owed again if it comes back.
    WITHDRAWN = "withdrawn"
    #: Of the destination itself: another URL has taken its place.
    REPLACED = "replaced"


class Delivery(NamedTuple):
    #: A watch's id. Notices have none.
    topic: str
    #: The destination's key, which is a hash of its URL.
    destination: str
    #: With no item, the row is about the destination. With no state either, it says only that it is known.
    item: str | None = None
    state: State | None = None


class Message(NamedTuple):
    #: It raises `IjfError` unless the service takes the message.
    send: Callable[[], None]
    #: What is recorded once it has, by item.
    states: Mapping[str, State]


class Sent(NamedTuple):
    #: How many messages were delivered. They are the first ones.
    messages: int
    #: Why the next one was not.
    failure: str | None = None


_SCHEMA = pa.schema([*STAMPED, *((name, pa.string()) for name in Delivery._fields)])


class Outbox:
    """Safe to kill: at worst, the one message that each destination was being sent is sent again."""

    def __init__(self, root: Root | None, channel: Channel, on_fault: Callable[[str], None] | None = None) -> None:
        """A root that cannot be used raises, unless `on_fault` is given. It then goes on as it does with no root."""
        self._root, self._folder, self._on_fault = root, f"outbox/{channel}", on_fault
        self._states: dict[str, dict[str, dict[str, State]]] = {}
        self._replaced: set[tuple[str, str]] = set()
        self._recording = threading.Lock()
        #: What was recorded with no root to store it in. The caller keeps it, and gives it to `restore`.
        self.unstored: list[Delivery] = []
        if root:
            with self._using(root):
                self._read(root, channel)

    def destinations(self, topic: str) -> set[str]:
        """All that the topic has had."""
        return set(self._states.get(topic, ()))

    def states(self, topic: str, destination: str) -> Mapping[str, State]:
        return self._states.get(topic, {}).get(destination, {})

    def is_owed(self, topic: str, destination: str, item: str) -> bool:
        return self.states(topic, destination).get(item) in (None, State.WITHDRAWN)

    def is_replaced(self, topic: str, destination: str) -> bool:
        return (topic, destination) in self._replaced

    def send(self, topic: str, destination: str, messages: Iterable[Message]) -> Sent:
        """Records each message once it is taken, and stops at the first that is not."""
        count = 0
        for message in messages:
            try:
                message.send()
            except IjfError as error:
                return Sent(count, str(error))
            self.record([Delivery(topic, destination, item, state) for item, state in message.states.items()])
            count += 1
        return Sent(count)

    def record(self, deliveries: Sequence[Delivery]) -> None:
        """Stores all of them or none. Several threads may call it."""
        with self._recording:
            if deliveries and self._root:
                with self._using(self._root):
                    self._append(self._root, deliveries)
            if not self._root:
                self.unstored += deliveries
            self._note(deliveries)

    def restore(self, copy: Iterable[Delivery]) -> None:
        """Records what the root lacks of a copy that was kept elsewhere, oldest first."""
        latest = {(each.topic, each.destination, each.item): each for each in copy}.values()
        self.record(
            [each for each in latest if self.states(each.topic, each.destination).get(each.item or "") != each.state]
        )

    def _read(self, root: Root, channel: Channel) -> None:
        paths = sorted(root.fingerprints(self._folder))
        self._note(recorded(root, channel))
        if len(paths) > MOST_FILES:
            # The merged file comes first and the oldest go first, so a kill at any point leaves the same states.
            self._append(root, list(self._deliveries()))
            for path in paths:
                root.remove(path)

    def _append(self, root: Root, deliveries: Sequence[Delivery]) -> None:
        Decisions(root, self._folder, _SCHEMA).append(each._asdict() for each in deliveries)

    def _note(self, deliveries: Iterable[Delivery]) -> None:
        for topic, destination, item, state in deliveries:
            states = self._states.setdefault(topic, {}).setdefault(destination, {})
            if item and state:
                states[item] = state
            elif state is State.REPLACED:
                self._replaced.add((topic, destination))

    def _deliveries(self) -> Iterator[Delivery]:
        for topic, destinations in self._states.items():
            for key, states in destinations.items():
                yield Delivery(topic, key, None, State.REPLACED if self.is_replaced(topic, key) else None)
                yield from (Delivery(topic, key, item, state) for item, state in states.items())

    @contextmanager
    def _using(self, root: Root) -> Iterator[None]:
        try:
            yield
        except (IjfError, OSError) as error:
            fault = str(error)
            if isinstance(error, OSError):
                fault = f"{root.uri}/{self._folder} cannot be used: {error}. Check its permissions and the free space."
            if self._on_fault is None:
                raise IjfError(fault) from error
            self._root = None
            self._on_fault(fault)


def recorded(root: Root, channel: Channel) -> list[Delivery]:
    """Oldest first. Unlike an `Outbox`, it writes nothing."""
    old_folder, of_old_row = _EARLIER_LEDGERS[channel]
    old, rows = (Decisions(root, folder, _SCHEMA).read() for folder in (old_folder, f"outbox/{channel}"))
    return [*map(of_old_row, old), *(_delivery(*(row[name] for name in Delivery._fields)) for row in rows)]


def _delivery(topic: str, destination: str, item: str | None, state: str | None) -> Delivery:
    return Delivery(topic, destination, item, State(state) if state else None)


def _of_earlier_watch(row: Row) -> Delivery:
    state = State.DELIVERED if row["state"] == "told" else row["state"]
    return _delivery(row["watch_id"], row["destination"], row["event_id"], state)


def _of_earlier_notice(row: Row) -> Delivery:
    return Delivery("", row["destination"], row["trouble"], State.WITHDRAWN if row["is_over"] else State.DELIVERED)


#: Where version 0.1 recorded deliveries. Those files are read first, and never changed.
_EARLIER_LEDGERS = {
    Channel.WATCHES: ("watches/told", _of_earlier_watch),
    Channel.NOTICES: ("notices", _of_earlier_notice),
}
