"""Finds the table behind a file or an address, and reads its rows for `pipe new --from`."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from ijf_crawl import environment
from ijf_crawl.authoring import addresses, nested, trial
from ijf_crawl.authoring.addresses import CkanAddress, SocrataAddress
from ijf_crawl.engine import signals
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.fetch.call import prepare
from ijf_crawl.fetch.decode import decoded
from ijf_crawl.fetch.response import Response
from ijf_crawl.fetch.robots import Robots
from ijf_crawl.protocol import (
    Data,
    Download,
    Rejected,
    Request,
    Scheduler,
    Settings,
    ckan,
    layouts,
    portal,
    socrata,
    tables,
    values,
)
from ijf_crawl.protocol.context import CURRENT, Current, quiet
from ijf_crawl.protocol.secrets import redacted
from ijf_crawl.protocol.tables import Row, headers

#: Rows asked of a portal's API. A file is read whole.
SAMPLE_ROWS = 1000

_MOST_PAGING_SECONDS = 900
_FORMATS = ("csv", "xlsx", "xls", "ods", "tsv", "json", "jsonl", "geojson", "xml", "zip")


@dataclass(frozen=True)
class LocalFile:
    path: Path


@dataclass(frozen=True)
class WebFile:
    url: str


@dataclass(frozen=True)
class CkanFile:
    site: str
    package: str
    resource: str


@dataclass(frozen=True)
class Datastore:
    site: str
    resource: str
    #: False if its dump is to be read even where rows have ids.
    is_paged: bool = True


Origin = LocalFile | WebFile | CkanFile | Datastore | SocrataAddress


@dataclass(frozen=True)
class Dataset:
    origin: Origin
    header: list[str]
    #: The rows of each sheet or file. They can be read once.
    parts: Iterable[Iterable[Row]]
    #: The headings that `tables.rows` can be asked for: those that are neither empty nor repeated.
    named: list[str]
    is_whole: bool = True
    has_totals: bool = False
    notes: list[str] = field(default_factory=list)
    #: Sheets that have some of the columns, but are not read.
    other_sheets: list[str] = field(default_factory=list)
    #: The text above the header.
    title: str = ""
    #: What a row under the header says of each column.
    units: Row = field(default_factory=dict)
    records: nested.Records | None = None

    @property
    def has_serial_days(self) -> bool:
        """Whether a spreadsheet may have written it."""
        return isinstance(self.origin, LocalFile | WebFile | CkanFile) and not self.records


@dataclass(frozen=True)
class _Client:
    pasted: str
    settings: Settings
    scratch: Path
    #: Where the person says that the records of a JSON or XML file are.
    records: str | None
    _robots: dict[str, Robots] = field(default_factory=dict)

    def robots(self, request: Request) -> Robots:
        """For choosing a route. Each request is still checked as it is sent."""
        if (origin := prepare(request).origin) not in self._robots:
            body = b""
            if not self.settings.ignore_robots:
                unchecked = replace(self, settings=replace(self.settings, ignore_robots=True))
                with suppress(IjfError):  # There is none, or the request that follows will say why it cannot be had.
                    body = unchecked.get(Request("GET", f"{origin}/robots.txt")).content()
            self._robots[origin] = Robots(body, environment.USER_AGENT.text())
        return self._robots[origin]

    def may_get(self, request: Request) -> bool:
        return self.robots(request).allows(prepare(request).url)

    def get(self, request: Request, stream: bool = False) -> Response:
        call = prepare(request, stream=stream, render=None)
        # A portal's links are no more trusted here than in a crawl.
        return signals.run(trial.fetch(call, self.settings, self.scratch, trusted=self.pasted))

    def data(self, request: Request) -> Data:
        return Data("reply", self.get(request).content())

    def file(self, request: Request) -> Path:
        return trial.download(self.get(request, stream=True), self.scratch).path


def find(target: str, settings: Settings, scratch: Path, records: str | None = None) -> Dataset:
    if not target.lower().startswith(("http://", "https://")):
        if not (path := Path(target).expanduser()).is_file():
            raise UsageError(f"{target} is neither a file nor an http(s) URL. Check the path.")
        return _file(LocalFile(path), path, records)
    client = _Client(target, settings, scratch, records)
    if not (address := addresses.recognised(target)):
        return _file(WebFile(target), client.file(Request("GET", target)), records)
    try:
        found = _ckan(address, client) if isinstance(address, CkanAddress) else _socrata(address, client)
    except (trial.NoSuchPage, Rejected) as error:
        # An ordinary file's address may only look like a portal's.
        try:
            return _file(WebFile(target), client.file(Request("GET", target)), records)
        except (IjfError, tables.UnexpectedTable) as other:
            raise IjfError(f"The portal's API gave no dataset: {error}\nNor is the address a table: {other}") from other
    if unused := addresses.unused_filters(target):
        found.notes.append(f"Decide: the address also has {', '.join(unused)}, which the crawler does not apply.")
    return found


def _ckan(address: CkanAddress, client: _Client) -> Dataset:
    if not address.package:
        if "/resource_show" in client.pasted and client.may_get(asked := Request("GET", client.pasted)):
            described = ckan.result(client.data(asked))
            return _ckan(address._replace(package=described["package_id"]), client)
        return _datastore(Datastore(address.site, str(address.resource)), client, None)
    listed, notes = _resources(address, client), []
    resource, *others = listed if address.resource else _tabular(listed)
    if not address.resource:
        notes.append(f"Resource: {_titled(resource)}.")
    if others:
        pages = f"{redacted(address.site)}/dataset/{address.package}/resource"
        notes.append(f"Decide: {len(others)} more could be read. For one of them, give its address to --from:")
        notes += [f"  {_titled(each)}: {pages}/{each['id']}" for each in others[:10]]

    def file() -> Dataset:
        origin = CkanFile(address.site, str(address.package), resource["id"])
        return _file(origin, client.file(ckan.download(resource, "file").req), client.records)

    if ckan.in_datastore(resource):
        has_file = resource.get("url") and client.may_get(Request("GET", resource["url"]))
        found = _datastore(Datastore(address.site, resource["id"]), client, file if has_file else None)
    else:
        found = file()
    return replace(found, notes=notes + found.notes)


def _resources(address: CkanAddress, client: _Client) -> list[Any]:
    """The one that the address names, or else all. They are read by the route that a crawl will take."""
    edge = ckan.package(address.site, str(address.package))
    response = client.get(edge.req if client.may_get(edge.req) else edge.if_disallowed or edge.req)
    package = Data(
        edge.label, decoded(response.content(), response.headers.get("content-type", ""), client.settings.max_bytes)
    )
    token = CURRENT.set(Current(response.url, 200, response.headers, edge, 0, Scheduler.__new__(Scheduler)))
    try:
        return [ckan.resource(package, address.resource)] if address.resource else ckan.resources(package)
    finally:
        CURRENT.reset(token)


def _datastore(store: Datastore, client: _Client, file: Callable[[], Dataset] | None) -> Dataset:
    """By pages, which state a total, unless they are barred or slow. Then the dump, or else the resource's `file`."""
    search = ckan.search(store.site, store.resource, "page", limit=SAMPLE_ROWS).req
    dump, in_bulk = ckan.dump(store.site, store.resource, "file").req, replace(store, is_paged=False)
    if not client.may_get(search):
        if file and not client.may_get(dump):
            return file()
        start = replace(dump, params={"limit": str(SAMPLE_ROWS)})
        data = Data("file", Download(client.file(start if client.may_get(start) else dump)))
        rows = list(islice(tables.rows(data, ["_id"]), SAMPLE_ROWS))
        note = "robots.txt bars the portal's API, so the crawler reads the dump."
        return _sample(in_bulk, rows, [], len(rows) < SAMPLE_ROWS, [note])
    result = ckan.result(client.data(search))
    records, total = result["records"], int(result.get("total") or 0)
    is_whole = not result.get("total_was_estimated") and result.get("total") == len(records)
    # A portal may cap its pages below the size that was asked for.
    seconds = total / max(len(records), 1) * max(client.robots(search).crawl_delay, Settings().interval)
    if seconds <= _MOST_PAGING_SECONDS:
        return _sample(store, records, [], is_whole, [])
    slow = f"Its {total:,} rows would take {seconds / 60:,.0f} minutes by pages"
    if client.may_get(dump):
        return _sample(in_bulk, records, [], is_whole, [f"{slow}, so the crawler reads the dump."])
    if file:
        found = file()
        return replace(found, notes=[f"{slow}, so the crawler reads the file.", *found.notes])
    return _sample(store, records, [], is_whole, [f"{slow}, and robots.txt bars its dump."])


