"""Opens the warehouse for the watches."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from ijf_crawl.errors import IjfError
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse import Connection, Warehouse
from ijf_crawl.warehouse.queries import watching
from ijf_crawl.watches.news import Crawl

log = logging.getLogger(__name__)


@contextmanager
def connected(root: Root) -> Iterator[Connection]:
    """A mistake in a user's model keeps no news back."""
    with Warehouse(root).connect_despite_models(lambda error: log.warning("%s", error)) as connection:
        try:
            yield connection
        except duckdb.Error as error:
            raise IjfError(
                f"The watches cannot read the warehouse: {error}\nRun `pipe build`, then `pipe verify`."
            ) from error


def crawls(connection: Connection) -> dict[str, list[Crawl]]:
    """By source, in the order of the history."""
    found = defaultdict(list)
    for crawl in watching.current_crawls(connection):
        found[crawl.source].append(Crawl(*crawl))
    return found


def sound_crawls(connection: Connection) -> dict[str, list[Crawl]]:
    """Of the sources with no damaged file. The events of the others may be wrong until it is restored."""
    damaged = watching.damaged_files(connection)
    return {source: each for source, each in crawls(connection).items() if source not in damaged}
