"""Any table whose rows have a number in the column BENCH_NUMBER. With BENCH_HIDE, that column is not read."""

import os
from collections.abc import Iterator
from typing import Any

from ijf_crawl.protocol import Data, Parsed, Scheduler, Settings, ids, tables

SETTINGS = Settings(snapshot=True, import_label="file")
NUMBER, IS_HIDDEN = os.environ.get("BENCH_NUMBER", ""), "BENCH_HIDE" in os.environ


def seed(scheduler: Scheduler) -> None:
    return None


def sections(data: Data) -> Iterator[Data]:
    def rows(*left_out: str) -> Iterator[tables.Row]:
        unwanted = {"_id", "unique_id", *left_out}
        return ({name: row[name] for name in row if name not in unwanted} for row in tables.rows(data, [NUMBER]))

    if IS_HIDDEN:
        return (Data("row", row | {"rid": rid}) for rid, row in ids.for_rows(rows(NUMBER)))
    groups = ids.grouped(rows, lambda row: row[NUMBER])
    return (Data("rows", {"rid": rid, "rows": found}) for rid, found in groups if rid)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    row = data.data if IS_HIDDEN else data.data["rows"][0]
    days = [cell[:10] for name, cell in row.items() if "Date" in name and cell[:2] in ("19", "20")]
    return data.data.pop("rid"), days[0] if days else None, []


def fields(data: Data) -> dict[str, Any]:
    if IS_HIDDEN:
        return {name: cell or None for name, cell in data.data.items()}
    return {"rows": [{name: row[name] for name in row if name != NUMBER} for row in data.data["rows"]]}
