"""Writes a proposal as a crawler's code. Text from outside enters it only through `_literal`."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal

from ijf_crawl.authoring.addresses import SocrataAddress
from ijf_crawl.authoring.columns import Column
from ijf_crawl.authoring.datasets import CkanFile, Dataset, Datastore, LocalFile, WebFile
from ijf_crawl.authoring.proposal import Proposal

_HELPERS = ("SKIP", "Edge", "Request", "Settings", "ckan", "socrata", "tables")
_OF_DATASET = "from ijf_crawl.protocol.dataset import Column, Dataset"
_THROUGH_PACKAGE = """def sections(data):
    return [data] if data.label == ckan.PACKAGE else DATASET.sections(data)


def parse(data, p_rid, p_rdate):
    if data.label == ckan.PACKAGE:
        return SKIP, None, [ckan.download(ckan.resource(data, RESOURCE), "file")]
    return DATASET.parse(data, p_rid, p_rdate)"""


def code(dataset: Dataset, proposal: Proposal) -> str:
    title, constants, first_edge = _start(dataset, proposal)
    is_local, is_paged = isinstance(dataset.origin, LocalFile), _is_paged(dataset, proposal)
    settings = "snapshot=True" + ("" if is_paged else ', import_label="file"') + ", daily=False" * is_local
    declared = [f"{name} = {_literal(value)}" for name, value in constants.items()]
    declared += [f"SETTINGS = Settings({settings})", "DATASET = Dataset(", "    {"]
    declared += [f"        {_column(column)}" for column in proposal.columns]
    declared += ["    },", *(f"    {option}," for option in _options(dataset, proposal)), ")"]
    declared.append("FIELDS = DATASET.field_types")
    if is_local:
        seed = 'raise NotImplementedError("This source is a file. Read it with `pipe DB S import FILE`.")'
    else:
        seed = f"return None if scheduler.seeds else {first_edge}"
    functions = [f"def seed(scheduler):\n    {seed}"]
    if is_paged:
        portal = "ckan" if isinstance(dataset.origin, Datastore) else "socrata"
        declared.append(f"total, parse, fields = {portal}.total, DATASET.parse, DATASET.fields")
        functions.append(f'def sections(data):\n    return DATASET.of_page({portal}.rows(data, "row"))')
    elif isinstance(dataset.origin, CkanFile):
        declared.append("fields = DATASET.fields")
        functions.append(_THROUGH_PACKAGE)
    else:
        declared.append("sections, parse, fields = DATASET.sections, DATASET.parse, DATASET.fields")
    body = "\n\n\n".join(["\n".join(declared), *functions])
    return f'"""{title}"""\n\n{_imports(body, proposal)}\n\n{body}\n'


def _is_paged(dataset: Dataset, proposal: Proposal) -> bool:
    if isinstance(dataset.origin, Datastore):
        return dataset.origin.is_paged and proposal.key is not None and not proposal.key.doubtful
    return isinstance(dataset.origin, SocrataAddress)


def _start(dataset: Dataset, proposal: Proposal) -> tuple[str, dict[str, str], str]:
    """The docstring, the constants that say where the dataset is, and the edge that begins it."""
    match dataset.origin:
        case LocalFile():
            return "A table that is imported from a file.", {}, ""
        case WebFile(url):
            edge = 'Edge("file", Request("GET", URL), stream=True)'
            return "A table that is published as one file.", {"URL": url}, edge
        case CkanFile(site, package, resource):
            constants = {"SITE": site, "PACKAGE": package, "RESOURCE": resource}
            return "A file on a CKAN portal.", constants, "ckan.package(SITE, PACKAGE)"
        case Datastore(site, resource):
            is_paged = _is_paged(dataset, proposal)
            edge = 'ckan.search(SITE, RESOURCE, "page")' if is_paged else 'ckan.dump(SITE, RESOURCE, "file")'
            return "A table in a CKAN portal's datastore.", {"SITE": site, "RESOURCE": resource}, edge
        case SocrataAddress(site, name, where):
            constants = {"SITE": site, "DATASET_ID": name} | ({"WHERE": where} if where else {})
            edge = f'socrata.search(SITE, DATASET_ID, "page"{", WHERE" if where else ""})'
            return "A dataset on a Socrata portal.", constants, edge


def _column(column: Column) -> str:
    arguments, remark = [_literal(column.heading), *[column.type.__name__] * (column.type is not str)], ""
    if column.is_ambiguous:
        choices = '"dmy" or "mdy"' if column.type in (date, datetime) else '"en" or "fr"'
        arguments.append("reading=None")
        remark = f"  # The cells do not tell. Set reading to {choices}."
    elif column.reading:
        arguments.append(f"reading={_literal(column.reading)}")
    arguments += [f'text="{column.text_name}"'] * bool(column.text_name)
    arguments += [f"times={column.times:_}"] * (column.times > 1) + ["optional=True"] * column.is_optional
    return f'"{column.name}": Column({", ".join(arguments)}),{remark}'


def _options(dataset: Dataset, proposal: Proposal) -> Iterator[str]:
    shared = proposal.shared
    if dataset.records:
        yield f"{dataset.records.format}={_literal(dataset.records.path)}"
    if proposal.key:
        yield f"id={_texts(column.name for column in proposal.key.columns)}"
    if proposal.day:
        yield f'date="{proposal.day.name}"'
    if "year" in shared.columns:
        yield 'year="year"'
    if shared.kind:
        yield f'shares="{shared.db}"'
    if joined := [f'"{name}": {_texts(each.name for each in some)}' for name, some in proposal.joined.items()]:
        yield f"joined={{{', '.join(joined)}}}"
    if fixed := [f'"{name}": {_literal(text)}' for name, text in shared.fixed.items()]:
        yield f"fixed={{{', '.join(fixed)}}}"
    if proposal.competition:
        yield f'competition="{proposal.competition.name}"'
    if numbering := dict.fromkeys(["_id"] * isinstance(dataset.origin, Datastore) + proposal.numbering):
        yield f"without={_texts(numbering)}"
    if dataset.has_totals:
        yield "totals=tables.TOTALS"
    if dataset.other_sheets:
        yield f"other_sheets={_texts(dataset.other_sheets)}"


def _imports(body: str, proposal: Proposal) -> str:
    types = {column.type for column in proposal.columns}
    moments = ", ".join(kind.__name__ for kind in (date, datetime) if kind in types)
    standard = f"from datetime import {moments}\n" * bool(moments) + "from decimal import Decimal\n" * (
        Decimal in types
    )
    helpers = ", ".join(name for name in _HELPERS if re.search(rf"\b{name}[.(,]", body))
    return f"{standard}\nfrom ijf_crawl.protocol import {helpers}\n{_OF_DATASET}".lstrip()


def _texts(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(_literal, texts))}]"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)
