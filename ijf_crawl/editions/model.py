"""An edition is a source's files as they were at one time."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path
from typing import NamedTuple


class Edition(NamedTuple):
    name: str
    #: A day, or a moment. One with no offset is in the source's zone.
    published: date
    #: Puts its files on disk for as long as they are needed. It raises `UsageError` if it cannot.
    files: Callable[[], AbstractContextManager[list[Path]]]


class Unread(NamedTuple):
    """An edition that could not be imported, and why."""

    name: str
    reason: str
