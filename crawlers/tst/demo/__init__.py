"""A fictional lobbying registry, served on this machine. Every name in it is invented."""

import re
from datetime import date, datetime

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Request, Scheduler, Settings, html

from . import registry

URL = "http://registry.demo.example"
EARLIEST_DATE = registry.OPENED
PAGE_SIZE = registry.PAGE_SIZE
SETTINGS = Settings(
    rps=0,
    lookback_days=2,
    jurisdiction="Fictional",
    evidence="a fictional registry that is served on this machine",
    licence="none is needed, as the data is invented",
)
FIELDS = {
    "lobbyist": Field(str, required=True),
    "client": Field(str, required=True),
    "institution": str,
    "subject": str,
    "posted": date,
}
stand_in = registry.serve


def seed(scheduler: Scheduler) -> Edge:
    window = {"from": scheduler.calendar.from_date.date(), "to": scheduler.calendar.to_date.date()}
    return Edge("search", Request("GET", f"{URL}/search", params={**window, "page": scheduler.page_number}))


def total(data: Data) -> int:
    return int(re.findall(r"\d+", html.text(data, "#count"))[0])


def sections(data: Data) -> list[Data]:
    if data.label == "search":
        return html.rows(data, "#results tbody tr", "row", empty="Nothing to show")
    return [data]


def parse(data: Data, p_rid: str, p_rdate: datetime) -> Parsed:
    if data.label != "row":
        return p_rid, p_rdate, []
    detail = Edge("registration", Request("GET", html.attribute(data, "a", "href")))
    return html.text(data, "a"), date.fromisoformat(html.text(data, "time")), [detail]


def fields(data: Data) -> dict[str, str]:
    if data.label == "row":
        return {"client": html.text(data, ".client"), "posted": html.text(data, "time")}
    page = html.document(data)
    return {name: html.text(page, f"#{name}") for name in ("lobbyist", "client", "institution", "subject")}
