"""Writes a proposal as a crawler's code. Text from outside enters it only through `_literal`."""

import json
import re
from datetime import date, datetime
from decimal import Decimal

from ijf_crawl.authoring.addresses import SocrataAddress
from ijf_crawl.authoring.datasets import CkanFile, Dataset, Datastore, LocalFile, WebFile
from ijf_crawl.authoring.proposal import Column, Proposal

_WIDTH = 100
_HELPERS = (
    "SKIP",
    "Data",
    "Edge",
    "Request",
    "Settings",
    "ckan",
    "ids",
    "paging",
    "portal",
    "socrata",
    "tables",
    "values",
)
_IF_CLEAR = '''def if_clear(read, text, *how):
    """None for a cell that is in doubt. Its text is kept in a field of its own."""
    try:
        return read(text, *how)
    except ValueError:
        return None'''


def code(dataset: Dataset, proposal: Proposal) -> str:
    title, constants, first_edge = _start(dataset, proposal)
    is_local = isinstance(dataset.origin, LocalFile)
    is_paged = _is_paged(dataset, proposal)
    settings = "snapshot=True" + ("" if is_paged else ', import_label="file"') + ", daily=False" * is_local
    declared = [f"{name} = {_literal(value)}" for name, value in constants.items()]
    declared.append(f"SETTINGS = Settings({settings})")
    if is_local:
        seed = 'raise NotImplementedError("This source is a file. Read it with `pipe DB S import FILE`.")'
    else:
        seed = f"return None if scheduler.seeds else {first_edge}"
    more_declared, sections, branch = _paged(dataset, proposal) if is_paged else _file(dataset, proposal)
    types, cells = [], []
    for column in proposal.columns:
        if column.is_ambiguous:
            choices = '"dmy" or "mdy"' if column.type in (date, datetime) else '"en" or "fr"'
            declared.append(f"{column.name.upper()}_READING = None  # The cells do not tell. Set it to {choices}.")
        types.append(f'"{column.name}": {column.type.__name__}')
        cells.append(f'"{column.name}": {_value(column, dataset)}')
        if column.text_name:
            types.append(f'"{column.text_name}": str')
            cells.append(f'"{column.text_name}": {_cell(column, dataset)} or None')
    rid = _cell(proposal.key, dataset) if proposal.key else f"row[{_literal(_rid_name(dataset))}]"
    rdate = _value(proposal.day, dataset) if proposal.day else "None"
    functions = [
        _function("seed(scheduler)", [seed]),
        _function("sections(data)", sections),
        _function("parse(data, p_rid, p_rdate)", [*branch, "row = data.data", f"return {rid}, {rdate}, []"]),
        _function("fields(data)", ["row = data.data", *_listed("return {", cells, "}").split("\n")]),
        *([_IF_CLEAR] if any(column.text_name for column in proposal.columns) else []),
    ]
    body = "\n\n\n".join(["\n".join([*declared, *more_declared, _listed("FIELDS = {", types, "}")]), *functions])
    return f'"""{title}"""\n\n{_imports(body, proposal)}\n\n{body}\n'


def _is_paged(dataset: Dataset, proposal: Proposal) -> bool:
    if isinstance(dataset.origin, Datastore):
        return dataset.origin.is_paged and bool(proposal.key)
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
            constants = {"SITE": site, "DATASET": name} | ({"WHERE": where} if where else {})
            edge = f'socrata.search(SITE, DATASET, "page"{", WHERE" if where else ""})'
            return "A dataset on a Socrata portal.", constants, edge


def _file(dataset: Dataset, proposal: Proposal) -> tuple[list[str], list[str], list[str]]:
    """Declarations, the body of `sections`, and the start of `parse`."""
    arguments = ["data", "COLUMNS"]
    if dates := [each.heading for each in proposal.columns if _is_made_iso(each, dataset)]:
        arguments.append(f"dates={_texts(dates)}")
    if dataset.sheet:
        arguments.append(f"sheet={_literal(dataset.sheet)}")
    if dataset.has_totals:
        arguments.append("totals=tables.TOTALS")
    sections, branch = [], []
    if isinstance(dataset.origin, CkanFile):
        sections += ["if data.label == ckan.PACKAGE:", "    yield data", "    return"]
        download = 'ckan.download(ckan.resource(data, RESOURCE), "file")'
        branch += ["if data.label == ckan.PACKAGE:", f"    return SKIP, None, [{download}]"]
    sections.append(f"rows = tables.rows({', '.join(arguments)})")
    numbering = list(dict.fromkeys(["_id"] * isinstance(dataset.origin, Datastore) + proposal.numbering))
    sections += _without(numbering)
    sections += _identified(dataset, proposal)
    named = [_literal(heading) for heading in dataset.named if heading not in numbering]
    return [_listed("COLUMNS = [", named, "]")], sections, branch


