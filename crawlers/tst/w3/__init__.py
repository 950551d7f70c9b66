"""Posts of the W3C blog.

The list has no date filter and states no total, so a crawl reads from the newest post back to its first day,
and removals are not reported.
"""

from datetime import date, datetime

from ijf_crawl.protocol import STOP, Data, Edge, Field, Parsed, Request, Scheduler, Settings, current, html, values

URL = "https://www.w3.org/blog/"
PAGE_SIZE = 10
SETTINGS = Settings(
    time_zone="UTC",
    lookback_days=2,
    jurisdiction="International",
    evidence="tested on saved real responses (a page of the list); a post's page follows the site's template",
    licence="W3C Document License",
)
FIELDS = {"title": Field(str, required=True), "summary": str}

oldest_listed = date.max


def seed(scheduler: Scheduler) -> Edge | None:
    if oldest_listed < scheduler.calendar.from_date.date():
        return None
    return Edge("list", Request("GET", URL, params={"page": scheduler.page_number}))


def sections(data: Data) -> list[Data]:
    return html.rows(data, "div.post-list > div.l-sidebar", "card") if data.label == "list" else [data]


def parse(data: Data, p_rid: str, p_rdate: datetime) -> Parsed:
    global oldest_listed
    if data.label == "post":
        return p_rid, p_rdate, []
    published = oldest_listed = values.day(html.attribute(data, "time", "datetime"))
    if published not in current().scheduler.calendar:
        return STOP, None, []
    link = html.attribute(data, "h2.txt-mars > a", "href")
    return html.matched("/blog/(.+?)/?$", link), published, [Edge("post", Request("GET", link))]


def fields(data: Data) -> dict[str, str]:
    if data.label == "post":
        return {"title": html.text(html.select(data, "div.content article h1")[0])}
    return {"title": html.text(data, "h2.txt-mars"), "summary": " ".join(html.texts(data, ".not-sidebar > p"))}
