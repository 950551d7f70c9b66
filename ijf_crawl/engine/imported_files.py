"""Finds which of a source's tables each imported file is, and so under which label the crawler is given it."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from ijf_crawl.display import one_line
from ijf_crawl.engine import plan as plans
from ijf_crawl.engine.plan import Plan
from ijf_crawl.errors import UsageError
from ijf_crawl.fetch.call import Call, prepare
from ijf_crawl.fetch.decode import decoded
from ijf_crawl.fetch.response import FetchError
from ijf_crawl.loading.hooks import CrawlerError, Hooks
from ijf_crawl.loading.loader import Crawler, loaded
from ijf_crawl.protocol import Data, Download, Edge, Rejected, Request, Settings
from ijf_crawl.protocol.context import CURRENT, WARNINGS, Current, file_name, file_stem
from ijf_crawl.protocol.tables import NoHeader
from ijf_crawl.protocol.unread import UNREAD, Unread
from ijf_crawl.store.fetch import IMPORTED

#: A `seed` that has not ended by then is paging, and is not naming files.
_MOST_SEED_CALLS = 50


class Table(NamedTuple):
    label: str
    query: str | None = None
    stream: bool = True
    #: Where the crawler downloads it, if a seed says so.
    url: str = ""

    def is_named(self, name: str) -> bool:
        """The file's name may be in the query string, as in `?file=awards.zip`."""
        parts = unquote(self.url).replace("&", "=").split("=")
        return bool(self.url) and file_stem(name) in map(file_stem, [file_name(self.url), *parts[1:]])


def tables_of(crawler: Crawler) -> list[Table]:
    """Those that the crawler declares, or else the files that its `seed` asks for. None if it reads no files."""
    if labels := crawler.settings.import_labels:
        return [*map(Table, labels)]
    tables: list[Table] = []
    with loaded(crawler.source) as fresh, suppress(CrawlerError):  # A crawl would report why `seed` fails.
        hooks = Hooks(fresh, fresh.settings, offline=True)
        scheduler = hooks.scheduler(plans.plan(fresh, hist=True).scheduler)
        for scheduler.seeds in range(_MOST_SEED_CALLS):
            if (edges := hooks.seed_now(scheduler)) is None:
                return [table for table in tables if table.stream or fresh.settings.snapshot]
            listings = ((edge, call) for edge, call in edges if edge.listing is not False and not edge.p_rid)
            tables += (Table(str(edge.label), edge.query, edge.stream, call.url) for edge, call in listings)
    return []


def require_tables(crawler: Crawler) -> list[Table]:
    if not (tables := tables_of(crawler)):
        raise UsageError(f"{crawler.source} reads no files. Give it Settings(import_label=...), or crawl it.")
    return tables


def with_tables(crawler: Crawler, plan: Plan, files: Sequence[Path]) -> Plan:
    """A file is known by its name if the crawler downloads one of that name, and else by what the crawler can read."""
    tables, found, misfits = require_tables(crawler), dict[str, Table](), dict[str, list[Exception]]()
    kinds = {table.label: table for table in tables}
    for name, file in zip(plan.file_names, files, strict=True):
        fitting = [table for table in tables if table.is_named(name)]
        if len(fitting) != 1:
            is_obvious = len(kinds) == len(files) == 1
            errors = {each: None if is_obvious else _error(crawler, plan, each, name, file) for each in kinds.values()}
            fitting = [table for table, error in errors.items() if not error]
            misfits[name] = [*filter(None, errors.values())]
        if len(fitting) > 1:
            raise UsageError(_ambiguity(name, fitting))
        found |= dict.fromkeys([name], fitting[0]) if fitting else {}
    has_every_table = kinds.keys() <= {table.label for table in found.values()}
    for name in [name for name in plan.file_names if name not in found]:
        if has_every_table and all(map(_is_another_table, misfits[name])):
            continue
        if len(kinds) > 1:
            causes = (
                f"\n  As {label}: {one_line(str(why), 400)}" for label, why in zip(kinds, misfits[name], strict=True)
            )
            raise UsageError(
                f"{name} is none of the tables of {crawler.source}. Nothing was imported. "
                f"Check that it is the right file and is whole, or leave it out.{''.join(causes)}"
            )
        found[name] = tables[0]  # Its import fails, and says why.
    read_as = {
        name: {"label": table.label, "query": _query(name, table, tables, found), "stream": table.stream}
        for name in plan.file_names
        if (table := found.get(name))
    }
    return dataclasses.replace(plan, read_as=read_as)


def import_edges(plan: Plan, settings: Settings) -> list[tuple[Edge, Call]]:
    """Stands in for `seed` when files are imported."""
    # Formats 1 and 2 had one file to an import, and one label to a source.
    read_as = plan.read_as or {plan.file_name: {"label": (*settings.import_labels, "file")[0], "stream": True}}
    edges = [Edge(req=_request(name), **how) for name, how in read_as.items()]
    return [(edge, prepare(edge.req, stream=edge.stream)) for edge in edges]


def imported_name(url: str) -> str:
    return unquote(url.removeprefix(IMPORTED))


def _request(name: str) -> Request:
    return Request("GET", IMPORTED + quote(name))


def _query(name: str, table: Table, tables: list[Table], found: dict[str, Table]) -> str | None:
    """The seed's own, where it is known which seed the file stands for. Each of several files needs one to itself."""
    is_known = table.is_named(name) or sum(each.label == table.label for each in tables) == 1
    if table.query and is_known and [*found.values()].count(table) == 1:
        return table.query
    return name if len(found) > 1 else None


def _error(crawler: Crawler, plan: Plan, table: Table, name: str, file: Path) -> Exception | None:
    """Why the crawler cannot read the file's first section as that table."""

    def read_first_section(hooks: Hooks) -> None:
        edge = Edge(table.label, _request(name), query=table.query, stream=table.stream)
        CURRENT.set(Current(edge.req.url, 200, {}, edge, 0, hooks.scheduler(plan.scheduler)))
        WARNINGS.set([])
        UNREAD.set(Unread(has_rows=True))
        limit, encoding = hooks.settings.max_bytes, hooks.settings.encoding
        body = Download(file) if table.stream else decoded(file.read_bytes(), "", limit, encoding)
        next(hooks.sections(Data(table.label, body)), None)

    with loaded(crawler.source) as fresh:
        try:
            copy_context().run(read_first_section, Hooks(fresh, fresh.settings, offline=True))
        except (CrawlerError, Rejected, FetchError) as error:
            return error
    return None


def _is_another_table(error: Exception) -> bool:
    """A file that is empty, is damaged or lacks just one column is more likely the source's own, and must fail."""
    return isinstance(cause := error.__cause__, NoHeader) and not cause.is_empty and len(cause.missing) > 1


def _ambiguity(name: str, tables: list[Table]) -> str:
    labels = " or ".join(dict.fromkeys(table.label for table in tables))
    names = " or ".join(dict.fromkeys(filter(None, (file_name(table.url) for table in tables))))
    advice = f"Give it its publisher's name for it: {names}" if names else "Have `sections` ask for a column of each"
    return f"{name} could be the table {labels}. Nothing was imported. {advice}."
