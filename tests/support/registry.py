"""A paged registry to crawl, and a module for it that is written as the IJF's own are."""

from dataclasses import dataclass
from html import escape

from support.server import Reply

DAY = "2024-03-05"

MODULE = """
import re
from datetime import datetime

import lxml.html
from pipeline.crawl.scheduler import Scheduler
from pipeline.crawl.tree import SKIP, STOP, Data, Edge
from pipeline.types import DMIN
from pipeline.utils.http import Request

URL = "{url}"
PAGE_SIZE = {page_size}
EARLIEST_DATE = datetime(2024, 3, 1)


def seed(scheduler):
    calendar = scheduler.calendar
    params = {{"from": calendar.from_date.date(), "to": calendar.to_date.date(), "page": scheduler.page_number}}
    return Edge("list", Request(method="GET", url=URL + "/list", params=params), None, DMIN)


def sections(data):
    if data.label != "list":
        return [data]
    return [Data("row", lxml.html.tostring(row)) for row in lxml.html.fromstring(data.data).xpath("//tr")]


def parse(data, p_rid, p_rdate):
    if data.label != "row":
        return p_rid, p_rdate, []
    row = lxml.html.fromstring(data.data)
    rid, rdate = row.xpath(".//a/text()")[0], datetime.fromisoformat(row.xpath(".//time/text()")[0])
    return rid, rdate, [Edge("detail", Request(method="GET", url=URL + row.xpath(".//a/@href")[0]), rid, rdate)]
"""

TOTAL = """
def total(data):
    return int(re.search(r"(\\d+) results", data.data)[1])
"""

FIELDS = """
from decimal import Decimal
from ijf_crawl.protocol import Field

FIELDS = {"name": Field(str, required=True), "amount": Decimal}

def fields(data):
    if data.label == "detail":
        page = lxml.html.fromstring(data.data)
        return {"name": page.findtext(".//h1"), "amount": page.findtext(".//b")}
"""


@dataclass
class Record:
    id: str
    day: str = DAY
    name: str = "Société Exemple"
    amount: str = "10.50"


class Registry:
    def __init__(self, server, count=7, page_size=3):
        self.server, self.page_size = server, page_size
        self.records = [Record(f"R{number}") for number in range(1, count + 1)]
        server.routes.update({"/list": self.listing, "/record/*": self.detail})

    @property
    def ids(self):
        return sorted(record.id for record in self.records)

    def module(self, *additions, total=True, **settings):
        """The crawler's source. `settings` become its SETTINGS, with no rate limit."""
        declared = f"from ijf_crawl.protocol import Settings\nSETTINGS = Settings(**{ {'rps': 0} | settings })"
        source = MODULE.format(url=self.server.url, page_size=self.page_size)
        return "\n".join([source, TOTAL if total else "", declared, *additions])

    def listing(self, hit):
        found = [record for record in self.records if hit.query["from"] <= record.day <= hit.query["to"]]
        start = (int(hit.query["page"]) - 1) * self.page_size
        return self.page(found[start : start + self.page_size], len(found))

    def page(self, records, total):
        rows = "".join(f'<tr><td><a href="/record/{r.id}">{r.id}</a><td><time>{r.day}</time></tr>' for r in records)
        return f"<html><body><p>{total} results</p><table>{rows}</table></body></html>"

    def detail(self, hit):
        for record in self.records:
            if hit.path == f"/record/{record.id}":
                # The token differs in every response, as on real sites.
                return (
                    f'<html><head><title>Record {record.id}</title><script src="/t?n={hit.at}"></script></head>'
                    f"<body><h1>{escape(record.name)}</h1><p>Amount <b>{record.amount}</b></p></body></html>"
                )
        return Reply("Gone", 404)
