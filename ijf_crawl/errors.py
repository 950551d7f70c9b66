"""Errors whose message is meant for the user: what happened, where, and what to do next."""

import difflib
from collections.abc import Iterable


class IjfError(Exception):
    """`pipe` prints the message and exits with 1."""


class UsageError(IjfError):
    """The request itself is wrong. `pipe` exits with 2."""


class Interrupted(KeyboardInterrupt):
    """A signal ended the crawl. Its checkpoint is safe."""


def suggestion(word: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]}?" if nearest else ""
