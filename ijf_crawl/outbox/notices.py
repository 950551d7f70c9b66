"""Queues notices for each destination and words their messages, so that one that fails costs the others nothing."""

import html
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from ijf_crawl.display import counted, terminal
from ijf_crawl.outbox.ledger import Message, Outbox, State

if TYPE_CHECKING:  # Each Dagster run loads this module, and Apprise is slow to load.
    from ijf_crawl.outbox.destinations import Destination, Webhook

#: The topic of every notice in the outbox.
TOPIC = ""
MOST_WAITING = 100
_LONGEST_TEXT = 3000
_NOTICES_A_MESSAGE = 5


class Notice(NamedTuple):
    source: str
    headline: str
    text: str
    #: What the outbox knows it by. It holds nothing of a record.
    key: str
    #: The run that it is about. A notice with none is of a health issue, which lasts.
    run_id: str | None = None


@dataclass
class Queue:
    """What waits for one destination. A notice may quote a record, so a queue is never kept under the data root."""

    waiting: list[Notice] = field(default_factory=list)
    #: How many notices found it full.
    dropped: int = 0

    def add(self, notice: Notice) -> None:
        if any(each.key == notice.key for each in self.waiting):
            return
        if len(self.waiting) >= MOST_WAITING:
            self.dropped += bool(notice.run_id)  # A health issue is offered again.
            return
        if (over := len(notice.text) - _LONGEST_TEXT) > 0:
            notice = notice._replace(text=f"{notice.text[:_LONGEST_TEXT]}… ({over:,} more characters are in Dagster)")
        self.waiting.append(notice)

    def add_failures(self, failures: Iterable[Notice]) -> None:
        """For the webhook, which gets the id of every run but only each source's latest reason."""
        runs = {each.key: each for each in [*self.waiting, *failures]}.values()
        latest = {each.source: each for each in runs}
        self.waiting = [each._replace(text=each.text[:_LONGEST_TEXT] * (each is latest[each.source])) for each in runs]

    def messages(self, destination: "Destination") -> Iterator[Message]:
        """A source's notices go together."""
        for source, notices in self._by_source().items():
            for start in range(0, len(notices), _NOTICES_A_MESSAGE):
                batch = notices[start : start + _NOTICES_A_MESSAGE]
                title = f"{source}: " + ", ".join(dict.fromkeys(each.headline for each in batch))
                body = "\n\n".join(each.text for each in batch)
                yield Message(partial(destination.send, title, body), _delivered(batch))
        if self.dropped:
            yield Message(partial(self._send_dropped, destination), {})

    def posts(self, webhook: "Webhook") -> Iterator[Message]:
        for source, runs in self._by_source().items():
            text = terminal(f"{source}: {counted(len(runs), 'run')} failed. The latest:\n{runs[-1].text}")
            # Chat services read <...> as a link or a mention, and the reason may quote a crawled page.
            text = html.escape(text[:_LONGEST_TEXT], quote=False)
            payload = {"text": text, "source": source, "runs": [each.run_id for each in reversed(runs)]}
            yield Message(partial(webhook.post, payload), _delivered(runs))

    def send(self, outbox: Outbox, destination: str, messages: Iterator[Message], until: float) -> str | None:
        """Begins no message after `until` on the monotonic clock. Gives what went wrong."""
        sent = outbox.send(TOPIC, destination, takewhile(lambda _: time.monotonic() < until, messages))
        self.keep_owed(outbox, destination)
        return sent.failure

    def keep_owed(self, outbox: Outbox, destination: str) -> None:
        self.waiting = [each for each in self.waiting if outbox.is_owed(TOPIC, destination, each.key)]

    def _by_source(self) -> dict[str, list[Notice]]:
        notices: dict[str, list[Notice]] = {}
        for each in self.waiting:
            notices.setdefault(each.source, []).append(each)
        return notices

    def _send_dropped(self, destination: "Destination") -> None:
        lost = f"{counted(self.dropped, 'more notice')} came while {MOST_WAITING} were waiting to be sent."
        destination.send("Notices were left out", f"{lost} See the runs and checks in Dagster.")
        self.dropped = 0


def _delivered(notices: list[Notice]) -> dict[str, State]:
    return {each.key: State.DELIVERED for each in notices}
