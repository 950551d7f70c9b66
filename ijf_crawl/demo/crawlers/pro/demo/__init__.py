"""The demo's file of contracts. Every name in it is invented."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from ijf_crawl.demo import records, site
from ijf_crawl.protocol import Data, Edge, Parsed, Request, Scheduler, Settings, money, tables

URL = "http://contracts.demo.example/contracts.csv"
EARLIEST_DATE = records.FIRST_DAY
SETTINGS = Settings(
    rps=0,
    snapshot=True,
    daily=False,
    evidence="an invented file that is served on this machine",
    licence="none is needed, as the data is invented",
)
TEXTS = ("title", "buyer", "supplier", "method")
FIELDS = dict.fromkeys(("kind", *TEXTS), str) | money.FIELDS
stand_in = site.serve


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else Edge("file", Request("GET", URL), stream=True)


def sections(data: Data) -> Iterator[Data]:
    return (Data("contract", row) for row in tables.rows(data, records.Contract._fields))


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    return data.data["number"], date.fromisoformat(data.data["awarded"]), []


def fields(data: Data) -> dict[str, Any]:
    return {"kind": "award", **{name: data.data[name] for name in TEXTS}, **money.fields(data.data["value"])}