def _tabular(resources: list[Any]) -> list[Any]:
    """Those in the datastore first, then by format, then in the portal's order."""

    def rank(resource: Mapping[str, Any]) -> int | None:
        kind = str(resource.get("format")).lower().lstrip(".")
        return -1 if ckan.in_datastore(resource) else _FORMATS.index(kind) if kind in _FORMATS else None

    if found := [each for each in resources if rank(each) is not None]:
        return sorted(found, key=lambda each: rank(each) or 0)
    raise portal.PortalError(
        f"the dataset has no CSV, workbook, JSON or XML, only {', '.join(map(_titled, resources[:5]))}. "
        "Leave out --from to start a crawler for those"
    )


def _titled(resource: Mapping[str, Any]) -> str:
    return f"{resource.get('name')!r} ({resource.get('format')})"


def _socrata(address: SocrataAddress, client: _Client) -> Dataset:
    count = socrata.search(address.site, address.dataset, "page", address.where, SAMPLE_ROWS).req
    first_page = {name: value for name, value in count.params.items() if name != "$select"}
    response = client.get(replace(count, params=first_page | {"$order": ":id", "$offset": "0"}))
    records = socrata.records(Data("page", response.content()))
    is_whole = socrata.count(client.data(count)) == len(records)
    return _sample(address, records, socrata.declared_columns(response.headers), is_whole, [])


