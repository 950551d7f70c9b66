"""A new crawler. Say here what it collects: `pipe list` shows this line."""

from datetime import date, datetime

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Request, Scheduler, Settings, html, paging, values

URL = "https://registry.example/search"
EARLIEST_DATE = date(2024, 1, 1)
SETTINGS = Settings(time_zone="America/Toronto", lookback_days=2, evidence="not yet run against the site")
FIELDS = {"name": Field(str, required=True)}


def seed(scheduler: Scheduler) -> Edge | None:
    """The next page of the search. It is called again each time that all before it is fetched."""
    if paging.offset(scheduler) is None:
        return None
    first, last = paging.window(scheduler)
    return Edge("search", Request("GET", URL, params={"from": first, "to": last, "page": scheduler.page_number}))


def total(data: Data) -> int:
    """How many results the site says that there are. Delete this function if it does not say."""
    return int(html.matched(r"[\d,]+", html.text(data, "#count")).replace(",", ""))


def sections(data: Data) -> list[Data]:
    """Cuts a response into one piece for each record."""
    if data.label == "search":
        return html.rows(data, "#results tbody tr", "row", empty="No results")
    return [data]


def parse(data: Data, p_rid: str, p_rdate: datetime) -> Parsed:
    """The id and date of a piece's record, and the requests beneath it."""
    if data.label == "row":
        detail = Edge("detail", Request("GET", html.attribute(data, "a", "href")))
        return html.text(data, "a"), values.day(html.text(data, ".date")), [detail]
    return p_rid, p_rdate, []


def fields(data: Data) -> dict[str, object] | None:
    """The values of a piece, as FIELDS declares them."""
    return {"name": html.text(data, "h1")} if data.label == "detail" else None
