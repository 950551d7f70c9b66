"""The site's list of recent registrations, which gives at most 2,500 for one range of days."""

import json
import re
from datetime import date
from pathlib import Path
from typing import Any

from ijf_crawl.protocol import SKIP, Data, Edge, Parsed, Request, current, html, paging, values

TEMPLATE = Path(__file__).with_name("recent.json").read_text(encoding="utf-8")
OPENED = date(2008, 7, 2)
CAP = 2500
HEADING = "header.panel-heading > h2.panel-title"
COUNT = re.compile(r"[\d,]+ ?- ?([\d,]+) of ([\d,]+)")
LINK = "a[href*=vwRg], a[href*=clntSmmry]"


def search(first: date, last: date, page: int = 1) -> Edge:
    request = Request(**json.loads(TEMPLATE))
    request.params |= {"fromDate": first, "toDate": last, "pg": page}
    return Edge("recent", request, listing=True, query=f"{first} to {last}")


def counts(page: html.Markup) -> tuple[int, int]:
    """The number of the last result on this page, and of all the results."""
    for heading in html.texts(page, HEADING):
        if match := COUNT.search(heading):
            return int(match[1].replace(",", "")), int(match[2].replace(",", ""))
    if html.has(page, LINK):
        raise html.UnexpectedMarkup(f"looked for a count such as '1-50 of 1,234' in {HEADING!r}, and found none")
    return 0, 0


def sections(data: Data) -> list[Data]:
    page, asked = html.document(data), current().edge.req.params or {"fromDate": OPENED, "toDate": OPENED, "pg": 1}
    first, last, (shown, stated) = asked["fromDate"], asked["toDate"], counts(page)
    if not stated:
        # The site has no words for "no results". A search that must have some shows that we can still read it.
        control = search(OPENED, paging.window(current().scheduler)[1]).req
        return [Data(paging.NEXT, Edge("control", control, listing=False))]
    if halves := paging.split(first, last, stated, CAP):
        return [Data(paging.NEXT, search(*half)) for half in halves]
    items = [item for item in html.select(page, "li.list-group-item") if html.has(item, LINK)]
    following = [Data(paging.NEXT, search(first, last, asked["pg"] + 1))] if shown < stated else []
    return [*(Data("result", html.outer(item)) for item in items), *following]


def parse(data: Data) -> Parsed:
    if data.label == "control":
        html.select(data, LINK)
        counts(data)
        return SKIP, None, []
    link = html.select(data, LINK)[0].get("href", "")
    rid = "-".join(html.matched(rf"\b{name}=(\d+)", link) for name in ("cno", "regId"))
    posted = values.day(html.text(html.select(data, "div.small strong", at_least=2)[1]))
    return rid, posted, [Edge("page", Request("GET", link))]


def fields(data: Data) -> dict[str, Any]:
    details = {}
    for value in html.select(data, "strong"):
        before: Any = value.xpath("preceding::text()[normalize-space()][1][not(ancestor::strong)]")
        if before:
            details[" ".join(before[0].split()).rstrip(": ")] = html.text(value)
    clients = (value for caption, value in details.items() if re.search("(?i)client|organization|corporation", caption))
    return {"kind": "registration", "client": next(clients, None), "details": details}