def _sample(origin: Origin, records: list[Any], declared: list[str], is_whole: bool, notes: list[str]) -> Dataset:
    header = list(portal.cells(dict.fromkeys([*declared, *(name for record in records for name in record)])))
    return Dataset(origin, header, [[portal.cells(each, header) for each in records]], header, is_whole, notes=notes)


def _file(origin: Origin, path: Path, records: str | None) -> Dataset:
    data = Data("file", Download(path))
    if found := nested.find(data, records):
        return _nested(origin, data, *found)
    if records is not None:
        raise UsageError("--records is for JSON and XML, and this is a table. Leave it out.")
    return _table(origin, data)


def _nested(origin: Origin, data: Data, records: nested.Records, others: list[str]) -> Dataset:
    keys, rows = Counter[str](), 0
    for rows, row in enumerate(records.rows(data), 1):  # noqa: B007
        keys.update(row.keys())
        layouts.require_few(keys)
    notes = [f"Records: {records.path!r}."] * bool(records.path)
    if others:
        notes.append(f"Decide: {', '.join(map(repr, others[:5]))} may hold records too. --records chooses another.")
    # Keys that differ only in case or punctuation are one column, as they will be to the crawler.
    header: list[str] = []
    for key, _ in keys.most_common():
        header += [] if layouts.spelled(key, header) else [key]
    names = {key: layouts.spelled(key, header) or key for key in keys}
    header = [key for key in keys if key in header]
    named = [name for name in header if sum(keys[key] for key in keys if names[key] == name) * 2 > rows]
    return Dataset(origin, header, [layouts.renamed(records.rows(data), names)], named, notes=notes, records=records)


def _table(origin: Origin, data: Data) -> Dataset:
    ends = _ends(data)
    if not ends:
        raise tables.UnexpectedTable("it has a header and no rows. Give a file that has some")
    largest = max(ends, key=lambda end: end[1] * len(end[0].header))[0]
    named = _askable(largest.header)
    wanted = set(map(headers.key, named))
    alike = [table for table, _, _ in ends if wanted <= set(map(headers.key, table.header))]
    others = [table for table, _, _ in ends if table not in alike]
    if others and not largest.sheet:
        raise tables.UnexpectedTable("the zip's files have different columns. Unzip it, and give one of them")
    notes = [f"Sheets: {', '.join(repr(table.sheet) for table in alike)}."] if largest.sheet else []
    if others:
        notes.append(f"Not read, as their columns differ: {', '.join(repr(table.sheet) for table in others)}.")
    other_sheets = [str(each.sheet) for each in others if wanted & set(map(headers.key, each.header))]
    has_totals = any(_is_total(row) for table, _, last in ends if table in alike for row in last)
    if has_totals:
        notes.append("The table ends in a total, so rows that are labelled as totals are left out.")
    with quiet():  # The sheets that are passed over were named above.
        read = list(tables.read(data, named, totals=tables.TOTALS if has_totals else ()))
    header = list(dict.fromkeys(name for table in read for name in table.header))
    parts, title = (table.rows() for table in read), " ".join(largest.title)
    return Dataset(origin, header, parts, named, True, has_totals, notes, other_sheets, title, largest.units)


def _ends(data: Data) -> list[tuple[tables.Table, int, list[Row]]]:
    """Each table that has rows, with their count and the last few of them, as notes may follow a total."""
    # Warnings that still hold once the sheets and totals are named come again with the next reading.
    with quiet():
        ends = ((table, deque(enumerate(table.rows(), 1), maxlen=5)) for table in tables.read(data))
        return [(table, last[-1][0], [row for _, row in last]) for table, last in ends if last]


def _askable(header: list[str]) -> list[str]:
    stems = [values.folded(re.sub(r" \(\d\d?\)$", "", name)) for name in header]
    return [
        name
        for index, (name, stem) in enumerate(zip(header, stems, strict=True))
        if name != headers.unnamed(index) and stems.count(stem) == 1
    ]


def _is_total(row: Row) -> bool:
    return values.folded(next(filter(None, row.values()), "")).rstrip(" :.") in map(values.folded, tables.TOTALS)