def _paged(dataset: Dataset, proposal: Proposal) -> tuple[list[str], list[str], list[str]]:
    helper = "ckan" if isinstance(dataset.origin, Datastore) else "socrata"
    declared = [f"total = {helper}.total"]
    if helper == "socrata":
        declared.append(_listed("COLUMNS = [", [*map(_literal, dataset.header)], "]"))
    if not proposal.key:
        declared.append("SEEN = ids.Occurrences()  # Keeps identical rows apart across pages.")
    cells = "portal.cells(each.data, COLUMNS)" if helper == "socrata" else "portal.cells(each.data)"
    sections = [
        f'page = {helper}.rows(data, "row")',
        f'rows = ({cells} for each in page if each.label == "row")',
        *_without(proposal.numbering),
        *_identified(dataset, proposal, "" if proposal.key else ", seen=SEEN"),
        "yield from (each for each in page if each.label == paging.NEXT)",
    ]
    return declared, sections, ["if data.label == paging.NEXT:", "    return paging.follow(data)"]


def _without(numbering: list[str]) -> list[str]:
    kept = f"{{name: cell for name, cell in row.items() if name not in {_texts(numbering)}}}"
    lines = ["# Row numbers change when rows are sorted or loaded again.", f"rows = ({kept} for row in rows)"]
    return lines if numbering else []


def _identified(dataset: Dataset, proposal: Proposal, more: str = "") -> list[str]:
    if proposal.key:
        return ["for row in rows:", '    yield Data("row", row)']
    plain = (each for each in proposal.columns if each.type is Decimal and not (each.text_name or each.reading))
    if amounts := [each.heading for each in plain if each.heading in dataset.named]:
        more = f", amounts={_texts(amounts)}{more}"
    row = f"row | {{{_literal(_rid_name(dataset))}: rid}}"
    return [f"for rid, row in ids.for_rows(rows{more}):", f'    yield Data("row", {row})']


def _rid_name(dataset: Dataset) -> str:
    name = "rid"
    while name in dataset.header:
        name += "_"
    return name


def _is_made_iso(column: Column, dataset: Dataset) -> bool:
    """`tables.rows` then respells the date, so that neither it nor an id depends on how the file was saved."""
    is_clean = column.type is date and not (column.text_name or column.reading)
    return is_clean and column.heading in dataset.named


def _cell(column: Column, dataset: Dataset) -> str:
    heading = _literal(column.heading)
    return f"row[{heading}]" if column.heading in dataset.named else f'row.get({heading}, "")'


def _value(column: Column, dataset: Dataset) -> str:
    cell = _cell(column, dataset)
    if column.type is str:
        return f"{cell} or None"
    read = {int: "int", date: "values.day", datetime: "values.moment"}.get(column.type, "values.amount")
    reading = f"{column.name.upper()}_READING" if column.is_ambiguous else column.reading and _literal(column.reading)
    arguments = f"{cell}, {reading}" if reading else cell
    if column.text_name:
        return f"if_clear({read}, {arguments})"
    if column.type is date:
        return f"values.maybe_day({arguments})"
    return f"{read}({arguments})" + (f" if {cell} else None" if column.type in (int, datetime) else "")


def _imports(body: str, proposal: Proposal) -> str:
    types = {column.type for column in proposal.columns}
    moments = ", ".join(kind.__name__ for kind in (date, datetime) if kind in types)
    standard = f"from datetime import {moments}\n" * bool(moments) + "from decimal import Decimal\n" * (
        Decimal in types
    )
    helpers = ", ".join(name for name in _HELPERS if re.search(rf"\b{name}[.(,]", body))
    return f"{standard}\nfrom ijf_crawl.protocol import {helpers}".lstrip()


def _function(signature: str, lines: list[str]) -> str:
    return "\n    ".join([f"def {signature}:", *lines])


def _listed(opening: str, items: list[str], closing: str) -> str:
    line = opening + ", ".join(items) + closing
    return line if len(line) <= _WIDTH else "\n".join([opening, *(f"    {item}," for item in items), closing])


def _texts(texts: list[str]) -> str:
    return f"[{', '.join(map(_literal, texts))}]"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)
