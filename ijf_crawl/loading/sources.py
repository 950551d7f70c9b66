"""Finds crawler packages by their folders, without importing them."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ijf_crawl import environment
from ijf_crawl.errors import UsageError, suggestion

NAME = re.compile("[a-z][a-z0-9_]*")


@dataclass(frozen=True)
class Source:
    db: str
    s: str
    folder: Path
    #: Makes the crawler, for one that is an object and not a package.
    make: Callable[[], Any] | None = None

    def __str__(self) -> str:
        return f"{self.db}/{self.s}"

    def fingerprint(self) -> str:
        """Changes with the crawler's code, which tells a change of parser from a change at the source."""
        files = sorted([*self.folder.rglob("*.py"), *self.folder.glob("*.json")])
        return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:16]


def discover() -> dict[str, Source]:
    """By `<db>/<s>`. As in PATH, the first folder that has a name wins; the bundled one comes last."""
    found: dict[str, Source] = {}
    for folder in [*environment.CRAWLERS.folders(), environment.bundled("crawlers")]:
        for file in folder.glob("*/*/__init__.py"):
            source = Source(file.parent.parent.name, file.parent.name, file.parent)
            if source.db[0] not in "._" and source.s[0] not in "._":
                found.setdefault(str(source), source)
    return dict(sorted(found.items()))


def find(name: str) -> Source:
    sources = discover()
    if name not in sources:
        raise UsageError(
            f"There is no crawler {name}.{suggestion(name.lower(), sources)} "
            f"`pipe list` shows them all; {environment.CRAWLERS.name} names folders of your own."
        )
    return sources[name]
