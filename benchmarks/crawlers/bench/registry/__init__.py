"""The registry job: keeps every row and every page."""

import math
import os
from datetime import datetime

from lxml import etree

from ijf_crawl.protocol import Data, Edge, Parsed, Request, Scheduler, Settings

URL = os.environ["BENCH_URL"]
PAGE_SIZE = 25
SETTINGS = Settings(conditional="BENCH_CONDITIONAL" in os.environ)


def seed(scheduler: Scheduler) -> list[Edge] | None:
    # Once the total is known, the remaining listings go out together and run ahead of their pages.
    pages = range(2, math.ceil(scheduler.total / PAGE_SIZE) + 1) if scheduler.total else [1]
    return [Edge("list", Request("GET", f"{URL}/list?page={page}")) for page in pages] if scheduler.seeds < 2 else None


def total(data: Data) -> int:
    return int(data.data.partition('id="total">')[2].partition("<")[0])


def sections(data: Data) -> list[Data]:
    return [Data("row", row) for row in etree.HTML(data.data).iter("tr")] if data.label == "list" else [data]


def parse(data: Data, p_rid: str, p_rdate: datetime) -> Parsed:
    if data.label == "record":
        return p_rid, p_rdate, []
    link, posted = data.data[0][0], datetime.fromisoformat(data.data[2].text)
    return link.text, posted, [Edge("record", Request("GET", URL + link.get("href")), link.text, posted)]


def fields(data: Data) -> dict[str, str] | None:
    return {"name": data.data[1].text} if data.label == "row" else None
