"""A fictional source of the proof. It is copied once for each, with a file that names its site."""

import json
from datetime import date, datetime
from pathlib import Path

from ijf_crawl.protocol import Data, Edge, Parsed, Request, Scheduler, Settings

_SITE = json.loads(Path(__file__).with_name("site.json").read_text())
URL = _SITE["url"]
EARLIEST_DATE = date(2024, 1, 1)
SETTINGS = Settings(rps=_SITE["rps"], concurrency=1, catch_up_days=1, time_zone=_SITE["zone"])


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else Edge("list", Request("GET", f"{URL}/"))


def total(data: Data) -> int:
    return int(json.loads(data.data)["total"])


def sections(data: Data) -> list[Data]:
    return [Data("id", rid) for rid in json.loads(data.data)["ids"]] if data.label == "list" else [data]


def parse(data: Data, p_rid: str, p_rdate: datetime) -> Parsed:
    if data.label == "id":
        return str(data.data), p_rdate, [Edge("record", Request("GET", f"{URL}/{data.data!s}"))]
    return p_rid, p_rdate, []
