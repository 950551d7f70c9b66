"""Fetches real pages by number, for their text."""

import os

from ijf_crawl.protocol import Data, Edge, Parsed, Request, Scheduler

URL = os.environ["BENCH_URL"]


def seed(scheduler: Scheduler) -> list[Edge] | None:
    numbers = map(str, range(int(os.environ["BENCH_COUNT"])))
    return None if scheduler.seeds else [Edge("article", Request("GET", f"{URL}/article/{n}"), n) for n in numbers]


def sections(data: Data) -> list[Data]:
    return [data]


def parse(data: Data, p_rid: str, p_rdate: None) -> Parsed:
    return p_rid, p_rdate, []
