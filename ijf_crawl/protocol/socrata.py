"""Socrata portals. A page states no total, so the rows are counted by a request of their own first."""

import json
from collections.abc import Mapping
from typing import Any

from ijf_crawl.protocol import paging, portal
from ijf_crawl.protocol.context import current, note_headings
from ijf_crawl.protocol.portal import PortalError
from ijf_crawl.protocol.tree import Data, Edge, Request

_COUNT = "count(*) AS total"


def search(site: str, dataset: str, label: str, where: str | None = None, limit: int = 1000) -> Edge:
    """Begins a dataset, or those of its rows that meet the SoQL condition `where`."""
    parameters = {"$select": _COUNT, "$limit": str(limit)} | ({"$where": where} if where else {})
    request = Request("GET", f"{site.rstrip('/')}/resource/{dataset}.json", params=parameters)
    return Edge(label, request, listing=True, query=f"{dataset} {where or ''}".strip())


def total(data: Data) -> int | None:
    return count(data) if "$select" in portal.asked() else None


def count(data: Data) -> int:
    """From the answer to `search`."""
    match records(data):
        case [dict(row)] if len(row) == 1 and (stated := str(*row.values())).isdecimal():
            return int(stated)
    raise PortalError(f"asked Socrata for a count, and got {data.data!r:.100}. Check the dataset's id")


def rows(data: Data, label: str) -> list[Data]:
    """A section for each row, which lacks its empty cells, and one for `paging.follow`."""
    asked = portal.asked()
    search = {name: asked[name] for name in ("$where", "$limit") if name in asked}

    def link(parameters: dict[str, str]) -> Data:
        return paging.more(data.label, portal.again(search | parameters), current().edge.query)

    if "$select" in asked:
        return [link({"$order": ":id", "$offset": "0"})]
    note_headings(declared_columns(current().headers))
    sections = [Data(label, row) for row in records(data)]
    # A short page may be the portal's cap, so only an empty one ends the rows.
    if sections:
        return [*sections, link({"$order": ":id", "$offset": str(int(asked["$offset"]) + len(sections))})]
    return []


def declared_columns(headers: Mapping[str, str]) -> list[str]:
    """Rows lack their empty cells, so only this header names every column. A portal leaves it out if it is long."""
    try:
        return [*map(str, json.loads(headers.get("x-soda2-fields", "[]")))]
    except (ValueError, TypeError):
        return []  # The rows do not depend on it.


def records(data: Data) -> list[Any]:
    """The rows of an answer. A refusal is an error."""
    reply = portal.reply(data)
    if not isinstance(reply, list):
        raise PortalError(f"Socrata refused the request: {reply!r:.300}. Check the dataset's id and the condition")
    return reply
