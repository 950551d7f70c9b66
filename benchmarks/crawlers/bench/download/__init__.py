"""Streams one large file, and stores its SHA-256 as the one record."""

import hashlib
import os
from datetime import date

from ijf_crawl.protocol import Data, Edge, Parsed, Request, Scheduler

URL = os.environ["BENCH_URL"]


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else Edge("file", Request("GET", f"{URL}/download"), stream=True)


def sections(data: Data) -> list[Data]:
    with data.data.path.open("rb") as file:
        return [Data("digest", hashlib.file_digest(file, "sha256").hexdigest())]


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    return data.data, date(2024, 3, 5), []
