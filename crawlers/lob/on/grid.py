"""The grid of search results: an ASP.NET control, worked by postbacks."""

from datetime import date
from typing import NamedTuple

from ijf_crawl.protocol import Request, forms, html, values

PAGE_SIZE = 10
ROWS = "tr.rgRow, tr.rgAltRow"
SEARCH_FIELD = "ctl00$BodyContent$ucQuickSearch$"
CONTROL = "ctl00$BodyContent$ucSearchResults$gridSearchResults$GridRegistrationList"


class Row(NamedTuple):
    lobbyist: str
    amended: date
    client: str
    company: str
    type: str
    number: str


def read(row: html.Markup) -> Row:
    lobbyist, amended, *others = map(html.text, html.cells(row, 6)[:6])
    return Row(lobbyist, values.day(amended, "mdy"), *others)


def stated_total(page: html.Markup) -> int | None:
    """None if the grid has no pager."""
    counts = [count for count in html.select(page, "strong", 0) if (count.tail or "").split()[:1] == ["items"]]
    if not counts and html.has(page, "input.rgPageNext"):
        raise html.UnexpectedMarkup("looked for a `strong` before the word 'items' in the pager, and found none")
    return int(html.text(counts[0]).replace(",", "")) if counts else None


def search(form: html.Markup, lobbyist: str | None = None) -> Request:
    chosen = {"rdoStatusGroup1": "rdoCurrentlyActive", "btnSearch": "SEARCH"}
    chosen |= {"txtSearchByLobbyist": lobbyist} if lobbyist else {}
    return forms.submit(form, add={SEARCH_FIELD + name: value for name, value in chosen.items()})


def next_page(page: html.Markup) -> Request:
    return forms.postback(page, html.select(page, "input.rgPageNext[name]")[0].get("name", ""))


def click(page: html.Markup, index: int) -> Request:
    return forms.postback(page, CONTROL, f"RowClick;{index}")
