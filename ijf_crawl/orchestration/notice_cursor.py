"""What the `notify` sensor keeps between ticks: how far it has read Dagster's runs, and what waits to be sent."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from ijf_crawl.outbox.ledger import Delivery, State
from ijf_crawl.outbox.notices import TOPIC, Notice, Queue

_FIRST_LOOK_BACK_SECONDS = 3600
#: How the key of a notice about a run begins.
OF_A_RUN = "run:"


@dataclass
class Cursor:
    since: float
    seen_runs: list[str] = field(default_factory=list)
    #: For each check that warned when it last ran, a hash of what it said.
    warnings: dict[str, str] = field(default_factory=dict)
    #: By the destination's key.
    queues: dict[str, Queue] = field(default_factory=dict)
    #: As much of the outbox as keeps a notice from being repeated while the data root cannot be used.
    outbox_copy: list[Delivery] = field(default_factory=list)
    #: Whether this version has yet to store a cursor.
    is_new: bool = True

    @classmethod
    def read(cls, text: str | None) -> "Cursor":
        if not text:
            return cls(time.time() - _FIRST_LOOK_BACK_SECONDS)
        saved = json.loads(text)
        if "outboxes" in saved:
            saved = _of_version_0_1(saved)
        queues = {
            key: Queue([Notice(*each) for each in queue["waiting"]], queue["dropped"])
            for key, queue in saved["queues"].items()
        }
        copy = [Delivery(topic, key, item, State(state)) for topic, key, item, state in saved["outbox_copy"]]
        return cls(**saved | {"queues": queues, "outbox_copy": copy})

    def __str__(self) -> str:
        return json.dumps(asdict(self))


def _of_version_0_1(saved: dict[str, Any]) -> dict[str, Any]:
    """It listed the health issues that were delivered or waiting, and gave a run's notice no key."""
    queues, copy = {}, []
    for destination, box in saved.pop("outboxes").items():
        waiting = [
            (source, headline, text, key or OF_A_RUN + hashlib.sha256(f"{source} {text}".encode()).hexdigest()[:16])
            for source, headline, text, key in box["waiting"]
        ]
        queues[destination] = {"waiting": waiting, "dropped": box["dropped"]}
        delivered = set(box["known"]) - {key for *_, key in waiting}
        copy += [(TOPIC, destination, key, State.DELIVERED) for key in sorted(delivered)]
    return saved | {"queues": queues, "outbox_copy": copy}
