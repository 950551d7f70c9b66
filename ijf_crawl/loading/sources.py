"""Finds crawler packages by their folders, without importing them."""

import ast
import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ijf_crawl import environment
from ijf_crawl.errors import UsageError, suggestion

NAME = re.compile("[a-z][a-z0-9_]*")

# Raise this when `html`, `values` or `tables` read the same bytes differently, or that would pass for the site's edit.
_HELPERS_VERSION = b"3"
_DEMO_CRAWLERS = Path(__file__).parents[1] / "demo" / "crawlers"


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
        """Changes with the crawler's files, which tells a change of parser from a change at the source."""
        return _digest(file.read_bytes() for file in self._files())

    def code_fingerprint(self) -> str:
        """As `fingerprint`, but comments, docstrings and layout do not change it."""
        return _digest(map(_code, self._files()))

    def _files(self) -> list[Path]:
        return sorted([*self.folder.rglob("*.py"), *self.folder.glob("*.json")])


def _digest(contents: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join([_HELPERS_VERSION, *contents])).hexdigest()[:16]


def _code(file: Path) -> bytes:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return file.read_bytes()  # It is not Python, so all of it counts.
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree).encode()


def discover() -> dict[str, Source]:
    """By `<db>/<s>`. As in PATH, the first folder that has a name wins; the bundled one comes last."""
    found: dict[str, Source] = {}
    invented = [_DEMO_CRAWLERS] if environment.is_demo(environment.DATA.folder()) else []
    for folder in [*invented, *environment.CRAWLERS.folders(), environment.bundled("crawlers")]:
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
