"""The demo's lobbying registry. Every name in it is invented."""

from datetime import date, datetime
from typing import Any

from ijf_crawl.demo import records, site
from ijf_crawl.protocol import Data, Edge, Parsed, Request, Scheduler, Settings, html, paging

URL = "http://lobbying.demo.example"
EARLIEST_DATE = records.FIRST_DAY
SETTINGS = Settings(
    rps=0,
    snapshot=True,
    daily=False,
    evidence="an invented registry that is served on this machine",
    licence="none is needed, as the data is invented",
)
TEXTS = ("kind", "client", "firm", "lobbyist")
LISTS = {"subjects": "subject", "institutions": "institution", "lobbied": "lobbied"}
FIELDS = dict.fromkeys(TEXTS, str) | dict.fromkeys(LISTS, list)
stand_in = site.serve


def seed(scheduler: Scheduler) -> Edge | None:
    start = paging.offset(scheduler)
    return None if start is None else Edge("search", Request("GET", f"{URL}/filings", params={"start": start}))


def total(data: Data) -> int:
    return int(html.text(data, "#count"))


def sections(data: Data) -> list[Data]:
    return html.rows(data, "tr", "row") if data.label == "search" else [data]


def parse(data: Data, p_rid: str, p_rdate: datetime) -> Parsed:
    if data.label == "filing":
        return p_rid, p_rdate, []
    link = Request("GET", html.attribute(data, "a", "href"))
    return html.text(data, "a"), date.fromisoformat(html.text(data, "time")), [Edge("filing", link)]


def fields(data: Data) -> dict[str, Any] | None:
    if data.label == "row":
        return None
    page = html.document(data)
    lists = {name: [html.text(page, f"#{shown}")] for name, shown in LISTS.items()}
    return {name: html.text(page, f"#{name}") for name in TEXTS} | lists
