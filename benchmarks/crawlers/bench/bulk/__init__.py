"""Streams one large CSV file."""

import csv
import os
from collections.abc import Iterator
from datetime import date
from typing import Any

from ijf_crawl.protocol import Data, Edge, Parsed, Request, Scheduler

URL = os.environ["BENCH_URL"]


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else Edge("file", Request("GET", f"{URL}/bulk.csv"), stream=True)


def sections(data: Data) -> Iterator[Data]:
    with data.data.path.open(encoding="utf-8", newline="") as file:
        yield from (Data("row", row) for row in csv.DictReader(file))


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    return data.data["id"], date.fromisoformat(data.data["date"]), []


def fields(data: Data) -> Any:
    return data.data
